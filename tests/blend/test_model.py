"""The choice of the blend's weight."""

import numpy as np

from graphtext.blend.model import CANDIDATE_WEIGHTS, choose_weight
from graphtext.models.results import BestHyperparameters
from graphtext.models.tasks import SINGLE_LABEL


def test_the_weight_follows_the_evidence_and_stays_even_with_little():
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 2000)
    good, noise = 2 * np.eye(3)[y] + random.normal(size=(2000, 3)), random.normal(size=(2000, 3))

    def weight(word_scores, encoder, count=2000):
        parts = (word_scores[:count], encoder[:count], y[:count])
        return choose_weight(
            BestHyperparameters(1, 1, 0, 0), *parts, CANDIDATE_WEIGHTS, SINGLE_LABEL
        ).encoder_weight

    assert (weight(good, noise), weight(noise, good)) == (0, 1)
    assert weight(np.eye(3)[y] + noise / 9, np.eye(3)[y], 6) == 0.5
