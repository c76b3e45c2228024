"""A trained classifier of texts."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, make_dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, get_type_hints

import numpy as np

from ..core.errors import GraphtextError, suggest
from ..core.lazy import pd
from ..core.records import load_record, save_record
from ..core.threads import map_ahead
from ..corpus.labels.spelling import label_key
from ..models.abstention import Abstention
from ..models.routing import Route, check_precision, choose_route
from ..models.scores import Scores, rows_to_score
from ..models.tasks import SINGLE_LABEL, Task, task_from
from ..text.lookup import parts_of
from .inputs import Texts, as_pandas, as_text, as_texts, index_of
from .withholding import UNSURE as UNSURE
from .withholding import Withholding, require_held_out, require_scope, withhold

log = logging.getLogger(__name__)

BATCH, THREADED_BATCH = 2048, 8192
MOST_ROUTES = 64  # that are remembered

EMPTY, UNKNOWN = "empty text", "no known word"

Result = TypeVar("Result")


@dataclass(frozen=True)
class Explanation:
    """Why a text scores as it does for `label`, relative to the average class.

    `words` has each known word's share, largest first: positive for the label, negative against.
    Under TensorGCN and the linear model, they and `prior` add up to `score`. The prior is the
    label's lead before any word is read. Under the other models a share is what the score loses
    without that word, and there is no prior.
    """

    label: str
    confidence: float
    score: float
    prior: float | None
    words: dict[str, float]
    note: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(ABC):
    """Labels text that it has never seen. `graphtext.load` returns one.

    `about` holds the facts on the model card. `text_columns` and `label_column` are the headers
    that it was trained from, which later files are first searched for. `device` is where an encoder
    runs. It is not saved.

    `texts` are any iterable of strings, or a table, which is read as a file would be.

    A kind of model is a subclass. It needs `kind`, `title`, `features` and `scores`.
    """

    kind: ClassVar[str]  # its name in `--model` and in a saved folder
    title: ClassVar[str]
    files: ClassVar[tuple[str, ...]] = ("weights.json", "weights.safetensors")  # that it writes
    libraries: ClassVar[tuple[str, ...]] = ()  # that it needs beyond the numeric ones
    threaded: ClassVar[bool] = False  # whether batches are scored at once, a thread for each core
    caption: ClassVar[tuple[str, str]] = ("", "")  # its own picture's heading and text in a report

    labels: list[str]
    temperature: float = 1.0
    task_settings: dict[str, Any] = field(default_factory=dict, repr=False)
    abstention: Abstention | None = field(default=None, repr=False)
    text_checksums: np.ndarray | None = field(default=None, repr=False)  # of what it trained on
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    language: str = "en"
    device: str = "auto"
    about: dict[str, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def task(self) -> Task:
        return task_from(self.task_settings, self.labels)

    @property
    def format_version(self) -> int:
        """The oldest version of the saved format whose readers would read this model rightly."""
        return 2

    def predict(self, texts: Texts) -> list[Any]:
        """Return each text's label, or its list of labels if the model is multi-label."""
        decided = self._each(lambda b: self.task.decide(self._scores(b)[0], self.labels), texts)
        cells = list(chain.from_iterable(decided))
        return cells if self.task.exclusive else list(map(self.task.value, cells))

    def predict_proba(self, texts: Texts) -> np.ndarray:
        """Return calibrated probabilities, with a column for each of `labels`."""
        return self.task.probabilities(self.decision_function(texts), self.temperature)

    def decision_function(self, texts: Texts) -> np.ndarray:
        """Return raw scores, with a column for each of `labels`."""
        return np.concatenate([scores for scores, _ in self._each(self._scores, texts)])

    def predict_table(
        self,
        texts: Texts,
        top_k: int = 1,
        min_confidence: float = 0.0,
        *,
        precision: float | None = None,
        reject_unknown: bool = False,
        probabilities: bool = False,
    ) -> pd.DataFrame:
        """Return `predicted_label`, `confidence`, `prediction_note` and `in_scope` for each text.

        The runners-up follow as `predicted_label_2`, `confidence_2` and so on. The index is that
        of `texts`, if they come from pandas. With `probabilities`, each label's is added as
        `probability_LABEL`.

        The model abstains below `min_confidence`, below the confidence that `route` finds for
        `precision`, and with `reject_unknown` where a text is out of scope. `predicted_label` is
        then empty, and the label is in `best_guess`.
        """
        is_share = isinstance(min_confidence, Real) and 0 <= min_confidence <= 1
        if not (isinstance(top_k, Integral) and top_k >= 1 and is_share):
            raise GraphtextError(
                f"top_k must be at least 1 and min_confidence between 0 and 1, but they are "
                f"{top_k} and {min_confidence}."
            )
        if reject_unknown:
            require_scope(self.abstention)
        if precision is not None:
            min_confidence = max(min_confidence, self.route(precision).threshold)
        rules = Withholding(min_confidence, precision is not None, bool(reject_unknown))
        texts = as_pandas(texts)
        tabulate = partial(self._table, top_k=top_k, rules=rules, per_label=probabilities)
        table, index = pd.concat(self._each(tabulate, texts), ignore_index=True), index_of(texts)
        return table if index is None else table.set_axis(index)

    def route(self, precision: float) -> Route:
        """Find the lowest confidence that gives `precision`, and how many rows it answers.

        The first time that one cannot be promised, this logs a warning.
        """
        held_out = require_held_out(self.abstention)
        check_precision(precision)
        if (route := self._routes.get(precision)) is None:
            if len(self._routes) >= MOST_ROUTES:
                self._routes.clear()
            route = choose_route(held_out.confidence, held_out.right, precision)
            self._routes[precision] = route
            if not route.promised:
                log.warning("%s", route)
        return route

    def notes(self, texts: Texts) -> list[str]:
        """Mark the texts for which a prediction is only a guess, without predicting."""
        notes = self._each(lambda b: b and notes_on(b, self.known(self.features(b))), texts)
        return list(chain.from_iterable(notes))

    def score_rows(self, texts: pd.DataFrame, labels: pd.DataFrame, seed: int = 0) -> Scores:
        """Score a corpus's validation and test rows, which this model was not trained on."""
        chosen = texts["text"].iloc[np.concatenate(rows_to_score(labels))]
        values, known = zip(*self._each(self._scores, chosen), strict=True)
        return Scores.of(labels, {seed: np.concatenate(values)}, np.concatenate(known))

    def explain(self, text: str, label: str | None = None) -> Explanation:
        """Split the score of `label`, or of the predicted one, among the text's words."""
        text = as_text(text)
        scores, known = self._scores([text])
        probabilities = self.task.probabilities(scores, self.temperature)[0]
        likeliest = (probabilities + self.task.chosen(scores)[0]).argmax()
        chosen = int(likeliest) if label is None else self._position(str(label))
        shares, prior = self._shares(text, chosen)
        return Explanation(
            label=self.labels[chosen],
            confidence=float(probabilities[chosen]),
            score=float(self.task.margin(scores)[0, chosen]),
            prior=prior,
            words=dict(sorted(shares.items(), key=lambda item: -item[1])),
            note=notes_on([text], known)[0],
        )

    def with_facts(self, **about: Any) -> Self:
        return replace(self, about=self.about | about)

    @abstractmethod
    def features(self, texts: list[str]) -> Any:
        """Turn one or more texts into whatever `scores` takes."""

    @abstractmethod
    def scores(self, features: Any) -> np.ndarray:
        """Return [texts, labels]. A higher score speaks more for its label."""

    def known(self, features: Any) -> np.ndarray | bool:
        """Say for each text whether the model knows anything in it."""
        return True

    def embeddings(self, features: Any) -> np.ndarray:
        """Return the texts' vectors, as in the dataset `embeddings`, to judge their scope by.

        A kind that lacks this, or that dataset, is judged by its words.
        """
        raise NotImplementedError

    def recalling(self, texts: pd.Series, embeddings: np.ndarray | None) -> Self:
        """Return a model that takes these texts' `embeddings` as given, to spare its encoder."""
        return self

    def top_words(self, count: int = 10) -> dict[str, list[str]]:
        """Return the words that speak most for each class, favouring those in many documents."""
        return {}

    def facts(self) -> dict[str, str]:
        """Return this kind of model's own lines of the model card."""
        return {}

    def require_trust(self, trusted: str | None) -> None:  # noqa: B027
        """Refuse if predicting would import code that `trusted` does not name."""

    @classmethod
    def libraries_for(cls, settings: dict[str, Any]) -> tuple[str, ...]:
        """Return the `libraries` of a saved model, given the `settings` that `write` returned."""
        return cls.libraries

    def write(self, folder: Path) -> dict[str, Any]:
        """Write `files` into `folder`, and return the settings that `read` needs beside them.

        This writes the subclass's fields, which may be arrays, JSON values or dataclasses of them.
        """
        save_record({name: getattr(self, name) for name in self._own()}, folder, "weights")
        return {}

    @classmethod
    def read(cls, folder: Path, settings: dict[str, Any], **common: Any) -> Self:
        own = load_record(make_dataclass("Own", cls._own().items()), folder, "weights")
        return cls(**vars(own), **common)

    @classmethod
    def _own(cls) -> dict[str, Any]:
        hints = get_type_hints(cls)
        return {f.name: hints[f.name] for f in fields(cls)[len(fields(Classifier)) :]}

    def _each(self, work: Callable[[list[str]], Result], texts: Texts) -> Iterator[Result]:
        """Do `work` on each batch, or on an empty one, for an empty result of the right shape."""
        remaining = as_texts(texts, self.text_columns)
        size = THREADED_BATCH if self.threaded else BATCH
        batches = iter(lambda: list(islice(remaining, size)), [])
        if not (first := next(batches, [])):
            return map(work, [first])
        if not self.threaded:
            return map(work, chain([first], batches))
        return map_ahead(work, chain.from_iterable(map(parts_of, chain([first], batches))))

    @cached_property
    def _routes(self) -> dict[float, Route]:
        return {}

    def _scores(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        if not texts:
            return np.empty((0, len(self.labels)), np.float32), np.empty(0, bool)
        features = self.features(texts)
        return self.scores(features), np.broadcast_to(self.known(features), len(texts))

    def _shares(self, text: str, label: int) -> tuple[dict[str, float], float | None]:
        """Return an explanation's `words`, in any order, and its `prior`."""
        from .omission import omission_shares, words_of

        return omission_shares(self, text, words_of(text), label), None

    def _position(self, label: str) -> int:
        keys = [label_key(known) for known in self.labels]
        if label in self.labels:
            return self.labels.index(label)
        if label_key(label) not in keys:
            raise GraphtextError(f"The model has no label '{label}'. {suggest(label, self.labels)}")
        return keys.index(label_key(label))

    def _table(
        self, texts: list[str], *, top_k: int, rules: Withholding, per_label: bool
    ) -> pd.DataFrame:
        scores, known, in_scope = self._judged(texts)
        probabilities = self.task.probabilities(scores, self.temperature)
        table = self.task.columns(probabilities, self.labels, top_k)
        table = withhold(table, notes_on(texts, known), in_scope, rules)
        if not per_label:
            return table
        added = {f"probability_{k}": p for k, p in zip(self.labels, probabilities.T, strict=True)}
        return pd.DataFrame({**table, **added})

    def _judged(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray | bool, np.ndarray | None]:
        """Return `_scores`, and how far each text is in scope if the model can tell."""
        scope = self.abstention.scope if self.abstention else None
        if scope is None or not texts:
            return *self._scores(texts), None if scope is None else np.empty(0)
        features = self.features(texts)
        scores = self.scores(features)
        leads, vectors = self.task.margin(scores).max(axis=1), partial(self.embeddings, features)
        return scores, self.known(features), scope.in_scope(texts, leads, vectors)


def notes_on(texts: list[str], known: np.ndarray | bool) -> list[str]:
    pairs = zip(texts, np.broadcast_to(known, len(texts)).tolist(), strict=True)
    return [EMPTY if not text.strip() else "" if is_known else UNKNOWN for text, is_known in pairs]


def strongest_words(
    labels: list[str],
    words: list[str],
    scores: np.ndarray,
    commonness: np.ndarray,
    count: int,
    task: Task = SINGLE_LABEL,
) -> dict[str, list[str]]:
    """Rank words by their `scores` alone, times 1 + `commonness`, a log of document counts."""
    ranks = task.margin(scores) * (1 + commonness)[:, None]
    return {
        label: [words[word] for word in np.argsort(-column)[:count] if column[word] > 0]
        for label, column in zip(labels, ranks.T, strict=True)
    }
