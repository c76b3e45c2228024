"""One default `graphtext train` on a million short documents, with its time and memory.

No shared corpus is that large, so each document is spliced from two of TweetEval's 100,000 emoji
tweets that have the same label: the first half of one, and the second half of the other. Lengths,
words and labels are then those of real tweets, but the vocabulary is that of 100,000, and test
rows share halves with training rows. So the run measures cost, and its accuracy means nothing.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import train
from runs import read_tweets, warm_up

TWEETS = Path(__file__).resolve().parents[2] / "shared" / "corpora" / "tweeteval-emoji"
MOST_BYTES = 8e9
SHOWN_STAGES = 8


def spliced(tweets: pd.DataFrame, documents: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    words = [text.split() for text in tweets["text"]]
    first = random.integers(len(tweets), size=documents)
    second, labels = first.copy(), tweets["label"].to_numpy()[first]
    for label, rows in tweets.groupby("label").indices.items():
        second[labels == label] = random.choice(rows, np.count_nonzero(labels == label))
    texts = [
        " ".join(words[a][: len(words[a]) // 2] + words[b][len(words[b]) // 2 :])
        for a, b in zip(first, second, strict=True)
    ]
    return pd.DataFrame({"text": texts, "label": [f"emoji {label}" for label in labels]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--tweets", type=Path, default=TWEETS)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the run")
    options = parser.parse_args()
    if not options.tweets.is_dir():
        parser.error(f"TweetEval's emoji files are not in {options.tweets}; give --tweets")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists, so its run might not be cold; name a new folder")
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).resolve()
        warm_up(work)
        file = work / "spliced.csv"
        spliced(read_tweets(options.tweets), options.documents).to_csv(file, index=False)
        run = train(work / "run", str(file), "--model=linear")
    slowest = sorted(run.stages.items(), key=lambda stage: -stage[1])[:SHOWN_STAGES]
    print(f"{options.documents:,} documents, {run.metrics['graph']['words']:,} words")
    print(f"{run.cost}, {run.cost.cpu_seconds:.0f} CPU-seconds")
    print("Slowest stages, in seconds:", ", ".join(f"{name} {s:.0f}" for name, s in slowest))
    if run.cost.peak > MOST_BYTES:
        raise SystemExit(f"That is over {MOST_BYTES / 1e9:.0f} GB.")


if __name__ == "__main__":
    main()
