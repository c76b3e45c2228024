"""Write a CSV file of made-up short documents, for `make bench PARTS=million`.

    python benchmarks/million.py TWEETS_FOLDER DOCUMENTS FILE

Each document joins the first half of one of TweetEval's 100,000 emoji tweets to the second half of
another with the same label. Lengths, words and labels are then those of real tweets, but test rows
share halves with training rows. So a run on it measures cost, and its accuracy means nothing.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from runs import read_tweets


def splice(tweets: pd.DataFrame, documents: int) -> pd.DataFrame:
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


if __name__ == "__main__":
    folder, documents, file = sys.argv[1:]
    splice(read_tweets(Path(folder)), int(documents)).to_csv(file, index=False)
