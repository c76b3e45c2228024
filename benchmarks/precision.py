"""Measure the accuracy that a blend loses with int8, on validation rows. No test row is read.

    python benchmarks/precision.py [--encoder mpnet --every 10]

Every fifth of banking77's training rows is held out in turn, and scored by the head alone. With 5
labels a class, the other rows are unlabelled. Scope is judged on CLINC150's validation queries.
"""

import argparse
import json

import numpy as np
import pandas as pd
from few_labels_data import ENCODERS, SHARED
from sklearn.metrics import roc_auc_score

from graphtext.blend.embedding import choose_precision, embed_texts
from graphtext.blend.few_labels.train import build_document_graph, learn_head
from graphtext.blend.settings import BlendSettings
from graphtext.corpus.table import TEST, TRAIN, UNLABELLED
from graphtext.models.kernel_ridge import fit_head
from graphtext.models.scope import Sample, fit_scope
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.vocabulary import TokenSettings

SETTINGS, FOLDS, FEW = BlendSettings(landmarks=4096), 5, 5


def embed_in_both(texts: list[str], encoder: PretrainedEncoder) -> dict[str, np.ndarray]:
    table = pd.DataFrame({"text": texts})
    embeddings = {p: embed_texts(table, encoder, 256, p, "cpu") for p in ("float32", "int8")}
    cosines = (embeddings["float32"] * embeddings["int8"]).sum(1)
    chosen = choose_precision(table, encoder, 256, "auto", "cpu")
    print(
        f"{len(texts)} texts: auto is {chosen}, cosine {cosines.mean():.4f} ({cosines.min():.4f})"
    )
    return embeddings


def accuracies(x: np.ndarray, names: pd.Series) -> dict[str, float]:
    classes, y = np.unique(names, return_inverse=True)
    right = np.zeros((2, len(y)), bool)
    for fold in range(FOLDS):
        held = np.arange(len(y)) % FOLDS == fold
        every = fit_head(x[~held], y[~held], len(classes), SETTINGS.landmarks, False)
        shuffled = names[~held].sample(frac=1, random_state=fold)
        given = names.index.isin(shuffled.groupby(shuffled).head(FEW).index)
        split = np.select([held, given], [TEST, TRAIN], UNLABELLED)
        labels = pd.DataFrame({"label": names.where(given, ""), "split": split})
        few = learn_head(
            x, labels, SETTINGS, None, build_document_graph(x, labels, SETTINGS.neighbours)
        )
        right[:, held] = [head.scores(x[held]).argmax(1) == y[held] for head in (every, few)]
    return dict(zip(("all labels", f"{FEW} a class"), 100 * right.mean(1), strict=True))


def scope(x: np.ndarray, train: list[list[str]], inside: np.ndarray) -> dict[str, float]:
    texts, names = map(list, zip(*train, strict=True))
    members, count = pd.get_dummies(names).to_numpy(), len(train)
    sample = Sample(texts, x[:count], members, np.arange(count), None)
    fitted = fit_scope(sample, TokenSettings("unicode", False, None))
    scores = fitted.in_scope([], np.zeros(len(inside)), lambda: x[count:])
    return {
        "in scope, kept": 100 * (scores[inside] >= 0.5).mean(),
        "out of scope, refused": 100 * (scores[~inside] < 0.5).mean(),
        "scope's AUROC": 100 * roc_auc_score(inside, scores),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", choices=ENCODERS, default="minilm")
    parser.add_argument("--every", type=int, default=1, help="Use only every Nth row of banking77.")
    arguments = parser.parse_args()
    encoder = PretrainedEncoder(ENCODERS[arguments.encoder])

    rows = pd.read_csv(SHARED / "corpora/banking77/train.csv")[:: arguments.every]
    embeddings = embed_in_both(rows["text"].tolist(), encoder)
    names = rows["category"].reset_index(drop=True)
    print(
        pd.DataFrame({p: accuracies(x, names) for p, x in embeddings.items()}).round(2), flush=True
    )
    if arguments.every == 1:
        parts = json.loads((SHARED / "corpora/clinc150/data_full.json").read_bytes())
        train, judged = parts["train"][::5], parts["val"] + parts["oos_val"] + parts["oos_train"]
        inside = np.arange(len(judged)) < len(parts["val"])
        embeddings = embed_in_both([text for text, _ in train + judged], encoder)
        print(pd.DataFrame({p: scope(x, train, inside) for p, x in embeddings.items()}).round(2))


if __name__ == "__main__":
    main()
