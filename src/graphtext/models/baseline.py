"""The baseline that every run reports: sublinear TF-IDF of words and a linear SVM."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence

from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

# scikit-learn's words, except that Chinese or Japanese gives characters and pairs of them.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]{{2,}}")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")


def _terms(text: str) -> list[str]:
    return _WORD.findall(text) + ([] if text.isascii() else _PAIR.findall(text))


def predict_with_baseline(
    texts: Sequence[str], labels: Sequence[str], unseen: Sequence[str], class_weight: str | None
) -> list[str]:
    """Train on `texts`, and label `unseen`."""
    vectorizer = TfidfVectorizer(sublinear_tf=True, tokenizer=_terms, token_pattern=None)
    if not any(map(vectorizer.build_analyzer(), texts)):
        return [Counter(labels).most_common(1)[0][0]] * len(unseen)
    svm = LinearSVC(class_weight=class_weight, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        svm.fit(vectorizer.fit_transform(texts), labels)
    return svm.predict(vectorizer.transform(unseen)).tolist()
