"""What it costs to leave out the words that may be one text's secret.

    python benchmarks/rare_words.py linear banking77:5-alone banking77:5 banking77:all r8:all
    python benchmarks/rare_words.py auto banking77:5 [--samples 3]

Each model trains with the default vocabulary, and with `tokens.min_count=1`, which keeps every
word. `5` is five labels a class with the other rows unlabelled, and `5-alone` is without those
rows. `auto` uses MiniLM. R8 is read as a user's file, not with the papers' cleaning.
"""

import argparse
from dataclasses import replace

import numpy as np
from few_labels import predict_with_blend, predict_with_few_labels
from few_labels_data import CACHE, cached_embeddings, load_corpus

from graphtext.corpus.splits.split import SplitSettings, assign_splits
from graphtext.corpus.table import TEST, UNUSED, Corpus
from graphtext.models.scores import rows_to_score
from graphtext.platform.session.train import run_pipeline


def predict_with_linear(corpus: Corpus, given: dict) -> np.ndarray:
    file = CACHE / f"{corpus.name}.csv"
    corpus.rows[["text", "label", "split"]].to_csv(file, index=False)
    made = run_pipeline("linear", {"corpus": str(file), **given}, to_outputs=["scores"]).outputs
    scores = made["scores"].load().at(rows_to_score(made["training_labels"].load())[1])
    return np.array(scores.classes)[scores.values[0].argmax(1)]


def accuracy(model: str, corpus: Corpus, labels: str, seed: int, tokens: dict) -> float:
    split = {"few_shot": None if labels == "all" else 5, "seed": seed, "score_copies": True}
    given, kept = {"split": split, "tokens": tokens}, np.ones(len(corpus.rows), bool)
    if labels == "5-alone":
        kept = assign_splits(corpus, SplitSettings(seed, 0.2, 0.1, 5)) != UNUSED
    used = replace(corpus, rows=corpus.rows[kept].reset_index(drop=True))
    if model == "linear":
        predicted = predict_with_linear(used, given)
    elif labels == "all":
        x = cached_embeddings(corpus, "minilm")
        predicted = predict_with_blend(used, x, given)["word graphs"]
    else:
        x = cached_embeddings(corpus, "minilm")[kept]
        predicted = predict_with_few_labels(used, x, "minilm", 5, given)["document graph"]
    return 100 * (predicted == used.rows["label"][used.rows["split"] == TEST]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=("linear", "auto"))
    parser.add_argument("runs", nargs="+", metavar="CORPUS:LABELS")
    parser.add_argument("--samples", type=int, default=3)
    arguments = parser.parse_args()

    CACHE.mkdir(parents=True, exist_ok=True)
    for run in arguments.runs:
        name, labels = run.split(":")
        corpus, seeds = load_corpus(name), range(1 if labels == "all" else arguments.samples)
        every_word, default = (
            np.array([accuracy(arguments.model, corpus, labels, seed, tokens) for seed in seeds])
            for tokens in ({"min_count": 1}, {"min_count": None})
        )
        costs = ", ".join(f"{cost:.2f}" for cost in every_word - default)
        print(
            f"{arguments.model}, {run}: {every_word.mean():.2f} with every word, "
            f"{default.mean():.2f} by default (costs: {costs})",
            flush=True,
        )


if __name__ == "__main__":
    main()
