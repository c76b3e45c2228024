"""The baseline that every run reports: sublinear TF-IDF of words and a linear SVM."""

import warnings
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from ..text.tokens import TOKENIZERS, Cleaning, pair_tokens, unicode_tokens
from .out_of_fold import FOLDS
from .targets import Targets


def baseline_labels(
    texts: Sequence[str],
    targets: Targets,
    unseen: Sequence[str],
    class_weight: str | None,
    cleaning: Cleaning = "unicode",
) -> list[str]:
    """Train on the labelled rows of `texts`, and return a `predicted_label` for each `unseen`."""
    rows, task = targets.labelled, targets.task
    train_texts, y = [texts[row] for row in rows], targets.y[rows]
    if task.exclusive:
        return predict_with_baseline(
            train_texts, [targets.classes[c] for c in y], unseen, class_weight, cleaning
        )
    if not any(map(_vectorizer(cleaning).build_analyzer(), train_texts)):
        return [""] * len(unseen)
    x, truth = np.array(train_texts, object), task.indicators(y, len(targets.classes))
    # Thresholds are chosen on the validation rows or, if there are none, by cross-validation.
    is_validation = np.isin(rows, targets.validation)
    if is_validation.any():
        folds = [is_validation]
    else:
        folds = [np.arange(len(y)) % FOLDS == fold for fold in range(FOLDS)]
    score = partial(_svm_scores, class_weight=class_weight, cleaning=cleaning)
    held_out = [score(x[~f], truth[~f], x[f]) for f in folds if f.any()]
    task = task.fitted(np.concatenate(held_out), np.concatenate([y[f] for f in folds]))
    return task.decide(score(x, truth, np.array(unseen, object)), targets.classes)


def predict_with_baseline(
    texts: Sequence[str],
    labels: Sequence[str],
    unseen: Sequence[str],
    class_weight: str | None,
    cleaning: Cleaning = "unicode",
) -> list[str]:
    """Train on `texts`, which have one label each, and label `unseen`."""
    vectorizer = _vectorizer(cleaning)
    if len(set(labels)) == 1 or not any(map(vectorizer.build_analyzer(), texts)):
        return [Counter(labels).most_common(1)[0][0]] * len(unseen)
    svm = _fit_svm(vectorizer.fit_transform(texts), labels, class_weight)
    return svm.predict(vectorizer.transform(unseen)).tolist()


def _svm_scores(
    texts: np.ndarray,
    truth: np.ndarray,
    unseen: np.ndarray,
    class_weight: str | None,
    cleaning: Cleaning,
) -> np.ndarray:
    """Return one-vs-rest scores, [unseen, labels]. A label that never varies scores 1 or -1."""
    scores, vectorizer = np.zeros((len(unseen), truth.shape[1]), np.float32), _vectorizer(cleaning)
    if not any(map(vectorizer.build_analyzer(), texts)):
        return scores
    x, new = vectorizer.fit_transform(texts), vectorizer.transform(unseen)
    for label, has_label in enumerate(truth.T):
        if has_label.all() or not has_label.any():
            scores[:, label] = 1 if has_label.any() else -1
        else:
            svm = _fit_svm(x, has_label, class_weight)
            scores[:, label] = new @ svm.coef_[0] + svm.intercept_
    return scores


def _vectorizer(cleaning: Cleaning) -> TfidfVectorizer:
    """Read the model's own tokens, emoji included. The papers' corpora get the usual baseline."""
    if cleaning == "paper":
        return TfidfVectorizer(sublinear_tf=True)
    analyzer = _tokens_and_pairs if cleaning == "unicode" else TOKENIZERS[cleaning]
    return TfidfVectorizer(sublinear_tf=True, analyzer=analyzer)


def _tokens_and_pairs(text: str) -> list[str]:
    return unicode_tokens(text) if text.isascii() else pair_tokens(text)


def _fit_svm(x: Any, labels: Any, class_weight: str | None) -> LinearSVC:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return LinearSVC(class_weight=class_weight, random_state=0).fit(x, labels)
