"""Whether a text is like any class.

With an encoder's vectors the one signal is familiarity. Words say less, so the lead of the model's
best class is a second. Each is scaled by its spread over labelled rows that it was made without,
and their sum is cut so as to keep 95% or more of new texts. No out-of-scope example is needed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array

from ..text.tokens import Cleaning
from .familiarity import SeenWords, Spans, hashed_counts

# The share of the labelled rows that is kept, for each size of class. A large class holds
# rewordings of its own rows, which a new text has fewer of.
KEPT_BY_SIZE = {10: 0.955, 100: 0.9725}
# Texts of few distinct words, as from a template, do not show how much a new wording may differ.
# So for each such number, a text with this share of the usual evidence is always in scope.
ENOUGH_BY_WORDS = {SeenWords: {100: 0.3, 1000: 0.75}, Spans: {100: 0.65, 300: 1.0}}
LEAST_SPREAD = 0.2  # of a signal, as a share of its usual size
FEWEST_ROWS, FOLDS = 5, 10
MOST_EXAMPLES = 1000


@dataclass(frozen=True)
class Scope:
    """It has either `spans` or `words`. `weights` are those of familiarity and of the lead."""

    weights: np.ndarray
    cut: float
    rows: int  # that set the cut
    examples: int
    cleaning: Cleaning
    spans: Spans | None = None
    words: SeenWords | None = None

    def in_scope(
        self, texts: list[str], leads: np.ndarray, vectors: Callable[[], np.ndarray]
    ) -> np.ndarray:
        """Return a score from 0 to 1 for each text. Below a half it is out of scope."""
        if self.words:
            familiarity = self.words.measure(hashed_counts(texts, self.cleaning))
        else:
            assert self.spans
            familiarity = self.spans.measure(vectors())
        evidence = np.column_stack([familiarity, leads]) @ self.weights
        return (1 + np.tanh(evidence - self.cut)) / 2


@dataclass(frozen=True)
class Sample:
    """What a `Scope` is made from: labelled rows, and then any out-of-scope examples."""

    texts: list[str]
    vectors: np.ndarray | None  # an encoder's, for each of `texts`
    members: np.ndarray  # [labelled rows, classes]: whether the row is of the class
    judged: np.ndarray  # the rows that set the cut
    leads: np.ndarray | None  # of those rows, by a model that did not see their labels


def fit_scope(sample: Sample, cleaning: Cleaning) -> Scope | None:
    """Return None if too few rows are judged to say what is usual."""
    if len(sample.judged) < FEWEST_ROWS:
        return None
    kind = SeenWords if sample.vectors is None else Spans
    labelled, random = len(sample.members), np.random.default_rng(0)
    members = _limited(sample.members, kind.most_in_class, kind.most_rows, random)
    examples = labelled + random.permutation(len(sample.texts) - labelled)[:MOST_EXAMPLES]
    used = np.union1d(np.union1d(members[0], examples), sample.judged)
    counts = hashed_counts([sample.texts[row] for row in used], cleaning)
    points = counts if sample.vectors is None else sample.vectors[used]

    def measure_without(rows: np.ndarray) -> Spans | SeenWords:
        kept = members[:, ~np.isin(members[0], rows)]
        places = (np.searchsorted(used, kept[0]), kept[1])
        shape = (len(used), sample.members.shape[1] + 1)
        return kind.of(points, csc_array((np.ones(kept.shape[1]), places), shape), used >= labelled)

    signals = np.zeros((len(sample.judged), 2))
    signals[:, 1] = 0 if sample.leads is None else sample.leads
    for fold in np.array_split(random.permutation(len(signals)), min(FOLDS, len(signals))):
        rows = sample.judged[fold]
        signals[fold, 0] = measure_without(rows).measure(points[np.searchsorted(used, rows)])
    weights = _scales(signals)
    weights *= _scales(signals @ weights)
    evidence = signals @ weights
    size = np.bincount(members[1])[members[1]].mean()
    share = _between(KEPT_BY_SIZE, size)
    enough = _between(ENOUGH_BY_WORDS[kind], len(np.unique(counts[used < labelled].indices)))
    cut = min(
        conformal_quantile(evidence, share), evidence.mean() - (1 - enough) * abs(evidence).mean()
    )
    scope = Scope(weights, float(cut), len(signals), len(examples), cleaning)
    whole = measure_without(np.empty(0, int))
    return replace(scope, spans=whole) if isinstance(whole, Spans) else replace(scope, words=whole)


def conformal_quantile(values: np.ndarray, kept: float) -> float:
    """Return what a new value passes with the chance `kept`.

    That is one of `values`, whatever their distribution. With too few, they are taken as normal.
    """
    from scipy.special import stdtrit

    count = len(values)
    if rank := int((1 - kept) * (count + 1)):
        return float(np.sort(values)[rank - 1])
    reach = stdtrit(count - 1, kept) * values.std(ddof=1) * np.sqrt(1 + 1 / count)
    return float(min(values.min(), values.mean() - reach))


def _between(table: dict[int, float], size: float) -> float:
    return float(np.interp(np.log(max(size, 1)), np.log(list(table)), list(table.values())))


def _scales(signals: np.ndarray) -> np.ndarray:
    spread = np.maximum(signals.std(axis=0), LEAST_SPREAD * np.abs(signals).mean(axis=0))
    return (spread > 0) / spread.clip(min=1e-6)


def _limited(
    members: np.ndarray, most_in_class: int, most_rows: int, random: np.random.Generator
) -> np.ndarray:
    """Return the rows and classes of a sample of each class. Rows of no class make one more."""
    columns = [*members.T, ~members.any(axis=1)]
    most = max(FEWEST_ROWS, min(most_in_class, most_rows // members.shape[1]))
    groups = [random.permutation(np.flatnonzero(column))[:most] for column in columns]
    classes = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    return np.stack([np.concatenate(groups), classes])
