"""Settings, import paths and graphs that earlier versions stored."""

from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import pytest
from support import random_tokens

from graphtext.core.errors import GraphtextError
from graphtext.core.nested import nest
from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.platform.config.upgrades import FIXED, NEW_PATHS
from graphtext.platform.project import packaged_conf
from graphtext.tensorgcn.graphs.settings import TensorSettings
from graphtext.tensorgcn.graphs.tensor import pack_graphs
from graphtext.tensorgcn.graphs.word_graph import as_word_graph


def loader(given=""):
    return ConfigLoader(packaged_conf(), "base", parse_params(given))


def test_the_documented_way_to_read_every_document_gives_todays_defaults():
    lifted = "parsing.budget=null,lstm.budget=null,semantic.budget=null,training.optimizer=nesterov"
    assert loader(lifted).parameters == loader().parameters


@pytest.mark.parametrize("given", ["lstm.budget=500", "training.optimizer=conjugate_gradient"])
def test_asking_for_a_sample_or_the_solver_names_the_linear_model(given):
    with pytest.raises(GraphtextError, match=f"{given} is no longer a setting.*--model linear"):
        _ = loader(given).parameters


def test_a_run_that_had_them_can_still_be_shown():
    recorded = {
        "lstm": {"budget": 500, "epochs": 3},
        "training": {"optimizer": "conjugate_gradient"},
    }
    assert loader().replaying(recorded).parameters.lstm.epochs == 3


def test_a_stored_graph_of_a_sample_is_not_trained_on():
    tokens = random_tokens(np.random.default_rng(0))
    graph = replace(as_word_graph("", np.ones((12, 12)), tokens.words), share=0.25)
    with pytest.raises(GraphtextError, match="semantic graph was built from 25% of the text"):
        pack_graphs(tokens, {"semantic": graph}, TensorSettings("words", None))


@pytest.mark.parametrize("name", FIXED)
def test_a_setting_that_became_a_constant_takes_only_its_old_default(name):
    def given(value):
        return ConfigLoader(packaged_conf(), "base", nest({name: value}))

    assert given(FIXED[name]).parameters == loader().parameters
    with pytest.raises(GraphtextError, match=f"{name} is no longer a setting.*Remove it"):
        _ = given(7).parameters
    assert loader().replaying(nest({name: 7})).parameters == loader().parameters


def test_every_moved_name_is_at_its_new_path():
    for path in NEW_PATHS.values():
        assert resolve_name(path).__name__ == path.rpartition(".")[2]
