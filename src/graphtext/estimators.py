"""The scikit-learn estimator. It runs the Kedro pipeline over a catalog in memory."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from graphtext.classifier.folder import save
from graphtext.classifier.model import Classifier, Explanation, as_texts
from graphtext.core.errors import GraphtextError
from graphtext.corpus.labels import label_key, unify_labels
from graphtext.corpus.table import Corpus
from graphtext.platform.project import import_kedro_quietly


class GraphTextClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of raw texts. Fitting writes no intermediates and no MLflow run.

    Args:
        model: `tensorgcn`, `contexting` or `blend`.
        encoder: The encoder of the latter two, by name or folder, or None for the default.
        recipe: `tuned`, `paper` or `textgcn`.
        language: An ISO 639 code. It chooses the tokeniser, parser, vectors and encoder.
        graphs: TensorGCN's word graphs, or None for the recipe's.
        class_weight: None or `balanced`.
        seed: Seeds the network. `split.seed` in `params` chooses the validation rows.
        device: `auto`, `cpu`, `cuda` or `cuda:N`, for fitting and predicting.
        params: Any other parameters by dotted name, such as {"sequential.window": 10}.

    Attributes:
        classes_: The labels as they were given, sorted.
        model_: The trained `Classifier`, which `save` writes.
    """

    def __init__(
        self,
        *,
        model: str = "tensorgcn",
        encoder: str | None = None,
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
        self.recipe = recipe
        self.language = language
        self.graphs = graphs
        self.class_weight = class_weight
        self.seed = seed
        self.device = device
        self.params = params

    def fit(self, X: Iterable[str], y: Iterable[Any]) -> Self:
        """A text whose label is None, NaN or "" joins the graphs but not the loss."""
        import_kedro_quietly()
        from graphtext.platform.in_memory import fit_in_memory

        texts, given = list(as_texts(X)), np.asarray(y, dtype=object)
        if given.shape not in ((len(texts),), (len(texts), 1)):
            raise GraphtextError(
                f"There are {len(texts):,} texts, but the labels have the shape {given.shape}. "
                "Give one label for each text: multi-label data is not supported."
            )
        given = given.ravel()
        if any(isinstance(label, list | tuple | set) for label in given):
            raise GraphtextError("A label is a list, but multi-label data is not supported.")
        spelt = list(as_texts(given))
        labels, notes = unify_labels(spelt)
        origins = [f"row {row}" for row in range(len(texts))]
        rows = pd.DataFrame({"text": texts, "label": labels, "split": "", "origin": origins})
        settings = self._settings()
        fitted = fit_in_memory(Corpus("texts", rows, notes=notes), self.model, settings)
        self.model_: Classifier = replace(fitted, device=settings["device"])

        exact = dict(zip(spelt, given, strict=True))
        near = {label_key(text): value for text, value in exact.items()}
        originals = np.array([exact.get(c, near[label_key(c)]) for c in self.model_.labels])
        self._order = np.argsort(originals)
        self.classes_ = originals[self._order]
        return self

    def predict(self, X: Iterable[str]) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """Return calibrated probabilities, with a column for each of `classes_`."""
        check_is_fitted(self)
        return self.model_.predict_proba(X)[:, self._order]

    def explain(self, text: str, label: Any = None) -> Explanation:
        check_is_fitted(self)
        return self.model_.explain(text, None if label is None else str(label))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model for `graphtext.load` and the command line. Its labels become text."""
        check_is_fitted(self)
        save(self.model_, folder)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def _settings(self) -> dict[str, Any]:
        settings = {"recipe": self.recipe, "seed": self.seed, "device": self.device}
        optional = {
            "encoder": self.encoder and str(self.encoder),
            "language": self.language,
            "graphs": self.graphs,
            "training.class_weight": self.class_weight,
        }
        settings |= {name: value for name, value in optional.items() if value is not None}
        return {**settings, **(self.params or {})}
