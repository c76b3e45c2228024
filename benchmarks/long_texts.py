"""The table of long texts in docs/blend.md: the head's accuracy under each way of pooling.

    python benchmarks/long_texts.py [--encoder mpnet] [--seed 1]

Only training rows are used. Some are held out, and neither the pooling nor the head sees them.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from boilerplate import SENTENCES
from few_labels_data import ENCODERS, load_corpus

from graphtext.blend.embedding import freeze
from graphtext.blend.passages import PassagePooling, Passages, embed_passages, needs_sentences
from graphtext.corpus.table import TEST
from graphtext.models.kernel_ridge import fit_head
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.runtime import Session

TRAINED, HELD_OUT = 600, 300
BOILERPLATE_SENTENCES = 18  # about 300 tokens


def cases(seed: int) -> Iterator[tuple[str, list[str], np.ndarray]]:
    """Yield each case's name, texts and labels. The held-out rows come last."""
    rng = np.random.default_rng(seed)

    def sample(name: str) -> tuple[list[str], np.ndarray]:
        rows = load_corpus(name).rows
        rows = rows[rows["split"] != TEST].sample(TRAINED + HELD_OUT, random_state=seed)
        return rows["text"].tolist(), pd.factorize(rows["label"])[0]

    def boilerplate() -> str:
        return " ".join(rng.choice(SENTENCES, BOILERPLATE_SENTENCES, replace=False))

    texts, y = sample("banking77")
    last = [f"{boilerplate()} {text}" for text in texts]
    first = [f"{text} {boilerplate()}" for text in texts[TRAINED:]]
    yield "banking77", texts, y
    yield "new requests after boilerplate", texts[:TRAINED] + last[TRAINED:], y
    yield "new requests before boilerplate", texts[:TRAINED] + first, y
    yield "all requests after boilerplate", last, y
    for name in ("20ng", "ohsumed"):
        yield name, *sample(name)


def mean(text: Passages) -> np.ndarray:
    total = text.lengths @ text.embeddings
    return np.asarray(total / np.linalg.norm(total), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", choices=ENCODERS, default="minilm")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    reader, weights, graph = freeze(PretrainedEncoder(ENCODERS[arguments.encoder]), 256, "int8")
    embed = Session(graph, weights.encoder).embed
    readers = replace(reader, max_tokens=None), replace(reader, passage_tokens=None), reader

    for name, texts, y in cases(arguments.seed):
        starts, windows, passages = (embed_passages(embed, each.read(texts)) for each in readers)
        pooling = PassagePooling.fit(passages[:TRAINED], passages[0].embeddings.shape[1])
        poolings = {
            "first window": map(mean, starts),
            "mean of windows": map(mean, windows),
            "weighted passages": map(pooling.pool, passages),
        }
        results = [f"by {'sentences' if needs_sentences(texts[:TRAINED]) else 'windows'}"]
        for method, rows in poolings.items():
            x = np.stack(list(rows))
            head = fit_head(x[:TRAINED], y[:TRAINED], y.max() + 1, TRAINED, False)
            accuracy = (head.scores(x[TRAINED:]).argmax(1) == y[TRAINED:]).mean()
            results.append(f"{method} {100 * accuracy:.1f}")
        print(f"{name}: {', '.join(results)}", flush=True)


if __name__ == "__main__":
    main()
