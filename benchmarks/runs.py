"""Timed runs of the whole of `graphtext train`, and the files that they read."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from measure import CHECKOUT, Run, train

NEW_LABELS, SMALL_ROWS, QUERIES = 100, 300, 1000
MIN_LISTED_SECONDS = 1  # quicker stages are not listed
WARM_UP_PARAMS = "training.epochs=2,lstm.epochs=1"
SMALL_PARAMS = "graphs=sequential,vectors=null,tuning.trials=0,training.epochs=2"


@dataclass(frozen=True)
class Bench:
    """The folders of one benchmark. Files in `kept` are made once, and reused by later benchmarks.

    With `small`, each corpus is cut to a few rows and training is brief, to check that it all runs.
    """

    corpora: Path
    kept: Path
    scratch: Path
    small: bool

    def train(self, name: str, model: str, *arguments: str) -> Run:
        """Time `graphtext train`. It is a cold run, unless `name` has been used before."""
        self.warm_up()
        return train(self.scratch / f"{name}-{model}", *arguments, *self._options(model))

    def warm_up(self) -> None:
        """Download the spaCy models and compile the kernels, once for each state of the source."""
        changed = max(file.stat().st_mtime_ns for file in (CHECKOUT / "src").rglob("*.py"))
        done = self.kept / f"warm-{changed}"
        if self.small or done.exists():
            return
        with tempfile.TemporaryDirectory() as home:
            train(Path(home), "pydocs", "--model=tensorgcn", "--params", WARM_UP_PARAMS)
        self.kept.mkdir(parents=True, exist_ok=True)
        done.touch()

    def banking77(self) -> tuple[str, str]:
        """Return copies of the training and test files, which the caller may change."""
        for name in ("train.csv", "test.csv"):
            rows = pd.read_csv(self.corpora / "banking77" / name)
            if self.small:
                rows = rows[rows["category"].str.startswith("card_")].sample(SMALL_ROWS)
            rows.to_csv(self.scratch / name, index=False)
        return str(self.scratch / "train.csv"), str(self.scratch / "test.csv")

    def built_in(self, name: str) -> str:
        return self.banking77()[0] if self.small else name

    def queries(self) -> Path:
        """Return a file of banking77's test queries, one on each line."""
        texts = pd.read_csv(self.banking77()[1])["text"].str.replace("\n", " ")
        file = self.scratch / "queries.txt"
        file.write_text("\n".join(texts.sample(frac=1, random_state=0)[:QUERIES]), "utf-8")
        return file

    def tweets_file(self) -> Path:
        tweets = read_tweets(self.corpora / "tweeteval-emoji")
        rows = tweets.sample(SMALL_ROWS * 5, random_state=0) if self.small else tweets
        file = self.scratch / "tweets.csv"
        rows.to_csv(file, index=False)
        return file

    def tweets_model(self) -> Path:
        return self._kept_model("tweets", str(self.tweets_file()), "--split", "split")

    def served_model(self) -> Path:
        return self._kept_model("banking77", self.banking77()[0])

    def _kept_model(self, name: str, *arguments: str) -> Path:
        home = self.kept / (f"{name}-small" if self.small else name)
        if not (home / "model").is_dir():
            train(home, *arguments, *self._options("linear"))
        return home / "model"

    def _options(self, model: str) -> list[str]:
        return [f"--model={model}", *(["--params", SMALL_PARAMS] if self.small else [])]


def read_tweets(folder: Path) -> pd.DataFrame:
    def lines(name: str) -> list[str]:
        return (folder / f"{name}.txt").read_text("utf-8").removesuffix("\n").split("\n")

    parts = (
        pd.DataFrame(
            {"text": lines(f"{name}_text"), "label": lines(f"{name}_labels"), "split": split}
        )
        for name, split in (("train", "train"), ("val", "validation"), ("test", "test"))
    )
    return pd.concat(parts, ignore_index=True)


def with_new_labels(bench: Bench, cold: Run, known: str, test: str) -> Iterator[str]:
    """Move some of banking77's test rows to its training file, and repeat the `cold` run."""
    rows = pd.read_csv(test)
    new = rows.sample(NEW_LABELS, random_state=0)
    new.to_csv(known, mode="a", header=False, index=False)
    rows.drop(new.index).to_csv(test, index=False)
    again = bench.train("banking77", "linear", known, "--test", test)
    yield describe(f"banking77, with {NEW_LABELS} of the test rows moved to training", again)
    yield f"  {cold.cost.seconds / again.cost.seconds:.1f}x the speed of the cold run"


def describe(title: str, run: Run) -> str:
    slowest = sorted(run.stages.items(), key=lambda item: -item[1])
    stages = (
        f"{stage} {seconds:.0f}" for stage, seconds in slowest if seconds >= MIN_LISTED_SECONDS
    )
    return (
        f"{title}: {run.cost}, {run.cost.cpu_seconds:.0f} CPU s; accuracy "
        f"{run.metrics['accuracy']:.2%}\n  Seconds: {', '.join(stages)}"
    )
