"""Measure how well `suggest` chooses rows, and how many wrong labels `audit` finds.

    python benchmarks/labelling.py suggest
    python benchmarks/labelling.py audit      # beside cleanlab, after `pip install cleanlab`
    python benchmarks/labelling.py several    # both, with several labels a row

Each line is a mean over the seeds, then each seed's figure.
"""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

import graphtext
from graphtext.blend.few_labels.train import learn_head
from graphtext.blend.settings import BlendSettings
from graphtext.corpus.table import TRAIN, UNLABELLED
from graphtext.models.neighbours import document_graph
from graphtext.platform.labelling import open_workspace

CORPORA = Path("../shared/corpora")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SEEDS = range(3)

figures: dict[str, list[float]] = defaultdict(list)


def embed(table: pd.DataFrame) -> np.ndarray:
    return open_workspace(table, (), {"encoder": MINILM}).embed(table)


def regression(c: float = 100) -> LogisticRegression:
    return LogisticRegression(C=c, max_iter=300)


def banking(part: str) -> pd.DataFrame:
    return pd.read_csv(CORPORA / f"banking77/{part}.csv").rename(columns={"category": "label"})


def nlupp(folds: range) -> pd.DataFrame:
    files = (CORPORA / f"nlupp-banking/fold{fold}.json" for fold in folds)
    rows = [row for file in files for row in json.loads(file.read_bytes())]
    return pd.DataFrame([{"text": row["text"], "label": row.get("intents", [])} for row in rows])


def suggested(train: pd.DataFrame, rounds: list[int], seed: int, encoder: str) -> list[int]:
    """Return the rows that `suggest` chooses, given the true labels of its earlier rounds."""
    chosen_by = pd.Series(dtype=object)
    for count in rounds:
        labels = train["label"].where(train.index.isin(chosen_by.index))
        table = train.assign(label=labels, chosen_by=chosen_by)
        batch = graphtext.suggest(table, count, encoder=encoder, seed=seed)
        chosen_by = pd.concat([chosen_by, batch["chosen_by"]])
    return list(chosen_by.index)


def compare_choices(
    train: pd.DataFrame, score: Callable[[list[int]], dict[str, float]], count: int, more: int
) -> None:
    for seed in SEEDS:
        shuffled = list(np.random.default_rng(seed).permutation(len(train)))
        choices = {
            f"{count} at random": shuffled[:count],
            f"{more} at random": shuffled[:more],
            f"{count} suggested at once": suggested(train, [count], seed, MINILM),
            f"{count} suggested in four rounds": suggested(train, [count // 4] * 4, seed, MINILM),
            f"{count} suggested with no encoder": suggested(train, [count], seed, "none"),
        }
        for name, rows in choices.items():
            for learner, value in score(rows).items():
                figures[f"{learner}, {name}"].append(value)


def suggest() -> None:
    """Test accuracy on banking77, of logistic regression and of the head that `auto` trains."""
    train, test = banking("train"), banking("test")
    seen, unseen = embed(train), embed(test)
    graph = document_graph(seen)

    def accuracy(rows: list[int]) -> dict[str, float]:
        chosen = train.index.isin(rows)
        labels = pd.DataFrame({"split": np.where(chosen, TRAIN, UNLABELLED)})
        labels["label"] = train["label"].where(chosen, "")
        best = learn_head(seen, labels, BlendSettings(), None, graph).scores(unseen).argmax(1)
        plain = regression().fit(seen[rows], train["label"][rows])
        return {
            "regression": plain.score(unseen, test["label"]),
            "graph": (plain.classes_[best] == test["label"]).mean(),
        }

    compare_choices(train, accuracy, 400, 700)


def count_flips(table: pd.DataFrame, flips: int) -> None:
    """Record the share of the first `flips` rows, whose labels are wrong, that `audit` finds."""
    for name, encoder in (("audit", MINILM), ("audit with no encoder", "none")):
        top = graphtext.audit(table, encoder=encoder).index[:flips]
        figures[name].append((top < flips).mean())


def audit() -> None:
    """Change 150 labels in 3,000 rows of banking77, and count them among the 150 most suspect."""
    train = banking("train")
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        table = train.sample(3000, random_state=random).reset_index(drop=True)
        y, classes = pd.factorize(table["label"])
        y[:150] = (y[:150] + random.integers(1, len(classes), 150)) % len(classes)
        count_flips(table.assign(label=classes[y]), 150)
        for c in (1, 10, 100) if find_spec("cleanlab") else ():
            from cleanlab.rank import get_label_quality_scores

            folds = StratifiedKFold(5, shuffle=True, random_state=seed)
            probabilities = cross_val_predict(
                regression(c), embed(table), y, cv=folds, method="predict_proba"
            )
            for method in ("self_confidence", "normalized_margin"):
                top = get_label_quality_scores(y, probabilities, method=method).argsort()[:150]
                figures[f"cleanlab, {method}, C={c}"].append((top < 150).mean())


def several() -> None:
    """On NLU++ banking: micro F1 from the chosen rows, then `audit` with 80 wrong rows."""
    train, test = nlupp(range(16)), nlupp(range(16, 20))
    seen, unseen, sets = embed(train), embed(test), MultiLabelBinarizer().fit(train["label"])
    y, model = sets.transform(train["label"]), OneVsRestClassifier(regression())

    def micro_f1(rows: list[int]) -> dict[str, float]:
        predicted = model.fit(seen[rows], y[rows]).predict(unseen)
        return {"regression": f1_score(sets.transform(test["label"]), predicted, average="micro")}

    compare_choices(train, micro_f1, 200, 350)
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        order = random.permutation(len(y))
        noisy = y[order]
        for at, row in enumerate(noisy[:80]):  # half lose a label, and the others gain one
            row[random.choice(np.flatnonzero(row == (at % 2 and row.any())))] ^= 1
        labels = list(map(list, sets.inverse_transform(noisy)))
        count_flips(pd.DataFrame({"text": list(train["text"][order]), "label": labels}), 80)
        if find_spec("cleanlab"):
            from cleanlab.multilabel_classification.rank import get_label_quality_scores

            probabilities = cross_val_predict(
                model, seen[order], noisy, cv=KFold(5), method="predict_proba"
            )
            given = [np.flatnonzero(row).tolist() for row in noisy]
            top = get_label_quality_scores(given, probabilities).argsort()[:80]
            figures["cleanlab, C=100"].append((top < 80).mean())


if __name__ == "__main__":
    for part in sys.argv[1:]:
        {"suggest": suggest, "audit": audit, "several": several}[part]()
        for name, values in figures.items():
            print(f"{name:50}{100 * np.mean(values):5.1f}  {np.round(100 * np.array(values), 1)}")
        print(f"{part}: {time.process_time():.0f} CPU seconds so far", flush=True)
        figures.clear()
