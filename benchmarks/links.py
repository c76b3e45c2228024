"""The accuracy table of docs/links.md: what links and columns add, and what noise costs.

    python benchmarks/links.py arxiv:20 citeseer:4000 clothing:20 [--model tensorgcn] [--noise]
    python benchmarks/links.py arxiv:20 --rivals

A random fifth of the rows is the test set. A size under 1,000 is the labels of each class, and a
larger one is their total. The other rows are unlabelled. Each run is a whole `graphtext train`.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from few_labels_data import ENCODERS, SHARED, cached_embeddings
from measure import train

from graphtext.corpus.table import Corpus

HOME = Path("data/links").resolve()
COLUMNS = {"clothing": ["Clothing ID", "Age", "Rating", "Department Name"]}


def read(name: str) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return a corpus's rows, and its links if it has any."""
    files = (SHARED / "corpora" / name / file for file in ("texts.csv", "links.csv"))
    rows, *links = (pd.read_csv(f, dtype=str, keep_default_na=False) for f in files if f.exists())
    return rows, links[0] if links else None


def with_split(rows: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    shuffled = rows.iloc[np.random.default_rng(seed).permutation(len(rows))]
    test, rest = shuffled[: len(rows) // 5], shuffled[len(rows) // 5 :]
    labelled = rest.head(size) if size >= 1000 else rest.groupby("label").head(size)
    is_test = rows.index.isin(test.index)
    label = rows["label"].where(is_test | rows.index.isin(labelled.index), "")
    return rows.assign(label=label, split=np.where(is_test, "test", "train"))


def train_ours(
    name: str, rows: pd.DataFrame, links: pd.DataFrame | None, model: str, noise: bool, seed: int
) -> Iterator[tuple[str, float]]:
    """With `noise`, also train on as many random links, and on three random columns."""
    random, home = np.random.default_rng(seed), HOME / name
    home.mkdir(parents=True, exist_ok=True)
    made_up = {"a": random.random(len(rows)), "b": random.choice(list("vwxyz"), len(rows))}
    made_up["c"] = [f"author {number}" for number in random.integers(500, size=len(rows))]
    rows.assign(**made_up).to_csv(home / "rows.csv", index=False)
    runs = {"with them": [f"--column={column}" for column in COLUMNS.get(name, ())]}
    if links is not None:
        links.to_csv(home / "links.csv", index=False)
        runs["with them"].append("--links=links.csv")
    if noise:
        runs["noise columns"] = [f"--column={column}" for column in made_up]
    if noise and links is not None:
        ends = random.choice(rows["id"], links.shape)
        pd.DataFrame(ends, columns=links.columns).to_csv(home / "random.csv", index=False)
        runs["random links"] = ["--links=random.csv"]
    options = ["--model", model, "--params", "split.score_copies=true"]
    options += ["--encoder", ENCODERS["minilm"]] if model == "auto" else []
    for title, flags in runs.items():
        metrics = train(home, "rows.csv", *options, *flags).metrics
        yield "text alone", metrics["classifiers"]["text_alone"]["accuracy"]
        yield title, metrics["accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="CORPUS:SIZE")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--noise", action="store_true")
    parser.add_argument("--rivals", action="store_true", help="Measure them, and not graphtext.")
    arguments = parser.parse_args()

    for run in arguments.runs:
        name, size = run.split(":")
        (whole, links), results = read(name), []
        for seed in range(arguments.seeds):
            rows = with_split(whole, int(size), seed)
            if arguments.rivals:
                from links_rivals import train_rivals

                embeddings = cached_embeddings(Corpus(name, whole), "minilm")
                found = train_rivals(embeddings, rows, links, COLUMNS.get(name, []), seed)
            else:
                found = train_ours(name, rows, links, arguments.model, arguments.noise, seed)
            results.append(dict(found))
        for method, values in (100 * pd.DataFrame(results)).items():
            each = ", ".join(f"{value:.1f}" for value in values)
            who = "rival" if arguments.rivals else arguments.model
            print(f"{run} {who}, {method}: {values.mean():.2f} ({each})", flush=True)


if __name__ == "__main__":
    main()
