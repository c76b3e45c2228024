"""Whole runs of `graphtext train`: cold and again, ten times larger, and on the largest corpus."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from measure import Run, train

SLOW_SECONDS = 2  # a stage that takes less is not listed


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


def warm_up(work: Path) -> None:
    """Download the spaCy models and compile the kernels, which happens once for an installation."""
    train(work / "warm-up", "pydocs", "--params", "training.epochs=2,lstm.epochs=1,tuning.trials=1")


def cold_and_again(work: Path) -> Iterator[str]:
    cold, again = (train(work / "r8", "r8", "--params", "tuning.trials=0") for _ in range(2))
    assert cold.metrics == again.metrics
    parsing = cold.stages["parse"]
    yield _described("R8, cold", cold)
    yield f"  All but parsing: {(cold.cost.seconds - parsing) / parsing:.2f}x the parsing"
    yield f"R8 again: {again.cost}; {again.cost.seconds / cold.cost.seconds:.1%} of the cold run"


def more_documents(work: Path, tweets: pd.DataFrame, params: str = "") -> Iterator[str]:
    yield from _tenfold(work, {"10000-tweets": tweets[::10], "100000-tweets": tweets}, params)


def longer_documents(work: Path, tweets: pd.DataFrame, params: str = "") -> Iterator[str]:
    """The same number of documents, each of 2 and then of 20 tweets that have one label."""
    group = tweets.groupby(["split", "label"]).cumcount() // 20
    joined = tweets.groupby(["split", "label", group.rename("group")])["text"]
    tables = {
        f"{count}-tweets-a-document": joined.agg(lambda texts, n=count: " ".join(texts[:n]))
        for count in (2, 20)
    }
    yield from _tenfold(work, {n: t.reset_index()[::2] for n, t in tables.items()}, params)


def largest_corpus(work: Path) -> Iterator[str]:
    """`paper` reuses the parses and the LSTM, and stops early: each epoch takes the same memory."""
    yield _described("20NG, tuned", train(work / "20ng", "20ng"))
    short = "recipe=paper,training.epochs=5,lstm.enough_steps=300"
    yield _described("20NG, paper for 5 epochs", train(work / "20ng", "20ng", "--params", short))


def _tenfold(work: Path, tables: dict[str, pd.DataFrame], params: str) -> Iterator[str]:
    runs = []
    for name, table in tables.items():
        table[["text", "label", "split"]].to_csv(file := work / f"{name}.csv", index=False)
        runs.append(train(work / name, str(file), "--split", "split", "--params", params))
        yield _described(name, runs[-1])
    small, large = runs
    yield (
        f"  Ten times as much: {large.cost.seconds / small.cost.seconds:.1f}x the time "
        f"({sum(large.stages.values()) / sum(small.stages.values()):.1f}x in stages), "
        f"{large.cost.peak / small.cost.peak:.1f}x the memory"
    )


def _described(name: str, run: Run) -> str:
    graph, slowest = run.metrics["graph"], sorted(run.stages.items(), key=lambda item: -item[1])
    edges = ", ".join(f"{count:,} {kind}" for kind, count in graph["edges"].items())
    stages = ", ".join(f"{stage} {time:.0f}" for stage, time in slowest if time >= SLOW_SECONDS)
    return (
        f"{name}: {run.cost}; accuracy {run.metrics['accuracy']:.2%}\n"
        f"  {graph['documents']:,} documents, {graph['words']:,} words, edges: {edges}\n"
        f"  Seconds: {stages}"
    )
