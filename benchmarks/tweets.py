"""Time loading a model and labelling every row of a file, beside scikit-learn and fastText.

python benchmarks/tweets.py MODEL FILE SCRATCH

The other two are trained here, on the rows whose `split` is not `test`. Times are medians.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import graphtext
from graphtext.text.tokens import TOKENIZERS
from graphtext.text.vocabulary import Tokens, index_words

REPEATS, NEW_PROCESSES = 5, 3
READ = "import json, sys; texts = json.load(open(sys.argv[1])); path = sys.argv[2]"
PROGRAMS = {
    "graphtext": "import graphtext; graphtext.load(path).predict(texts)",
    "scikit-learn": "import joblib; joblib.load(path).predict(texts)",
    "fastText": "import fasttext; fasttext.load_model(path).predict(texts)",
}


def medians(work: dict[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """Time the calls in turn, so that other load on the machine slows them all alike."""
    seconds = {name: [] for name in work}
    for name, call in [*work.items()] * repeats:
        started = time.perf_counter()
        call()
        seconds[name].append(time.perf_counter() - started)
    return {name: statistics.median(times) for name, times in seconds.items()}


def compared(seconds: dict[str, float]) -> str:
    ours = seconds.pop("graphtext")
    others = (f"{name} {theirs:.3f} s, {theirs / ours:.2f}x" for name, theirs in seconds.items())
    return "; ".join([f"{ours:.3f} s", *others])


def plain_labels(model: graphtext.Classifier, texts: list[str]) -> np.ndarray:
    """Predict with the plain tokeniser, to check the fast one."""
    index, split = index_words(model.words), TOKENIZERS[model.cleaning]
    documents = [[index[word] for word in split(text) if word in index] for text in texts]
    ids, ends = np.concatenate(documents).astype(np.int32), np.cumsum([0, *map(len, documents)])
    tokens = Tokens(model.words, ids, ends, np.arange(len(texts)), model.cleaning)
    return np.array(model.labels)[model.scorer.scores_of(tokens).argmax(1)]


def main(folder: Path, file: Path, scratch: Path) -> None:
    rows = pd.read_csv(file, dtype=str, keep_default_na=False)
    texts, known = rows["text"].tolist(), rows[rows["split"] != "test"]
    paths = {"graphtext": folder, "scikit-learn": scratch / "svm.joblib"}
    svm = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(random_state=0))
    joblib.dump(svm.fit(known["text"], known["label"]), paths["scikit-learn"])
    work = {  # the SVM's time leaves out its loading
        "graphtext": lambda: graphtext.load(folder).predict(texts),
        "scikit-learn": lambda: svm.predict(texts),
    }
    labels = {name: call() for name, call in work.items()}
    np.testing.assert_array_equal(labels["graphtext"], plain_labels(graphtext.load(folder), texts))

    if find_spec("fasttext"):  # at its fastest: default settings, and no tokenising of ours
        import fasttext
        from autotune import THREADS

        lines, path = "__label__" + known["label"] + " " + known["text"], str(scratch / "ft.bin")
        (scratch / "ft.txt").write_text("\n".join(lines), "utf-8")
        model = fasttext.train_supervised(str(scratch / "ft.txt"), thread=THREADS, verbose=0)
        model.save_model(path)
        paths["fastText"], work["fastText"] = path, lambda: fasttext.load_model(path).predict(texts)
        labels["fastText"] = [best[0].removeprefix("__label__") for best in work["fastText"]()[0]]
    else:
        print("Skipped fastText: pip install fasttext-numpy2")

    print(f"Load and label {len(texts):,} tweets: {compared(medians(work, REPEATS))}")
    (given := scratch / "texts.json").write_text(json.dumps(texts))
    commands = {n: [sys.executable, "-c", f"{READ}; {PROGRAMS[n]}", given, paths[n]] for n in paths}
    fresh = {name: partial(subprocess.run, line, check=True) for name, line in commands.items()}
    print(f"  From a new process, with its imports: {compared(medians(fresh, NEW_PROCESSES))}")
    right = {name: (rows["label"] == found).drop(known.index) for name, found in labels.items()}
    print("  Test accuracy:", ", ".join(f"{name} {r.mean():.2%}" for name, r in right.items()))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
