import numpy as np
import pytest

from graphtext.classifier.omission import MAX_CHARACTERS, STEP_CHARACTERS, omission_shares
from graphtext.models.tasks import MultiLabel


class Counting:
    """Scores a text by two of its words, and records how many characters each call had."""

    task = MultiLabel()

    def __init__(self):
        self.calls = []

    def decision_function(self, texts):
        self.calls.append(sum(map(len, texts)))
        return np.array([[3 + 2 * ("parcel" in text) - ("invoice" in text)] for text in texts])


@pytest.mark.parametrize("fillers", [5, 100, 3400])
def test_the_strongest_words_are_found_in_bounded_steps(fillers):
    text = " ".join([*(f"w{n}" for n in range(fillers)), "parcel", "invoice"])
    model, shares = Counting(), {}
    for step, part in enumerate(omission_shares(model, text, 0), 1):
        shares |= part
        assert len(model.calls) == step
    assert {word: share for word, share in shares.items() if share} == {"parcel": 2, "invoice": -1}
    assert (len(shares) == fillers + 2) == (fillers <= 100)
    assert max(model.calls) <= max(len(text), STEP_CHARACTERS)
    assert sum(model.calls) <= MAX_CHARACTERS + 2 * len(text)
