"""Settings and graphs from version 0.2.0, which had budgets and a second optimiser."""

from dataclasses import replace

import numpy as np
import pytest
from support import random_tokens

from graphtext.core.errors import GraphtextError
from graphtext.platform.config.loader import ConfigLoader, parse_params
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
