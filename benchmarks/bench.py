"""Time graphtext beside its baselines, and check that their results agree."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import runs

SHARED = Path(__file__).resolve().parents[2] / "shared"
PARTS = ("cold", "documents", "length", "20ng", "pmi", "propagation", "predict")
OF_TWEETS = {"documents", "length", "predict"}


def results(parts: set[str], work: Path, folder: Path, params: str = "") -> Iterator[str]:
    """Whole runs come first, while this process is small: a child's peak starts from its size."""
    if parts & OF_TWEETS and not folder.is_dir():
        yield f"Skipped {sorted(parts & OF_TWEETS)}: TweetEval's emoji files are not in {folder}"
        parts -= OF_TWEETS
    if parts & OF_TWEETS:
        tweets = runs.read_tweets(folder)
    if parts - {"pmi", "propagation"}:
        runs.warm_up(work)
    if "cold" in parts:
        yield from runs.cold_and_again(work)
    if parts & {"documents", "predict"}:
        yield from runs.more_documents(work, tweets, params)
    if "length" in parts:
        yield from runs.longer_documents(work, tweets, params)
    if "20ng" in parts:
        yield from runs.largest_corpus(work)

    import calls

    if "predict" in parts:
        yield from calls.predict(work / "100000-tweets" / "model", tweets)
    if "pmi" in parts:
        yield from calls.pmi(calls.r8_tokens(work))
    if "propagation" in parts:
        yield from calls.propagation(calls.r8_tokens(work))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--tweets", type=Path, default=SHARED / "corpora" / "tweeteval-emoji")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the runs")
    parser.add_argument("--params", default="", help="for the runs on tweets: tuning.trials=0")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}; choose from {', '.join(PARTS)}")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists, so its runs might not be cold; name a new folder")
    if (SHARED / "benchmarks").is_dir():
        os.environ.setdefault("GRAPHTEXT_MIRROR", str(SHARED / "benchmarks"))
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).resolve()
        for line in results(set(options.parts or PARTS), work, options.tweets, options.params):
            print(line, flush=True)


if __name__ == "__main__":
    main()
