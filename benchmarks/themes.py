"""The tables of docs/themes.md: how well themes match known classes, and what `--against` finds.

    python benchmarks/themes.py match [--encoder mpnet]
    python benchmarks/themes.py against

Only training texts are used. This calls the stages' own functions, and embeds each corpus once.
"""

import argparse

import numpy as np
import pandas as pd
from few_labels_data import ENCODERS, cached_embeddings, load_corpus
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score

from graphtext.corpus.table import TEST
from graphtext.text.vocabulary import TokenSettings
from graphtext.themes.clusters import find_themes, theme_points
from graphtext.themes.description import IS_OLD, describe_themes, theme_columns

FILE_ROWS, TRIALS = 1000, 20
TOKENS = TokenSettings("unicode", False, None)


def training_rows(name: str, encoder: str) -> tuple[pd.DataFrame, np.ndarray]:
    corpus = load_corpus(name)
    kept = (corpus.rows["split"] != TEST).to_numpy()
    return corpus.rows[kept].reset_index(drop=True), cached_embeddings(corpus, encoder)[kept]


def match(rows: pd.DataFrame, embeddings: np.ndarray) -> str:
    points, labels, results = theme_points(rows, embeddings), rows["label"], []
    for count in (labels.nunique(), None):
        themes = find_themes(rows, points, count, seed=0)
        table = pd.crosstab(labels, themes.fine).to_numpy()
        accuracy = table[linear_sum_assignment(-table)].sum() / len(rows)
        nmi = normalized_mutual_info_score(labels, themes.fine)
        sizes = f"{len(themes.broad)} themes in {themes.broad.max() + 1} broad ones"
        results.append(f"-n {count}: {sizes}, accuracy {accuracy:.1%}, NMI {nmi:.1%}")
    return "; ".join(results)


def first_change(rows: pd.DataFrame, embeddings: np.ndarray) -> pd.Series | None:
    """The first FILE_ROWS are the new file. Return the labels of the theme that is listed first."""
    rows = rows.reset_index(drop=True).assign(**{IS_OLD: np.arange(len(rows)) >= FILE_ROWS})
    themes = find_themes(rows, theme_points(rows, embeddings), None, seed=0)
    summary = describe_themes(rows, themes, TOKENS)
    if not summary["changes"]:
        return None
    is_in = (theme_columns(themes, summary) == summary["changes"][0]["name"]).any(axis=1)
    return rows["label"][is_in & ~rows[IS_OLD]]


def against(rows: pd.DataFrame, embeddings: np.ndarray) -> str:
    random, planted = np.random.default_rng(0), FILE_ROWS // 10
    sizes, found, quiet = rows["label"].value_counts().sort_index(), 0, 0
    for label in random.choice(sizes.index[sizes >= planted], TRIALS, replace=False):
        order = random.permutation(len(rows))
        is_class = rows["label"].to_numpy()[order] == label
        chosen = [*order[is_class][:planted], *order[~is_class][: 2 * FILE_ROWS - planted]]
        labels = first_change(rows.iloc[chosen], embeddings[chosen])
        found += labels is not None and (labels == label).mean() > 0.5
        halves = order[: 2 * FILE_ROWS]
        quiet += first_change(rows.iloc[halves], embeddings[halves]) is None
    return f"of {TRIALS}, {found} planted classes came first, and {quiet} halves reported nothing"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("match", "against"))
    parser.add_argument("--encoder", choices=ENCODERS, default="minilm")
    arguments = parser.parse_args()
    for name in ("banking77", "clinc150"):
        measure = match if arguments.part == "match" else against
        print(f"{name}: {measure(*training_rows(name, arguments.encoder))}", flush=True)
