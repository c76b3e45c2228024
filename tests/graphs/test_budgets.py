"""Which runs have a budget of tokens."""

import pytest

from graphtext.pipelines.parameters import BUDGETED
from graphtext.platform.config import ConfigLoader, parse_params
from graphtext.platform.project import packaged_conf


@pytest.mark.parametrize(
    ("given", "limited"),
    [
        ("seed=0", {"parsing", "lstm", "semantic"}),
        ("parsing.budget=null", {"lstm", "semantic"}),
        ("graphs=syntactic+semantic", set()),
        *((f"recipe={name}", set()) for name in ("paper", "reproduced", "authors")),
    ],
)
def test_only_the_default_recipe_samples_and_only_beside_the_sequential_graph(given, limited):
    values = ConfigLoader(packaged_conf(), "base", parse_params(given)).parameters.for_nodes()
    assert {name for name in BUDGETED if values[name]["budget"]} == limited
