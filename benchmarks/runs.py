"""Whole runs of `graphtext train`, beside those of the release, and the files that they read."""

import subprocess
import tempfile
import zipfile
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from measure import CHECKOUT, Run, train

RELEASE = "3f5de92"
# What trains the same two models there. Its default was the linear model.
UNBUDGETED = "parsing.budget=null,lstm.budget=null,semantic.budget=null"
AS_RELEASED = {
    "tensorgcn": ("--params", f"training.optimizer=nesterov,training.graph_weights=3,{UNBUDGETED}"),
    "linear": (),
}
NEW_LABELS, SMALL_ROWS, QUERIES = 100, 300, 1000
SLOW_SECONDS = 1  # a stage that takes less is not listed
BRIEF = "training.optimizer=nesterov,training.epochs=2,lstm.epochs=1"  # enough to warm up
SMALL = "graphs=sequential,vectors=null,tuning.trials=0,training.epochs=2"


@dataclass(frozen=True)
class Bench:
    """What is in `kept` is made once. With `small`, every corpus is a few rows, hardly trained."""

    corpora: Path
    kept: Path
    scratch: Path
    small: bool

    @property
    def options(self) -> tuple[str, ...]:
        return ("--params", SMALL) * self.small

    def warm_up(self, checkout: Path = CHECKOUT) -> None:
        if not self.small:
            warm_up(self.kept, checkout)

    def release(self) -> Path:
        if not (folder := self.kept / RELEASE).is_dir():
            command = ["git", "archive", "--format=zip", "-o", self.scratch / "r.zip", RELEASE]
            if subprocess.run(command, cwd=CHECKOUT).returncode:
                raise SystemExit(f"The release is commit {RELEASE}. Use a clone with its history.")
            with zipfile.ZipFile(self.scratch / "r.zip") as archive:
                archive.extractall(partial := folder.with_suffix(".partial"))
            partial.rename(folder)
        return folder

    def banking77(self) -> tuple[str, str]:
        """Return copies of the training and test files, which a run may change."""
        for name in ("train.csv", "test.csv"):
            rows = pd.read_csv(self.corpora / "banking77" / name)
            if self.small:
                rows = rows[rows["category"].str.startswith("card_")].sample(SMALL_ROWS)
            rows.to_csv(self.scratch / name, index=False)
        return str(self.scratch / "train.csv"), str(self.scratch / "test.csv")

    def built_in(self, name: str) -> str:
        return self.banking77()[0] if self.small else name

    def queries(self) -> Path:
        texts = pd.read_csv(self.banking77()[1])["text"].str.replace("\n", " ")
        chosen = texts.sample(frac=1, random_state=0)[:QUERIES]
        (file := self.scratch / "queries.txt").write_text("\n".join(chosen), "utf-8")
        return file

    def tweets_file(self) -> Path:
        tweets = read_tweets(self.corpora / "tweeteval-emoji")
        rows = tweets.sample(SMALL_ROWS * 5, random_state=0) if self.small else tweets
        rows.to_csv(file := self.scratch / "tweets.csv", index=False)
        return file

    def tweets_model(self) -> Path:
        return self._model("tweets", str(self.tweets_file()), "--split", "split")

    def served_model(self) -> Path:
        return self._model("banking77", self.banking77()[0])

    def _model(self, name: str, *arguments: str) -> Path:
        home = self.kept / (f"{name}-small" if self.small else name)
        if not (home / "model").is_dir():
            train(home, *arguments, "--model=linear", *self.options)
        return home / "model"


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


def warm_up(kept: Path, checkout: Path = CHECKOUT) -> None:
    """Download the spaCy models and compile the kernels, once for each state of the source."""
    changed = max(file.stat().st_mtime_ns for file in (checkout / "src").rglob("*.py"))
    if not (done := kept / f"warm-{checkout.name}-{changed}").exists():
        with tempfile.TemporaryDirectory() as home:
            train(Path(home), "pydocs", "--model=tensorgcn", "--params", BRIEF, checkout=checkout)
        kept.mkdir(parents=True, exist_ok=True)
        done.touch()


def cold(bench: Bench, name: str, model: str, *corpus: str) -> Generator[str, None, list[Run]]:
    """Train `model` with today's code and with the release. Return both runs."""
    both, title = [], f"{name}, {model}"
    sides = (
        (title, CHECKOUT, (f"--model={model}",)),
        (f"{title}, the release", bench.release(), AS_RELEASED[model]),
    )
    for who, checkout, own in sides:
        bench.warm_up(checkout)
        both.append(train(bench.scratch / who, *corpus, *own, *bench.options, checkout=checkout))
        yield _described(who, both[-1])
    ours, theirs = both
    yield f"Cold on {title}: {theirs.cost.seconds / ours.cost.seconds:.2f}x the release's speed"
    return both


def with_new_labels(
    bench: Bench, name: str, first: list[Run], known: str, test: str
) -> Iterator[str]:
    """Move some test rows to the end of the training file, and run the same command again."""
    rows = pd.read_csv(test)
    new = rows.sample(NEW_LABELS, random_state=0)
    new.to_csv(known, mode="a", header=False, index=False)
    rows.drop(new.index).to_csv(test, index=False)
    again = train(
        bench.scratch / f"{name}, linear", known, "--test", test, "--model=linear", *bench.options
    )
    yield _described(f"{name}, with {NEW_LABELS} of the test rows moved to training", again)
    own, released = (run.cost.seconds / again.cost.seconds for run in first)
    yield f"Again: {own:.1f}x the speed of its own cold run, and {released:.1f}x the release's"


def largest_corpus(bench: Bench) -> Iterator[str]:
    bench.warm_up()
    for model in AS_RELEASED:
        options = (f"--model={model}", *bench.options)
        run = train(bench.scratch / model, bench.built_in("20ng"), *options)
        yield _described(f"20ng, {model}", run)


def _described(name: str, run: Run) -> str:
    slowest = sorted(run.stages.items(), key=lambda item: -item[1])
    stages = ", ".join(f"{stage} {time:.0f}" for stage, time in slowest if time >= SLOW_SECONDS)
    return (
        f"{name}: {run.cost}, {run.cost.cpu_seconds:.0f} CPU s; accuracy "
        f"{run.metrics['accuracy']:.2%}\n  Seconds: {stages}"
    )
