"""The safeguards by which the `tuned` recipe does no worse than its encoder alone."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support import tickets
from torch.testing import assert_close

from graphtext.contexting.batches import Documents
from graphtext.contexting.graph import document_graphs
from graphtext.contexting.model import Outputs
from graphtext.contexting.settings import ContextingSettings, FineTuningSettings
from graphtext.contexting.train import FineTuner, conservative_eta
from graphtext.core.devices import CPU
from graphtext.models.targets import Targets
from graphtext.models.tasks import SINGLE_LABEL
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.subwords import SubwordReader

# Each batch comes in several parts, so that a later part would feel an earlier graph's dropout.
TUNING = FineTuningSettings(
    *("float32", True, True, 2, 0, 2, 8, 40, 1e-3, 1e-2, 0.1, 0.01, 60), "separate", True, True
)


def fit(folder, variant="joint", validation=6, class_weight=None, **changes):
    rows, encoder = tickets(30), PretrainedEncoder(str(folder))
    reader = SubwordReader(encoder.tokenizer()[0], 16, "subword", None, False)
    subwords = reader.read(rows["text"].tolist())
    held, train = np.split(np.arange(22), [validation])
    return FineTuner(
        *(encoder, Documents(subwords, document_graphs(subwords, 3))),
        *(Targets(*SINGLE_LABEL.encode(rows["label"]), train, held), np.arange(22, 30)),
        *(ContextingSettings(variant, "gated", 2, None, 0.3), replace(TUNING, **changes)),
        *(None, class_weight, CPU),
    ).fit(0)


def test_the_encoder_ends_exactly_as_it_would_alone(encoder):
    joint, network, outputs, _ = fit(encoder, class_weight="balanced")
    alone, _, expected, _ = fit(encoder, "encoder_only", class_weight="balanced")
    assert torch.equal(outputs.encoder, expected.encoder)
    assert joint.history == alone.history
    assert outputs.graph.std(1).min() > 0.01  # it started with no opinion
    pretrained = PretrainedEncoder(str(encoder)).load().get_input_embeddings().weight
    assert torch.equal(network.encoder.get_input_embeddings().weight, pretrained)


def test_the_papers_loss_lets_the_graph_change_the_encoder(tiny):
    mixed, alone = (
        fit(tiny, variant, loss="mixed").test_outputs for variant in ("joint", "encoder_only")
    )
    assert not torch.allclose(mixed.encoder_features, alone.encoder_features, atol=1e-3)


def test_the_graph_starts_as_a_pooling_of_the_encoders_features(encoder):
    _, network, outputs, _ = fit(encoder, epochs=1, learning_rate=1e-12, new_learning_rate=1e-12)
    assert_close(outputs.graph.exp(), torch.full_like(outputs.graph, 1 / 3))
    h, edges = torch.randn(2, 384), torch.tensor([[0, 1], [1, 0]])
    assert (network.graph.layers[0](h, edges, torch.ones(2)) - h).norm() < 0.1 * h.norm()


@pytest.mark.parametrize("validation", [0, 2])
def test_few_documents_cannot_choose_an_early_epoch(tiny, validation):
    # At this rate every epoch ties, and a tie would go to the first.
    still = {"learning_rate": 1e-30, "new_learning_rate": 1e-30}
    result = fit(tiny, validation=validation, fewest_steps=12, **still).fit
    assert result.choices.epochs == len(result.history["train_loss"]) == 4
    assert result.choices.eta == 0.5


def sides(seed, encoder_skill, graph_skill):
    torch.manual_seed(seed)
    y = torch.arange(300) % 3
    first, second = (
        (4 * (torch.randn(300, 3) + skill * torch.eye(3)[y])).log_softmax(1)
        for skill in (encoder_skill, graph_skill)
    )
    return Outputs(first, second, first, second), y


def test_eta_leaves_the_encoder_only_on_evidence():
    useless, equal, better = (
        [conservative_eta(*sides(seed, *skills), SINGLE_LABEL) for seed in range(8)]
        for skills in ((2, 0), (2, 2), (0, 2))
    )
    assert set(useless) == {0}
    assert min(equal) > 0
    assert min(better) > 0.7
