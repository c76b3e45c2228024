"""The baseline that every run reports: sublinear TF-IDF of words and a linear SVM."""

import warnings
from collections import Counter
from collections.abc import Sequence

from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

# scikit-learn's words, except that a run of Chinese or Japanese is not one word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_UNSPACED}]|[^\W{_UNSPACED}]{{2,}}"


def predict_with_baseline(
    texts: Sequence[str], labels: Sequence[str], unseen: Sequence[str], class_weight: str | None
) -> list[str]:
    """Train on `texts`, and label `unseen`."""
    vectorizer = TfidfVectorizer(sublinear_tf=True, token_pattern=_WORD)
    if not any(map(vectorizer.build_analyzer(), texts)):
        return [Counter(labels).most_common(1)[0][0]] * len(unseen)
    svm = LinearSVC(class_weight=class_weight, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        svm.fit(vectorizer.fit_transform(texts), labels)
    return svm.predict(vectorizer.transform(unseen)).tolist()
