"""Out-of-scope detection: whether a text resembles any class that the model was trained on.

A text's *evidence* is a weighted sum of two standardised signals:

1. Its familiarity, measured on embeddings if the model has an encoder, and otherwise on words.
2. The margin of the model's best class. Only models without an encoder use it, because words alone
   are a weak signal.

A text is out of scope if its evidence is below a threshold. The threshold is a conformal quantile
of the evidence of labelled rows, so that 95% or more of new in-scope texts pass it. Examples of
out-of-scope texts are optional.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array

from ..text.rare_words import MANY_ROWS, Copies, everyday_words, is_shared, rows_with
from ..text.tokens import Cleaning
from ..text.vocabulary import TokenSettings, every_word
from .familiarity import EmbeddingFamiliarity, WordFamiliarity, hashed_counts, word_hash

# The share of the calibration rows that must pass, by class size. It is higher for large classes,
# whose rows often paraphrase each other and so look more familiar than new texts will.
COVERAGE_BY_CLASS_SIZE = {10: 0.955, 100: 0.9725}
# A corpus with few distinct words, such as one made from a template, hides how much new texts vary.
# So the threshold is capped at this share of the mean evidence, by the number of distinct words.
THRESHOLD_CAP_BY_VOCABULARY = {
    WordFamiliarity: {100: 0.3, 1000: 0.75},
    EmbeddingFamiliarity: {100: 0.65, 300: 1.0},
}
MIN_RELATIVE_STD = 0.2  # a floor on a signal's standard deviation, as a share of its mean size
MIN_ROWS = 5
FOLDS = 10
MAX_EXAMPLES = 1000


@dataclass(frozen=True)
class Scope:
    """A fitted out-of-scope detector. Exactly one of `spans` and `words` is set."""

    weights: np.ndarray  # [2]: of the familiarity and of the margin
    cut: float  # the threshold on the evidence
    rows: int  # the number of calibration rows
    examples: int  # the number of out-of-scope examples
    cleaning: Cleaning
    spans: EmbeddingFamiliarity | None = None
    words: WordFamiliarity | None = None

    def in_scope(
        self, texts: list[str], margins: np.ndarray, embed: Callable[[], np.ndarray]
    ) -> np.ndarray:
        """Return a score from 0 to 1 for each text. Below 0.5, it is out of scope.

        `embed` returns the texts' embeddings, and is called only if they are needed.
        """
        if self.words:
            familiarity = self.words.measure(hashed_counts(texts, self.cleaning))
        else:
            assert self.spans
            familiarity = self.spans.measure(embed())
        evidence = np.column_stack([familiarity, margins]) @ self.weights
        return (1 + np.tanh(evidence - self.cut)) / 2


@dataclass(frozen=True)
class Sample:
    """The training data of a `Scope`."""

    texts: list[str]  # the labelled rows, and then any out-of-scope examples
    embeddings: np.ndarray | None  # [texts, width], if the model has an encoder
    membership: np.ndarray  # [labelled rows, classes]: whether the row belongs to the class
    calibration_rows: np.ndarray  # the labelled rows that set the threshold
    margins: np.ndarray | None  # of the calibration rows, from a model not trained on them


def fit_scope(sample: Sample, settings: TokenSettings) -> Scope | None:
    """Fit a detector, or return None if there are too few calibration rows."""
    if len(sample.calibration_rows) < MIN_ROWS:
        return None
    kind = WordFamiliarity if sample.embeddings is None else EmbeddingFamiliarity
    labelled, rng = len(sample.membership), np.random.default_rng(0)
    member_rows, member_classes = _sample_each_class(
        sample.membership, kind.max_rows_per_class, kind.max_rows, rng
    )
    examples = labelled + rng.permutation(len(sample.texts) - labelled)[:MAX_EXAMPLES]
    used = np.union1d(np.union1d(member_rows, examples), sample.calibration_rows)
    texts, cleaning = [sample.texts[row] for row in used], settings.cleaning
    counts = hashed_counts(texts, cleaning)
    features = counts if sample.embeddings is None else sample.embeddings[used]
    allowed = _allowed_hashes(texts, settings) if kind is WordFamiliarity else None

    def fit_without(rows: np.ndarray) -> EmbeddingFamiliarity | WordFamiliarity:
        kept = ~np.isin(member_rows, rows)
        entries = (np.searchsorted(used, member_rows[kept]), member_classes[kept])
        shape = (len(used), sample.membership.shape[1] + 1)
        membership = csc_array((np.ones(kept.sum()), entries), shape)
        fitted = kind.fit(features, membership, used >= labelled)
        if allowed and isinstance(fitted, WordFamiliarity):
            return fitted.only(allowed(np.flatnonzero(~np.isin(used, rows))))
        return fitted

    # Each calibration row's familiarity is cross-validated, so that it looks like a new text's.
    signals = np.zeros((len(sample.calibration_rows), 2))
    signals[:, 1] = 0 if sample.margins is None else sample.margins
    for fold in np.array_split(rng.permutation(len(signals)), min(FOLDS, len(signals))):
        rows = sample.calibration_rows[fold]
        signals[fold, 0] = fit_without(rows).measure(features[np.searchsorted(used, rows)])
    weights = _inverse_std(signals)
    weights *= _inverse_std(signals @ weights)
    evidence = signals @ weights

    class_size = np.bincount(member_classes)[member_classes].mean()
    vocabulary_size = len(np.unique(counts[used < labelled].indices))
    coverage = _interpolate(COVERAGE_BY_CLASS_SIZE, class_size)
    cap = _interpolate(THRESHOLD_CAP_BY_VOCABULARY[kind], vocabulary_size)
    max_threshold = evidence.mean() - (1 - cap) * abs(evidence).mean()
    threshold = min(conformal_quantile(evidence, coverage), max_threshold)

    scope = Scope(weights, float(threshold), len(signals), len(examples), cleaning)
    familiarity = fit_without(np.empty(0, int))
    if isinstance(familiarity, EmbeddingFamiliarity):
        return replace(scope, spans=familiarity)
    return replace(scope, words=familiarity)


def _allowed_hashes(
    texts: list[str], settings: TokenSettings
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from some of the texts' positions to the hashes that they may give."""
    found = every_word(texts, settings.cleaning)
    words, counts = found.words, found.counts()
    copies, language = Copies.among(texts), settings.everyday_language(len(found.ids))
    may_be_rare = ~is_shared(counts, copies) | (rows_with(counts) < MANY_ROWS)
    is_everyday = everyday_words(words, counts, texts, language, may_be_rare)
    hashes = np.array([*map(word_hash, words)])
    return lambda rows: hashes[is_everyday | is_shared(counts[rows], copies.at(rows))]


