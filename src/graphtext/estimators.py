"""The scikit-learn estimator. It runs the Kedro pipeline over a catalog in memory."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .classifier.folder import save
from .classifier.given_labels import SETS, label_rows, read_labels
from .classifier.inputs import Texts, as_texts, text_columns_of
from .classifier.model import Classifier, Explanation
from .corpus.table import Corpus
from .platform.project import import_kedro_quietly


class GraphTextClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of raw texts. Fitting writes no intermediates and no MLflow run.

    Args:
        model: `auto` to have one chosen, or `linear`, `tensorgcn`, `blend` or `contexting`.
        encoder: For `auto`, `blend` or `contexting`: a name or a folder, or None for the default.
        classes: Each class's description, for `auto` or `blend`. No text then needs a label.
        recipe: `tuned`, `reproduced`, `paper`, `authors` or `textgcn`.
        language: An ISO 639 code. It chooses the tokeniser, parser, vectors and encoder.
        graphs: TensorGCN's word graphs, or None for the recipe's.
        class_weight: None or `balanced`.
        seed: Seeds the network. `split.seed` in `params` chooses the validation rows.
        device: `auto`, `cpu`, `cuda` or `cuda:N`, for fitting and predicting.
        params: Any other parameters by dotted name, such as {"sequential.window": 10}.

    Attributes:
        classes_: The labels as they were given, sorted, or the columns of an indicator matrix.
        model_: The trained `Classifier`, which `save` writes.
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
        self.params = params

    def fit(self, X: Texts, y: Any, out_of_scope: Texts | None = None) -> Self:
        """`X` is texts or a table. `y` is labels, lists of labels, or an indicator matrix.

        A text whose label is None, NaN or "" joins the graphs but not the loss. `out_of_scope`
        has examples of texts that belong to no class.
        """
        import_kedro_quietly()
        from .platform.session.in_memory import fit_in_memory

        columns = text_columns_of(X)
        texts = list(as_texts(X, columns))
        form, labels = read_labels(y, len(texts))
        origins = [f"row {row}" for row in range(len(texts))]
        rows = pd.DataFrame({"text": texts, "label": labels, "split": "", "origin": origins})
        name = getattr(y, "name", None)
        corpus = Corpus("texts", rows, columns, name if isinstance(name, str) else None)
        if self.classes:
            form = form.including(self.classes)
            names = dict(zip(form.classes, form.names, strict=True))
            corpus = replace(corpus, descriptions={names[c]: d for c, d in self.classes.items()})
        settings = self._settings()
        examples = None if out_of_scope is None else list(as_texts(out_of_scope, columns))
        fitted = fit_in_memory(corpus, self.model, settings, examples)
        self.model_: Classifier = replace(fitted, device=settings["device"])
        self._form, self.classes_ = form, form.classes
        return self

    def predict(self, X: Texts) -> Any:
        """Return labels in the form that `fit` was given them."""
        check_is_fitted(self)
        chosen = self.model_.task.chosen(self.model_.decision_function(X))
        return self._form.restore(self._in_order(chosen))

    def predict_proba(self, X: Texts) -> np.ndarray:
        """Return calibrated probabilities, with a column for each of `classes_`."""
        check_is_fitted(self)
        return self._in_order(self.model_.predict_proba(X))

    def predict_table(self, X: Texts, **options: Any) -> pd.DataFrame:
        """See `Classifier.predict_table`, which can abstain. Its labels are text."""
        check_is_fitted(self)
        return self.model_.predict_table(X, **options)

    def score(self, X: Texts, y: Any, sample_weight: Any = None) -> float:
        """Return the share of texts whose label, or whole set of labels, is right."""
        check_is_fitted(self)
        if self._form.shape != "lists":
            return float(super().score(X, y, sample_weight))
        pairs = zip(self.predict(X), label_rows(y), strict=True)
        right = [
            set(ours) == set(true if isinstance(true, SETS) else [true]) for ours, true in pairs
        ]
        return float(np.average(right, weights=sample_weight))

    def explain(self, text: str, label: Any = None) -> Explanation:
        check_is_fitted(self)
        names = dict(zip(self.classes_, self._form.names, strict=True))
        return self.model_.explain(text, None if label is None else names.get(label, str(label)))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model for `graphtext.load` and the command line. Its labels become text."""
        check_is_fitted(self)
        save(self.model_, folder)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def _in_order(self, columns: np.ndarray) -> np.ndarray:
        """A column of an indicator matrix that held no 1 is unknown to the model, and stays 0."""
        ordered = np.zeros((len(columns), len(self.classes_)), columns.dtype)
        ordered[:, pd.Index(self._form.names).get_indexer(self.model_.labels)] = columns
        return ordered

    def _settings(self) -> dict[str, Any]:
        settings = {"recipe": self.recipe, "seed": self.seed, "device": self.device}
        optional = {
            "encoder": self.encoder and str(self.encoder),
            "language": None if self.language == "en" else self.language,  # which auto may correct
            "graphs": self.graphs,
            "training.class_weight": self.class_weight,
        }
        settings |= {name: value for name, value in optional.items() if value is not None}
        return {**settings, **(self.params or {})}
