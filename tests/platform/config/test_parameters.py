"""Parameters that do not exist."""

import pytest

from graphtext import GraphtextError
from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.platform.project import packaged_conf


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("sedes=3", "Did you mean 'seeds'"),
        ("lstm.hiden=3", "Did you mean 'lstm.hidden'"),
        ("min_count=3", "Did you mean 'tokens.min_count'"),
        ("training.hidden=3", "'model.hidden'"),
        ("how_many_folds=3", r"The nearest is '[a-z_.]+', and conf/base lists them all"),
    ],
)
def test_an_unknown_parameter_is_refused_with_the_nearest(given, advice):
    with pytest.raises(GraphtextError, match=f"Unknown parameter .*{advice}"):
        _ = ConfigLoader(packaged_conf(), "base", parse_params(given)).parameters
