"""The scikit-learn estimator. It runs the Kedro pipeline over a catalog in memory."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from .classifier.explanation import Explanation
from .classifier.folder import save
from .classifier.given_labels import as_collection, is_unlabelled, label_rows, read_labels
from .classifier.inputs import Texts, as_pandas, as_texts, text_columns_of
from .classifier.model import Classifier
from .classifier.rows import links_frame
from .core.errors import GraphtextError
from .corpus.columns.names import name_key
from .corpus.formats.frame import frame_table
from .corpus.table import Corpus, distinct_names
from .platform.project import import_kedro_quietly
from .relations.reading import read_links


class GraphTextClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier that takes raw texts.

    It works with `clone`, `Pipeline`, `cross_val_score` and `GridSearchCV`. It uses graphtext's
    packaged configuration, and fitting writes no intermediate files and no MLflow run.

    Args:
        model: `linear`, `tensorgcn`, `blend` or `contexting`. `auto` chooses one for the data,
            usually with a pretrained encoder. For many fits, as in a search, `linear` is quickest.
        encoder: The name or folder of the pretrained encoder, for `auto`, `blend` or `contexting`.
            None is the default encoder for the language.
        classes: A description of each class, for `auto` or `blend`. Labels are then optional.
        recipe: A named set of defaults: `tuned`, `reproduced`, `paper`, `authors` or `textgcn`.
        language: An ISO 639 code. It chooses the tokeniser, parser, word vectors and encoder.
        graphs: TensorGCN's word graphs, such as `["sequential"]`. None is the recipe's choice.
        class_weight: None, or `balanced` to give every class the same weight in the loss.
        seed: The random seed for training. The validation rows are chosen by `split.seed`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`, for fitting and predicting.
        columns: Columns of the table `X` to use as evidence, for `auto`, `blend` or `tensorgcn`.
        id_column: The column of `X` that `links` name. None is `id`.
        params: Any other parameters by their dotted names, such as `{"sequential.window": 10}`.

    Attributes:
        classes_: The labels as they were given, sorted, or the columns of an indicator matrix.
        model_: The trained `Classifier`, which `save` writes.

    Examples:
        >>> from graphtext import GraphTextClassifier
        >>> texts = ["good film", "fine acting", "bad film", "poor acting"]
        >>> labels = ["positive", "positive", "negative", "negative"]
        >>> estimator = GraphTextClassifier(model="linear").fit(texts, labels)
        >>> estimator.predict(["a good story"]).tolist()
        ['positive']
    """

    def __init__(
        self,
        *,
        model: str = "auto",
        encoder: str | None = None,
        classes: Mapping[Any, str] | None = None,
        recipe: str = "tuned",
        language: str = "en",
        graphs: Sequence[str] | str | None = None,
        class_weight: str | None = None,
        seed: int = 0,
        device: str = "auto",
        columns: Sequence[str] | str | None = None,
        id_column: str | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self.encoder = encoder
        self.classes = classes
        self.recipe = recipe
        self.language = language
        self.graphs = graphs
        self.class_weight = class_weight
        self.seed = seed
        self.device = device
        self.columns = columns
        self.id_column = id_column
        self.params = params

    def fit(self, X: Texts, y: Any, out_of_scope: Texts | None = None, links: Any = None) -> Self:
        """Train a model.

        Args:
            X: An iterable of strings, or a table. From a table, the column `text` is read. If there
                is none, the columns of prose are, and a warning names those left out.
            y: A label for each text. For multi-label data, a list of labels for each text, or a 0/1
                indicator matrix. A matrix with one 1 in every row means one class a text. None, NaN
                or "" marks an unlabelled text, which still joins the vocabulary and the graphs.
            out_of_scope: Examples of texts that belong to no class. They improve `reject_unknown`.
            links: Links between the rows of `X`: a table of `source` and `target`, with an optional
                `weight` and `type`, or its path, or a list of pairs.

        Returns:
            This estimator.

        Examples:
            >>> estimator = GraphTextClassifier(model="linear")
            >>> estimator.fit([*texts, "no label yet"], [*labels, None]).classes_.tolist()
            ['negative', 'positive']
        """
        import_kedro_quietly()
        from .platform.session.in_memory import fit_in_memory

        settings = self._settings()
        X, cells = _without_evidence(X, settings, links is not None)
        columns = text_columns_of(X)
        texts = list(as_texts(X, columns))
        form, labels = read_labels(y, len(texts))
        origins = [f"row {row}" for row in range(len(texts))]
        rows = pd.DataFrame({"text": texts, "label": labels, "split": "", "origin": origins})
        name = getattr(y, "name", None)
        corpus = Corpus("texts", rows, columns, name if isinstance(name, str) else None)
        if cells is not None:
            corpus = replace(corpus, cells=cells, other_columns=tuple(cells.columns))
        if self.classes:
            form = form.including(self.classes)
            names = dict(zip(form.classes, form.names, strict=True))
            corpus = replace(corpus, descriptions={names[c]: d for c, d in self.classes.items()})
        examples = None if out_of_scope is None else list(as_texts(out_of_scope, columns))
        fitted = fit_in_memory(corpus, self.model, settings, examples, _links_source(links))
        self.model_: Classifier = replace(fitted, device=settings["device"])
        self.classes_ = form.classes
        self._form = form
        return self

    def predict(self, X: Texts, links: Any = None) -> Any:
        """Predict the label of each text.

        Args:
            X: An iterable of strings, or a table.
            links: The rows' links, as for `Classifier.predict`.

        Returns:
            Labels in the same form as the `y` of `fit`: an array, a list of labels for each text,
                or a 0/1 indicator matrix.

        Examples:
            >>> estimator.predict(["good", "bad"]).tolist()
            ['positive', 'negative']
        """
        check_is_fitted(self)
        chosen = self.model_.task.chosen(self.model_.decision_function(X, links=_read(links)))
        return self._form.restore(self._in_class_order(chosen))

    def predict_proba(self, X: Texts, links: Any = None) -> np.ndarray:
        """Predict the calibrated probability of each class.

        Args:
            X: An iterable of strings, or a table.
            links: The rows' links, as for `Classifier.predict`.

        Returns:
            An array of shape [texts, classes], with columns in the order of `classes_`.

        Examples:
            >>> estimator.predict_proba(["good", "bad", "fine"]).shape
            (3, 2)
        """
        check_is_fitted(self)
        return self._in_class_order(self.model_.predict_proba(X, links=_read(links)))

    # From `predict_proba`, scikit-learn's scorers take two columns for one binary label, and keep
    # only the second. They prefer this method, and keep both.
    @available_if(lambda self: self._form.shape == "matrix")
    def decision_function(self, X: Texts, links: Any = None) -> np.ndarray:
        """Predict the log-odds of each label. This exists only if `y` was an indicator matrix.

        Args:
            X: An iterable of strings, or a table.
            links: The rows' links, as for `Classifier.predict`.

        Returns:
            An array of shape [texts, classes], with columns in the order of `classes_`.

        Examples:
            >>> matrix = [[1, 0], [1, 0], [0, 1], [0, 1]]
            >>> fitted = GraphTextClassifier(model="linear").fit(texts, matrix)
            >>> fitted.decision_function(["good"]).shape
            (1, 2)
        """
        return logit(self.predict_proba(X, links).astype(float).clip(1e-15, 1 - 1e-15))

    def predict_table(self, X: Texts, links: Any = None, **options: Any) -> pd.DataFrame:
        """Predict labels with their confidences, and optionally withhold the doubtful ones.

        Args:
            X: An iterable of strings, or a table.
            links: The rows' links, as for `Classifier.predict`.
            **options: The options of `Classifier.predict_table`: `top_k`, `min_confidence`,
                `precision`, `reject_unknown` and `probabilities`.

        Returns:
            The DataFrame that `Classifier.predict_table` returns. Its labels are strings.

        Examples:
            >>> estimator.predict_table(["good"], top_k=2)["predicted_label_2"].tolist()
            ['negative']
        """
        check_is_fitted(self)
        return self.model_.predict_table(X, links=_read(links), **options)

    def score(self, X: Texts, y: Any, sample_weight: Any = None, links: Any = None) -> float:
        """Compute the accuracy on labelled texts.

        Args:
            X: An iterable of strings, or a table.
            y: The true labels, in the same form as for `fit`. Unlabelled texts are left out.
            sample_weight: A weight for each text, or None for equal weights.
            links: The rows' links, as for `Classifier.predict`.

        Returns:
            The share of texts whose label is right. For multi-label data, a text's whole set of
                labels must be right.

        Examples:
            >>> estimator.score(["good", "bad"], ["positive", "positive"])
            0.5
        """
        check_is_fitted(self)
        predicted, true = self.predict(X, links), label_rows(y)
        check_consistent_length(predicted, true, sample_weight)
        rows = [row for row, labels in enumerate(true) if not is_unlabelled(labels)]
        if not rows:
            raise GraphtextError("No text has a label, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        if self._form.shape != "lists":
            labelled = np.array([np.asarray(true[row]).tolist() for row in rows])
            return float(accuracy_score(labelled, predicted[rows], sample_weight=weights))
        right = [set(predicted[row]) == set(as_collection(true[row])) for row in rows]
        return float(np.average(right, weights=weights))

    def explain(self, text: Any, label: Any = None, links: Any = None) -> Explanation:
        """Show how much each word of a text counts for or against a label.

        Args:
            text: One text, or a dict with one row's text, id and columns.
            label: One of `classes_`. By default it is the predicted label.
            links: The rows' links, as for `Classifier.predict`.

        Returns:
            The label, as a string, with its confidence and each word's contribution.

        Examples:
            >>> estimator.explain("a good story", "positive").words["good"] > 0
            True
        """
        check_is_fitted(self)
        names = dict(zip(self.classes_, self._form.names, strict=True))
        name = None if label is None else names.get(label, str(label))
        return self.model_.explain(text, name, links=_read(links))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Save the trained model for `graphtext.load` and the command line.

        The saved model's labels are strings, whatever their type in `classes_`.

        Args:
            folder: A new or empty folder, or the folder of an earlier model, which is replaced.

        Examples:
            >>> import graphtext
            >>> estimator.save("sentiment")
            >>> graphtext.load("sentiment").predict(["good"])
            ['positive']
        """
        check_is_fitted(self)
        save(self.model_, folder)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def _in_class_order(self, columns: np.ndarray) -> np.ndarray:
        """Reorder columns from the model's `labels` to `classes_`.

        The model does not know a class that no text had, so that column is 0.
        """
        ordered = np.zeros((len(columns), len(self.classes_)), columns.dtype)
        ordered[:, pd.Index(self._form.names).get_indexer(self.model_.labels)] = columns
        return ordered

    def _settings(self) -> dict[str, Any]:
        """Return the arguments as graphtext's parameters, by their dotted names."""
        settings = {"recipe": self.recipe, "seed": self.seed, "device": self.device}
        optional = {
            "encoder": self.encoder and str(self.encoder),
            # The default is left unset, so that `auto` may detect another language.
            "language": None if self.language == "en" else self.language,
            "graphs": self.graphs,
            "training.class_weight": self.class_weight,
            "read.columns": [self.columns] if isinstance(self.columns, str) else self.columns,
            "read.id": self.id_column,
        }
        settings |= {name: value for name, value in optional.items() if value is not None}
        return {**settings, **(self.params or {})}


def _without_evidence(
    X: Texts, settings: Mapping[str, Any], has_links: bool
) -> tuple[Texts, pd.DataFrame | None]:
    """Return `X` without its ids and its columns of evidence, and all of its cells as text."""
    named = list(settings.get("read.columns", ()))
    if has_links or settings.get("read.links"):
        named.append(settings.get("read.id") or "id")
    if not named:
        return X, None
    if not isinstance(frame := as_pandas(X), pd.DataFrame):
        raise GraphtextError("With links or columns, X must be a table, such as a DataFrame.")
    table, keys = frame_table(frame, "X"), {name_key(str(name)) for name in named}
    header = distinct_names(table.header)
    cells = pd.DataFrame([row.cells for row in table.rows], columns=header, dtype="str")
    is_text = [name_key(str(name)) not in keys for name in frame.columns]
    return frame.loc[:, is_text].reset_index(drop=True), cells


def _links_source(links: Any) -> Any:
    return links if links is None or isinstance(links, str | os.PathLike) else links_frame(links)


def _read(links: Any) -> Any:
    return read_links(str(links)) if isinstance(links, str | os.PathLike) else links
