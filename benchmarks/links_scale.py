"""How time and memory grow with the number of links.

    python benchmarks/links_scale.py [--model tensorgcn] [50000 500000 5000000]

The rows are those of `arxiv`. The links are drawn at random, half of them within a class, so that
the model keeps them. A first run fills the cache, so each time is that of the stages that read
links, with those after them.
"""

import argparse

import numpy as np
import pandas as pd
from few_labels_data import ENCODERS
from links import HOME, read
from measure import train


def random_links(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    random, rows = np.random.default_rng(0), rows.sort_values("label")
    _, starts, classes, sizes = np.unique(rows["label"], True, True, True)
    sources, anywhere = random.integers(len(rows), size=(2, count))
    alike = starts[classes[sources]] + random.integers(sizes[classes[sources]])
    targets = np.where(random.random(count) < 0.5, alike, anywhere)
    ids = rows["id"].to_numpy()
    return pd.DataFrame({"source": ids[sources], "target": ids[targets]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[50_000, 500_000, 5_000_000])
    parser.add_argument("--model", default="auto")
    arguments = parser.parse_args()

    home, (rows, _) = HOME / "scale", read("arxiv")
    home.mkdir(parents=True, exist_ok=True)
    rows.to_csv(home / "rows.csv", index=False)
    options = ["--model", arguments.model, "--links", "links.csv"]
    options += ["--encoder", ENCODERS["minilm"]] if arguments.model == "auto" else []
    for number, count in enumerate([1000, *arguments.counts]):
        random_links(rows, count).to_csv(home / "links.csv", index=False)
        run = train(home, "rows.csv", *options)
        title = f"{count:,} links" if number else "The first run"
        print(f"{title}: {run.cost}", flush=True)


if __name__ == "__main__":
    main()
