"""`Classifier`, the base class of every trained model."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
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
from ..models.routing import Route, check_precision
from ..models.scores import Scores, rows_to_score
from ..models.tasks import SINGLE_LABEL, Task, task_from
from ..relations.explanation import reasons_for
from ..relations.model import Relations
from ..text.lookup import parts_of
from .explanation import Explanation, RelatedExplanation
from .inputs import Texts, as_pandas, as_texts, index_of
from .omission import Shares, omission_shares
from .rows import as_rows, one_row
from .scored import Scored, joined, prediction_notes
from .withholding import Withholding, note_cuts, require_held_out, require_scope, withhold

log = logging.getLogger(__name__)

BATCH, THREADED_BATCH = 2048, 8192  # texts
MAX_CACHED_ROUTES = 64

Result = TypeVar("Result")
Contributions = tuple[Iterable[Shares], float | None]  # an explanation's words in parts, and prior


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(ABC):
    """A trained text classifier. `graphtext.load` returns one.

    The methods that take `texts` accept any iterable of strings, in which None and NaN count as
    empty text. They also accept a table: a DataFrame, a dict of columns or a list of dicts. A
    model that was trained with links or columns reads the same ids and columns from a table.

    To add a kind of model, subclass this and define `kind`, `title`, `features` and `scores`.

    Attributes:
        labels: The class names, in the order of the columns of `predict_proba`.
        temperature: The divisor that calibrates the scores.
        text_columns: The text columns of the training data. They are read first from a new table.
        label_column: The label column of the training data.
        language: The ISO 639 code of the training data.
        device: Where an encoder runs. It is chosen by `load`, and is not saved.
        about: The facts that the model card shows.

    Examples:
        >>> import graphtext
        >>> model = graphtext.load("model")
        >>> model.labels
        ['billing', 'delivery', 'login']
        >>> model.predict(["My invoice is overdue"])
        ['billing']
    """

    kind: ClassVar[str]  # the name in `--model` and in model.json
    title: ClassVar[str]  # the name in reports
    files: ClassVar[tuple[str, ...]] = ("weights.json", "weights.safetensors")  # made by `write`
    libraries: ClassVar[tuple[str, ...]] = ()  # needed to predict, besides NumPy and SciPy
    threaded: ClassVar[bool] = False  # whether several batches are scored at once, in threads
    caption: ClassVar[tuple[str, str]] = ("", "")  # the heading and text of its plot in the report

    labels: list[str]
    temperature: float = 1.0
    task_settings: dict[str, Any] = field(default_factory=dict, repr=False)
    abstention: Abstention | None = field(default=None, repr=False)
    text_checksums: np.ndarray | None = field(default=None, repr=False)  # of the training texts
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    language: str = "en"
    device: str = "auto"
    about: dict[str, Any] = field(default_factory=dict, repr=False)
    relations: Relations | None = field(default=None, repr=False)  # its links and columns

    @cached_property
    def task(self) -> Task:
        """The single-label or multi-label task, which turns scores into decisions."""
        return task_from(self.task_settings, self.labels)

    def predict(self, texts: Texts, *, links: Any = None) -> list[Any]:
        """Predict the label of each text. Passing all texts in one call is much the fastest.

        Args:
            texts: An iterable of strings, or a table.
            links: For a model trained with links, a table of `source` and `target`, or a list of
                pairs. They name the ids of these rows, or of the rows that it was trained with.

        Returns:
            A label for each text. A multi-label model returns a list of labels for each text.

        Examples:
            >>> model.predict(["My invoice is overdue", "The courier lost my parcel"])
            ['billing', 'delivery']
        """

        def decide(batch: Scored) -> list[str]:
            return self.task.decide(batch.scores, self.labels)

        decisions = list(chain.from_iterable(self._map_scored(decide, texts, links)))
        return decisions if self.task.exclusive else list(map(self.task.value, decisions))

    def predict_proba(self, texts: Texts, *, links: Any = None) -> np.ndarray:
        """Predict the calibrated probability of each label.

        Args:
            texts: An iterable of strings, or a table.
            links: As for `predict`.

        Returns:
            An array of shape [texts, labels], with columns in the order of `labels`. Each row sums
                to 1, unless the model is multi-label.

        Examples:
            >>> probabilities = model.predict_proba(["My invoice is overdue"])
            >>> model.labels[probabilities[0].argmax()]
            'billing'
        """
        return self.task.probabilities(self.decision_function(texts, links=links), self.temperature)

    def decision_function(self, texts: Texts, *, links: Any = None) -> np.ndarray:
        """Compute each label's raw score, before calibration.

        Args:
            texts: An iterable of strings, or a table.
            links: As for `predict`.

        Returns:
            An array of shape [texts, labels]. A higher score means a more likely label.

        Examples:
            >>> model.decision_function(["My invoice is overdue"]).shape
            (1, 3)
        """
        return np.concatenate(list(self._map_scored(lambda batch: batch.scores, texts, links)))

    def predict_table(
        self,
        texts: Texts,
        top_k: int = 1,
        min_confidence: float = 0.0,
        *,
        precision: float | None = None,
        reject_unknown: bool = False,
        probabilities: bool = False,
        links: Any = None,
    ) -> pd.DataFrame:
        """Predict labels with their confidences, and optionally withhold the doubtful ones.

        A withheld label moves from `predicted_label`, which is then empty, to `best_guess`.

        Args:
            texts: An iterable of strings, or a table.
            top_k: How many labels to give. The runners-up are in the columns `predicted_label_2`,
                `confidence_2` and so on.
            min_confidence: Withhold a label whose confidence is below this.
            precision: Withhold enough labels that this share of the rest is right. See `route`.
            reject_unknown: Withhold the label of a text that is out of scope: unlike any class.
            probabilities: Add a column `probability_LABEL` for each label.
            links: As for `predict`.

        Returns:
            A DataFrame with a row for each text, and the columns `predicted_label`, `confidence`,
                `prediction_note` and, if the model can tell, `in_scope`. If `texts` is a DataFrame
                or a Series, the result has its index.

        Examples:
            >>> table = model.predict_table(["My invoice is overdue", ""], min_confidence=0.8)
            >>> table["predicted_label"].tolist()
            ['billing', '']
            >>> table["prediction_note"][1]
            'empty text; below minimum confidence'
        """
        is_probability = isinstance(min_confidence, Real) and 0 <= min_confidence <= 1
        if not (isinstance(top_k, Integral) and top_k >= 1 and is_probability):
            raise GraphtextError(
                f"top_k must be at least 1 and min_confidence between 0 and 1, but they are "
                f"{top_k} and {min_confidence}."
            )
        rules = self._withholding(min_confidence, precision, reject_unknown)
        texts = as_pandas(texts)
        tabulate = partial(self._tabulate, top_k=top_k, rules=rules, per_label=probabilities)
        table = pd.concat(
            self._map_scored(tabulate, texts, links, with_scope=True), ignore_index=True
        )
        index = index_of(texts)
        return table if index is None else table.set_axis(index)

    def route(self, precision: float) -> Route:
        """Find the lowest confidence threshold at which the held-out rows support a precision.

        If they reach it but are too few to promise it, the first call for it logs a warning. If
        they do not reach it, the route is `refused`, and `predict_table` raises GraphtextError.

        Args:
            precision: The share of answers that must be right, above 0 and below 1.

        Returns:
            The `threshold`, the share of rows that it answers (`coverage`), and whether the
                precision is `promised`.

        Examples:
            >>> route = model.route(0.8)
            >>> route.promised
            True
            >>> is_answered = model.predict_proba(["My invoice"]).max(axis=1) >= route.threshold
        """
        return self._route(precision, text_alone=False)

    def explain(self, text: Any, label: str | None = None, *, links: Any = None) -> Explanation:
        """Show how much each word of a text counts for or against a label.

        Args:
            text: One text, or a dict with one row's text, id and columns.
            label: The label to explain. By default it is the predicted one.
            links: As for `predict`.

        Returns:
            The label, its confidence and each word's contribution. If the row's links or columns
                count, it also has `reasons`, which name them, and `text_confidence`.

        Examples:
            >>> model.explain("My invoice is overdue").words["invoice"] > 0
            True
            >>> model.explain("My invoice is overdue", label="login").words["invoice"] < 0
            True
        """
        return next(filter(None, self.explain_in_steps(text, label, links)))

    def explain_in_steps(
        self, text: Any, label: str | None, links: Any = None
    ) -> Iterator[Explanation | None]:
        """Do the work of `explain`, and yield None after each step, so that a server can pause."""
        one = one_row(text)
        row = as_rows(one, links, self.relations, self.text_columns)
        (text,) = as_texts(one, self.text_columns)
        scored = alone = self._score_batch([text], with_messages=row is not None)
        if row and self.relations:
            scored = alone.with_relations(self.relations, row, self.task, self.temperature)
        scores = scored.scores
        probabilities = self.task.probabilities(scores, self.temperature)[0]
        if label is None:
            # Adding 1 to the predicted labels ranks them first. Each has its own threshold in a
            # multi-label model, so the most probable label may not be among them.
            index = int((probabilities + self.task.chosen(scores)[0]).argmax())
        else:
            index = self._label_index(str(label))
        yield None
        parts, prior = self._contributions(text, index)
        shares: Shares = {}
        for part in parts:
            shares |= part
            yield None
        explanation = Explanation(
            label=self.labels[index],
            confidence=float(probabilities[index]),
            score=float(self.task.margin(alone.scores)[0, index]),
            prior=prior,
            words=dict(sorted(shares.items(), key=lambda item: -item[1])),
            note=prediction_notes([text], alone.known)[0],
        )
        if row and self.relations and scored.views and scored.is_related:
            logits = self.task.logits(alone.scores, self.temperature)
            of_text = self.task.probabilities(alone.scores, self.temperature)[0, index]
            reasons = reasons_for(
                self.relations,
                row,
                scored.views,
                alone.messages,
                logits,
                index,
                self.labels,
                self.task.exclusive,
            )
            explanation = RelatedExplanation(
                **vars(explanation), text_confidence=float(of_text), reasons=reasons
            )
        yield explanation

    def top_words(self, count: int = 10) -> dict[str, list[str]]:
        """List the words that most support each label, favouring words in many documents.

        Args:
            count: The maximum number of words for each label.

        Returns:
            Each label's words, strongest first. It is empty if the model cannot rank words.

        Examples:
            >>> "invoice" in model.top_words(10)["billing"]
            True
        """
        return {}

    def notes(self, texts: Texts) -> list[str]:
        """Find the texts whose prediction would be only a guess, without scoring them.

        Args:
            texts: An iterable of strings, or a table.

        Returns:
            For each text, `empty text`, `no known word` or an empty string.

        Examples:
            >>> model.notes(["My invoice is overdue", "", "zzz"])
            ['', 'empty text', 'no known word']
        """

        def note(batch: list[str]) -> list[str]:
            return prediction_notes(batch, self.known(self.features(batch))) if batch else []

        return list(chain.from_iterable(self._map_batches(note, texts)))

    # For the training pipeline

    def score_rows(self, texts: pd.DataFrame, labels: pd.DataFrame, seed: int = 0) -> Scores:
        """Score a corpus's validation and test rows, which this model was not trained on."""
        held_out = texts["text"].iloc[np.concatenate(rows_to_score(labels))]
        scored = joined(self._map_batches(self._score_batch, held_out))
        return Scores.of(labels, {seed: scored.scores}, scored.known)

    def with_facts(self, **about: Any) -> Self:
        """Return a copy with these entries added to `about`."""
        return replace(self, about=self.about | about)

    # For subclasses to override

    @abstractmethod
    def features(self, texts: list[str]) -> Any:
        """Turn a batch of one or more texts into the input of `scores`."""

    @abstractmethod
    def scores(self, features: Any) -> np.ndarray:
        """Return raw scores of shape [texts, labels]. A higher score means a more likely label."""

    def known(self, features: Any) -> np.ndarray | bool:
        """Return, for each text, whether it has any word or token that the model knows."""
        return True

    def cuts(self, texts: list[str]) -> list[bool]:
        """Return, for each text, whether it is too long for the model to read to its end."""
        return [False] * len(texts)

    def embeddings(self, features: Any) -> np.ndarray:
        """Return a vector for each text, of the same kind as in the dataset `embeddings`.

        They are used to judge whether a text is in scope. If the model's pipeline does not write
        that dataset, this is never called, and scope is judged by words.
        """
        raise NotImplementedError

    def message_inputs(self, features: Any) -> Any:
        """Return the matrix from which texts' messages to linked rows are computed.

        It is called only for the built-in models that take links.
        """
        return self.embeddings(features)

    def with_cached_embeddings(self, texts: pd.Series, embeddings: np.ndarray | None) -> Self:
        """Return a model that reuses the given `embeddings` of `texts`, and does not recompute."""
        return self

    def facts(self) -> dict[str, str]:
        """Return the lines that this kind of model adds to the model card, by heading."""
        return {}

    def holds(self) -> list[str]:
        """Return what this kind of model keeps of its training data, for the model card."""
        return ["Whatever its own code saves, which graphtext cannot list."]

    def require_trust(self, trusted: str | None) -> None:  # noqa: B027
        """Raise GraphtextError if predicting would import code that `trusted` does not list."""

    @classmethod
    def libraries_for(cls, settings: dict[str, Any]) -> tuple[str, ...]:
        """Return the `libraries` of a saved model, given the `settings` that `write` returned."""
        return cls.libraries

    def write(self, folder: Path) -> dict[str, Any]:
        """Write `files` into `folder`, and return JSON settings, which are later passed to `read`.

        By default this saves the fields that the subclass adds. They may be arrays, JSON values or
        dataclasses of those.
        """
        values = {name: getattr(self, name) for name in self._subclass_fields()}
        save_record(values, folder, "weights")
        return {}

    @classmethod
    def read(cls, folder: Path, settings: dict[str, Any], **common: Any) -> Self:
        """Load what `write` saved. `common` has the values of the fields of `Classifier` itself."""
        record_type = make_dataclass("SubclassFields", cls._subclass_fields().items())
        return cls(**vars(load_record(record_type, folder, "weights")), **common)

    def _contributions(self, text: str, label: int) -> Contributions:
        return omission_shares(self, text, label), None

    # Internals

    @classmethod
    def _subclass_fields(cls) -> dict[str, Any]:
        """Return the name and type of each field that the subclass adds."""
        types = get_type_hints(cls)
        added = fields(cls)[len(fields(Classifier)) :]
        return {field.name: types[field.name] for field in added}

    @cached_property
    def _cached_routes(self) -> dict[tuple[float, bool], Route]:
        return {}

    def _route(self, precision: float, text_alone: bool) -> Route:
        """Return `route`, or the route for rows that no link or column informs."""
        held_out = require_held_out(self.abstention)
        check_precision(precision)
        if (route := self._cached_routes.get((precision, text_alone))) is None:
            if len(self._cached_routes) >= MAX_CACHED_ROUTES:
                self._cached_routes.clear()
            route = (require_held_out(held_out.text_alone) if text_alone else held_out).route(
                precision
            )
            self._cached_routes[precision, text_alone] = route
            if not (text_alone or route.promised or route.refused):
                log.warning("%s", route)
        return route

    def _map_batches(self, work: Callable[[list[str]], Result], texts: Texts) -> Iterator[Result]:
        """Apply `work` to each batch of texts.

        With no texts it gets one empty batch, so that the result still has the right shape.
        """
        remaining = as_texts(texts, self.text_columns)
        size = THREADED_BATCH if self.threaded else BATCH
        batches = iter(lambda: list(islice(remaining, size)), [])
        first = next(batches, [])
        every_batch = chain([first], batches)
        if self.threaded and first:
            return map_ahead(work, chain.from_iterable(map(parts_of, every_batch)))
        return map(work, every_batch)

    def _map_scored(
        self, work: Callable[[Scored], Result], texts: Texts, links: Any, with_scope: bool = False
    ) -> Iterable[Result]:
        """Apply `work` to each scored batch. Rows with links or columns are all one batch."""
        score = partial(self._score_batch, with_scope=with_scope)
        rows = as_rows(texts, links, self.relations, self.text_columns)
        if not (rows and rows.texts and self.relations):
            return self._map_batches(
                lambda batch: work(score(batch)), texts if rows is None else []
            )
        alone = joined(self._map_batches(partial(score, with_messages=True), rows.texts))
        scored = alone.with_relations(self.relations, rows, self.task, self.temperature)
        for note in () if rows is texts else rows.notes:  # whoever made `Rows` reads its notes
            log.warning("%s", note)
        return [work(scored)]

    def _score_batch(
        self, texts: list[str], with_scope: bool = False, with_messages: bool = False
    ) -> Scored:
        """Score texts by themselves."""
        scope = self.abstention.scope if self.abstention and with_scope else None
        if not texts:
            scores = np.empty((0, len(self.labels)), np.float32)
            return Scored(texts, scores, np.empty(0, bool), np.empty(0) if scope else None)
        features = self.features(texts)
        scores, known = self.scores(features), np.broadcast_to(self.known(features), len(texts))
        in_scope = messages = None
        if scope:
            margins = self.task.margin(scores).max(axis=1)
            in_scope = scope.in_scope(texts, margins, partial(self.embeddings, features))
        if with_messages and self.relations and self.relations.links:
            messages = self.relations.messages(self.message_inputs(features))
        return Scored(texts, scores, known, in_scope, messages)

    def _withholding(
        self, min_confidence: float, precision: float | None, reject_unknown: bool
    ) -> Withholding:
        if reject_unknown:
            require_scope(self.abstention)
        min_text_alone = 0.0
        if precision is not None:
            if (route := self.route(precision)).refused:
                raise GraphtextError(str(route))
            min_confidence = max(min_confidence, route.threshold)
            if self.relations and self.relations.headers:
                alone = self._route(precision, text_alone=True)
                min_text_alone = np.inf if alone.refused else alone.threshold
        return Withholding(
            min_confidence, precision is not None, bool(reject_unknown), min_text_alone
        )

    def _tabulate(
        self, batch: Scored, *, top_k: int, rules: Withholding, per_label: bool
    ) -> pd.DataFrame:
        texts, scores, known, in_scope, *_ = batch
        probabilities = self.task.probabilities(scores, self.temperature)
        table = self.task.columns(probabilities, self.labels, top_k)
        table = withhold(
            table, prediction_notes(texts, known), in_scope, rules.for_rows(batch.is_related)
        )
        if any(is_cut := self.cuts(texts)):
            table["prediction_note"] = note_cuts(table["prediction_note"].tolist(), is_cut)
        if not per_label:
            return table
        names = [f"probability_{label}" for label in self.labels]
        return pd.concat([table, pd.DataFrame(probabilities, columns=names)], axis=1)

    def _label_index(self, label: str) -> int:
        """Find a label by its exact name, or else ignoring letter case and spacing."""
        if label in self.labels:
            return self.labels.index(label)
        keys = [label_key(known) for known in self.labels]
        if label_key(label) not in keys:
            raise GraphtextError(f"The model has no label '{label}'. {suggest(label, self.labels)}")
        return keys.index(label_key(label))


def strongest_words(
    labels: list[str],
    words: list[str],
    scores: np.ndarray,
    commonness: np.ndarray,
    count: int,
    task: Task = SINGLE_LABEL,
) -> dict[str, list[str]]:
    """Return each label's `count` strongest words, for a subclass's `top_words`.

    `scores` is [words, labels]: the scores of each word as a text by itself. A word's strength is
    its margin times 1 + `commonness`, which is the logarithm of its relative document frequency.
    """
    strengths = task.margin(scores) * (1 + commonness)[:, None]
    return {
        label: [words[word] for word in np.argsort(-column)[:count] if column[word] > 0]
        for label, column in zip(labels, strengths.T, strict=True)
    }