def conformal_quantile(values: np.ndarray, coverage: float) -> float:
    """Return the conformal quantile: a new in-scope score exceeds it with probability `coverage`.

    It is an order statistic of `values`, which holds for any distribution. If there are too few
    values for that, they are assumed to be normal.
    """
    from scipy.special import stdtrit

    count = len(values)
    if rank := int((1 - coverage) * (count + 1)):
        return float(np.sort(values)[rank - 1])
    half_width = stdtrit(count - 1, coverage) * values.std(ddof=1) * np.sqrt(1 + 1 / count)
    return float(min(values.min(), values.mean() - half_width))


def _interpolate(table: dict[int, float], size: float) -> float:
    """Look `size` up in `table`, interpolating on a logarithmic scale."""
    return float(np.interp(np.log(max(size, 1)), np.log(list(table)), list(table.values())))


def _inverse_std(signals: np.ndarray) -> np.ndarray:
    """Return 1 / the standard deviation of each column, or 0 for a column of zeros."""
    std = np.maximum(signals.std(axis=0), MIN_RELATIVE_STD * np.abs(signals).mean(axis=0))
    return (std > 0) / std.clip(min=1e-6)


def _sample_each_class(
    membership: np.ndarray, max_rows_per_class: int, max_rows: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sampled rows, and the class of each. Rows with no class form one extra class."""
    columns = [*membership.T, ~membership.any(axis=1)]
    limit = max(MIN_ROWS, min(max_rows_per_class, max_rows // membership.shape[1]))
    groups = [rng.permutation(np.flatnonzero(column))[:limit] for column in columns]
    return np.concatenate(groups), np.repeat(np.arange(len(groups)), list(map(len, groups)))
