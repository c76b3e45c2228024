"""The baseline that every run reports: sublinear TF-IDF of words and a linear SVM."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from .targets import Targets

FOLDS = 5

# scikit-learn's words, except that Chinese or Japanese gives characters and pairs of them.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]{{2,}}")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")


def _terms(text: str) -> list[str]:
    return _WORD.findall(text) + ([] if text.isascii() else _PAIR.findall(text))


def baseline_labels(
    texts: Sequence[str], targets: Targets, unseen: Sequence[str], class_weight: str | None
) -> list[str]:
    """Train on the labelled rows of `texts`, and return each `predicted_label` of `unseen`."""
    rows, task = targets.labelled, targets.task
    known, y = [texts[row] for row in rows], targets.y[rows]
    if task.exclusive:
        return predict_with_baseline(known, [targets.classes[c] for c in y], unseen, class_weight)
    vectorizer = _vectorizer()
    if not any(map(vectorizer.build_analyzer(), known)):
        return [""] * len(unseen)
    x, truth = vectorizer.fit_transform(known), task.indicators(y, len(targets.classes))
    # Thresholds are chosen on the validation rows, or else on every row in turn.
    is_held = np.isin(rows, targets.validation)
    folds = [is_held] if is_held.any() else [np.arange(len(y)) % FOLDS == f for f in range(FOLDS)]
    held_out = [_svm_scores(x[~f], truth[~f], x[f], class_weight) for f in folds if f.any()]
    task = task.fitted(np.concatenate(held_out), np.concatenate([y[f] for f in folds]))
    scores = _svm_scores(x, truth, vectorizer.transform(unseen), class_weight)
    return task.decide(scores, targets.classes)


def predict_with_baseline(
    texts: Sequence[str], labels: Sequence[str], unseen: Sequence[str], class_weight: str | None
) -> list[str]:
    """Train on `texts`, which have one label each, and label `unseen`."""
    vectorizer = _vectorizer()
    if len(set(labels)) == 1 or not any(map(vectorizer.build_analyzer(), texts)):
        return [Counter(labels).most_common(1)[0][0]] * len(unseen)
    svm = _fit_svm(vectorizer.fit_transform(texts), labels, class_weight)
    return svm.predict(vectorizer.transform(unseen)).tolist()


def word_features(texts: Sequence[str], most: int) -> Any:
    """Return the TF-IDF of the `most` commonest words, or None if the texts have no word."""
    vectorizer = _vectorizer().set_params(max_features=most, dtype=np.float32)
    return vectorizer.fit_transform(texts) if any(map(vectorizer.build_analyzer(), texts)) else None


def _svm_scores(x: Any, truth: np.ndarray, unseen: Any, class_weight: str | None) -> np.ndarray:
    """Return [unseen, labels], from an SVM for each label. One that never varies needs none."""
    scores = np.empty((unseen.shape[0], truth.shape[1]), np.float32)
    for label, given in enumerate(truth.T):
        if given.all() or not given.any():
            scores[:, label] = 1 if given.any() else -1
        else:
            svm = _fit_svm(x, given, class_weight)
            scores[:, label] = unseen @ svm.coef_[0] + svm.intercept_
    return scores


def _vectorizer() -> TfidfVectorizer:
    return TfidfVectorizer(sublinear_tf=True, tokenizer=_terms, token_pattern=None)


def _fit_svm(x: Any, labels: Any, class_weight: str | None) -> LinearSVC:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return LinearSVC(class_weight=class_weight, random_state=0).fit(x, labels)
