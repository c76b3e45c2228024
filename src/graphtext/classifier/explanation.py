"""What `Classifier.explain` returns."""

from dataclasses import dataclass

from ..relations.explanation import Reason


@dataclass(frozen=True)
class Explanation:
    """How much each word of a text contributes to the score of one label.

    For TensorGCN and the linear model, the contributions and `prior` add up to `score` exactly.
    For other models, a word's contribution is how far `score` drops when the word is removed.
    In a long text, only the strongest words are tried.

    Attributes:
        label: The label that is explained.
        confidence: The label's calibrated probability.
        score: The label's raw score minus the mean score of all labels. For a multi-label model,
            it is the raw score itself.
        prior: The part of `score` that depends on no word, or None if the model has no such part.
        words: Each known word's contribution, largest first. A positive one supports the label.
        note: `empty text` or `no known word` if the prediction is only a guess. Otherwise empty.

    Examples:
        >>> explanation = model.explain("My invoice is overdue, not my parcel")
        >>> explanation.label
        'billing'
        >>> explanation.words["invoice"] > 0 > explanation.words["parcel"]
        True
    """

    label: str
    confidence: float
    score: float
    prior: float | None
    words: dict[str, float]
    note: str


@dataclass(frozen=True)
class RelatedExplanation(Explanation):
    """An explanation for a row whose links or columns count. `score` is still that of its text.

    Attributes:
        text_confidence: The label's probability from the text alone.
        reasons: The linked rows and the values, strongest first.
    """

    text_confidence: float
    reasons: list[Reason]
