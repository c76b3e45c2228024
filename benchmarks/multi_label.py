"""Write the multi-label corpora of docs/multi-label.md as CSV files, each with its split.

python benchmarks/multi_label.py ../shared/corpora data/01_raw
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def goemotions(folder: Path) -> pd.DataFrame:
    names, rows = (folder / "labels.txt").read_text(encoding="utf-8").split(), []
    for split in ("train", "dev", "test"):
        for line in (folder / f"{split}.tsv").read_text(encoding="utf-8").rstrip().split("\n"):
            text, numbers, _ = line.split("\t")
            rows.append((text, [names[int(number)] for number in numbers.split(",")], split))
    return pd.DataFrame(rows, columns=["text", "labels", "split"])


def nlupp(folder: Path) -> pd.DataFrame:
    """A missing `intents` means that none applies."""
    rows = [
        (row["text"], row.get("intents", []), "train" if fold < 16 else "test")
        for fold in range(20)
        for row in json.loads((folder / f"fold{fold}.json").read_text(encoding="utf-8"))
    ]
    return pd.DataFrame(rows, columns=["text", "labels", "split"])


def tagged(labels: int, documents: int = 10_000) -> pd.DataFrame:
    """Make up texts, the same for any number of `labels`. Three words of each give its labels."""
    random = np.random.default_rng(0)
    topics = random.integers(2000, size=(documents, 3))
    words = np.hstack([topics, random.integers(2000, 2500, (documents, 9))])
    texts = [" ".join(f"w{word}" for word in random.permutation(row)) for row in words]
    sets = [sorted({f"tag{topic % labels}" for topic in row}) for row in topics]
    splits = np.where(np.arange(documents) % 5, "train", "test")
    return pd.DataFrame({"text": texts, "labels": sets, "split": splits})


if __name__ == "__main__":
    corpora, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    for name, table in {
        "goemotions": goemotions(corpora / "goemotions"),
        "nlupp": nlupp(corpora / "nlupp-banking"),
        **{f"tags-{labels}": tagged(labels) for labels in (200, 2000)},
    }.items():
        table["labels"] = table["labels"].map(json.dumps)
        table.to_csv(out / f"{name}.csv", index=False)
