"""The table of docs/labelling.md: the score that `train` claims after each round of `suggest`.

    python benchmarks/fair_score.py airline banking77 [--loops 30] [--round 100] [--seed 0]

Each loop takes 3,000 random rows with their labels hidden, and labels three rounds of suggestions.
The truth is the saved model's accuracy on the corpus's other rows. `airline` is classed by its
`reason`. This calls the stages' own functions, and embeds each corpus only once.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from few_labels_data import SHARED
from joblib import Parallel, delayed
from routing import PARAMETERS, SETTINGS, labelled_rows

from graphtext.blend.few_labels.cross_validation import cross_validate
from graphtext.blend.few_labels.report import summarise_folds
from graphtext.blend.few_labels.train import build_document_graph
from graphtext.blend.few_labels.word_ridge import WordFeatures
from graphtext.blend.model import mix
from graphtext.blend.pipeline import count_words
from graphtext.corpus.splits.folds import split_into_folds
from graphtext.corpus.table import CHOSEN_BY, Corpus
from graphtext.labelling.suggestions import suggest_rows

PILE_ROWS, TRUTH_ROWS, ROUNDS = 3000, 5000, 3


def corpus_rows(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    rows, x = labelled_rows(name)
    if name == "airline":
        rows = rows.assign(label=pd.read_csv(SHARED / "corpora/airline/texts.csv")["reason"])
    kept = rows["label"].notna().to_numpy()
    return rows[kept], x[kept]


def loop(rows: pd.DataFrame, x: np.ndarray, size: int, seed: int) -> Iterator[dict[str, float]]:
    order = np.random.default_rng(seed).permutation(len(rows))[: PILE_ROWS + TRUTH_ROWS]
    rows, x = rows.iloc[order].reset_index(drop=True), x[order]
    pile, seen = rows[:PILE_ROWS].assign(label="", **{CHOSEN_BY: ""}), x[:PILE_ROWS]
    for number in range(1, ROUNDS + 1):
        chosen = suggest_rows(Corpus("", pile), seen, size, seed)[CHOSEN_BY]
        pile.loc[chosen.index, ["label", CHOSEN_BY]] = rows.assign(**{CHOSEN_BY: chosen})
        texts, labels, *_ = split_into_folds(Corpus("", pile), PARAMETERS.split)
        graph = build_document_graph(seen, labels, SETTINGS.neighbours, texts)
        tokens = count_words(texts, labels, PARAMETERS.tokens)
        known = np.ones((labels["fold"] >= 0).sum(), bool)
        fit, scores = cross_validate(
            seen, graph, known, tokens, texts, labels, SETTINGS, None, 0, PARAMETERS.tokens
        )
        claim = summarise_folds(fit, scores, graph, labels).details["cross_validation"]

        words = WordFeatures.of(tokens).rows(rows["text"][PILE_ROWS:].tolist())
        by_words = words @ np.vstack([fit.scorer.table, fit.scorer.pair_table]) + fit.scorer.bias
        values = mix(by_words, fit.head.scores(x[PILE_ROWS:]), fit.encoder_weight)
        truth = (np.array(scores.classes)[values.argmax(1)] == rows["label"][PILE_ROWS:]).mean()
        low, high = claim["accuracy_interval"]
        yield {
            "round": number,
            "claim": claim["accuracy"],
            "truth": truth,
            "error": claim["accuracy"] - truth,
            "covered": low <= truth <= high,
        }


def all_rounds(rows: pd.DataFrame, x: np.ndarray, size: int, seed: int) -> pd.DataFrame:
    return pd.DataFrame(loop(rows, x, size, seed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--loops", type=int, default=30)
    parser.add_argument("--round", type=int, default=100, help="rows in each round")
    parser.add_argument("--seed", type=int, default=0, help="of the first loop")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.loops)
    for name in arguments.corpora:
        corpus = corpus_rows(name)
        loops = Parallel(-1)(delayed(all_rounds)(*corpus, arguments.round, seed) for seed in seeds)
        results = pd.concat(loops)
        rounds = results.groupby("round")
        table = rounds.mean().assign(standard_error=rounds["error"].sem())
        print(f"{name}\n{(100 * table).round(1)}", flush=True)
