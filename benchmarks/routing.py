"""The table of docs/routing.md: how often `--precision` holds, and how many rows it answers.

    python benchmarks/routing.py simulated
    python benchmarks/routing.py banking77:300 airline:300 banking77:all airline:all

`CORPUS:N` trains the few-label blend on 1,500 random rows, N of them labelled. `CORPUS:all` trains
the blend's head on 3,000 labelled rows, and refits it after calibration. The corpus's other rows
are the new ones. This calls the stages' own functions, and embeds each corpus only once.

Each rule gets the same held-out rows. MAPIE's rules are compared too, if it is installed.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from few_labels_data import SHARED, cached_embeddings, load_corpus
from scipy.stats import binom

from graphtext.blend.few_labels.cross_validation import cross_validate
from graphtext.blend.few_labels.train import build_document_graph
from graphtext.blend.few_labels.word_ridge import WordFeatures
from graphtext.blend.model import mix
from graphtext.blend.pipeline import count_words
from graphtext.blend.settings import BlendSettings
from graphtext.corpus.splits.folds import split_into_folds
from graphtext.corpus.splits.holdout import release_test_labels, split_corpus
from graphtext.corpus.table import TEST, Corpus
from graphtext.models.abstention import held_out_results
from graphtext.models.kernel_ridge import score_with_head, train_head
from graphtext.models.routing import choose_route, rows_needed
from graphtext.models.scores import calibrate, rows_to_score
from graphtext.models.tasks import task_from
from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.project import packaged_conf

SETTINGS, PARAMETERS = BlendSettings(), ConfigLoader(packaged_conf(), "base", {}).parameters
PRECISIONS = (0.9, 0.95)
SIMULATED_SETS = 1000
FEW_LABEL_ROWS, ALL_LABEL_ROWS = 1500, 3000

Results = tuple[np.ndarray, np.ndarray]  # each row's confidence, and its chance of being right
Trial = tuple[Results, dict[str, Results]]  # the held-out rows, and other rows by their kind


def promise(confidence: np.ndarray, right: np.ndarray, precision: float, by_folds: bool) -> float:
    route = choose_route(confidence, right, precision, by_folds)
    return route.threshold if route.promised else np.inf


def promise_or_best_effort(
    confidence: np.ndarray, right: np.ndarray, precision: float, by_folds: bool
) -> float:
    route = choose_route(confidence, right, precision, by_folds)
    return np.inf if route.refused else route.threshold


def lowest_passing(confidence: np.ndarray, right: np.ndarray, precision: float) -> float:
    """The lowest threshold whose 80% bound reaches the precision, which is not a valid test."""
    order, answered = np.argsort(-confidence), np.arange(1, len(right) + 1)
    passes = binom.sf(right[order].cumsum() - 1, answered, precision) <= 0.2
    return confidence[order][passes & (answered >= rows_needed(precision))].min(initial=np.inf)


def mapie(method: str) -> Callable[[np.ndarray, np.ndarray, float], float]:
    from mapie.risk_control import BinaryClassificationController

    def threshold(confidence: np.ndarray, right: np.ndarray, precision: float) -> float:
        controller = BinaryClassificationController(
            lambda rows: np.column_stack([1 - rows, rows]),
            "precision",
            precision,
            fwer_method=method,
        )
        best = controller.calibrate(confidence, right.astype(int)).best_predict_param
        return np.inf if best is None else best

    return threshold


def simulated_trials(rows: int) -> Iterator[Trial]:
    """Yield perfectly calibrated confidences, with a mean of 89%."""
    random = np.random.default_rng(0)
    new = random.beta(4, 0.5, 100_000)
    for confidence in random.beta(4, 0.5, (SIMULATED_SETS, rows)):
        yield (confidence, random.random(rows) < confidence), {"new": (new, new)}


def labelled_rows(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a corpus's rows outside its test set, and their embeddings."""
    if name == "airline":
        table = pd.read_csv(SHARED / "corpora/airline/texts.csv", keep_default_na=False)
        corpus = Corpus(name, table[["text"]].assign(label=table["sentiment"], split="", origin=""))
    else:
        corpus = load_corpus(name)
    is_kept = (corpus.rows["split"] != TEST).to_numpy()
    return corpus.rows[is_kept], cached_embeddings(corpus, "minilm")[is_kept]


def real_trial(rows: pd.DataFrame, x: np.ndarray, labelled: int | None, seed: int) -> Trial:
    order = np.random.default_rng(seed).permutation(len(rows))
    rows, x, position = rows.iloc[order].reset_index(drop=True), x[order], np.arange(len(rows))
    size = FEW_LABEL_ROWS if labelled else ALL_LABEL_ROWS
    kinds = {"new": position >= size}
    if labelled:
        given = rows.assign(label=rows["label"].where(position < labelled, ""))[:size]
        texts, labels, answers, _ = split_into_folds(Corpus("", given), PARAMETERS.split)
        graph = build_document_graph(x[:size], labels, SETTINGS.neighbours, texts)
        tokens, known = count_words(texts, labels, PARAMETERS.tokens), np.ones(labelled, bool)
        fit, scores = cross_validate(
            x[:size], graph, known, tokens, texts, labels, SETTINGS, None, 0, PARAMETERS.tokens
        )
        words, scorer = WordFeatures.of(tokens).rows(rows["text"].tolist()), fit.scorer
        by_words = words @ np.vstack([scorer.table, scorer.pair_table]) + scorer.bias
        values = mix(by_words, fit.head.scores(x), fit.encoder_weight)
        kinds["unlabelled"] = (position >= labelled) & (position < size)
    else:
        texts, labels, answers, _ = split_corpus(Corpus("", rows[:size]), PARAMETERS.split)
        head = train_head(x, labels, SETTINGS.landmarks, None)
        known = np.ones(sum(map(len, rows_to_score(labels))), bool)
        scores = score_with_head(head, x, known, labels, SETTINGS.landmarks, None)
        values = train_head(x, release_test_labels(answers), SETTINGS.landmarks, None).scores(x)
    validation = calibrate(scores, labels)
    calibration = validation["seeds"][0]
    task = task_from(calibration["task"], scores.classes)
    table = task.columns(task.probabilities(values, calibration["temperature"]), scores.classes)
    confidence = table["confidence"].to_numpy()
    right = task.matches(table.assign(label=rows["label"]))
    others = {kind: (confidence[chosen], right[chosen]) for kind, chosen in kinds.items()}
    return held_out_results(scores, validation, texts, answers), others


def report(name: str, trials: list[Trial], by_folds: bool = False) -> None:
    """Print how many trials each rule answers in, how many of those miss, and the mean coverage."""
    ours = {"promise": promise, "or best effort": promise_or_best_effort}
    rules = {name: partial(rule, by_folds=by_folds) for name, rule in ours.items()}
    rules["80%"] = partial(lowest_passing)
    if find_spec("mapie"):
        rules |= {f"MAPIE {name}": mapie(name) for name in ("bonferroni_holm", "fixed_sequence")}
    records = []
    for held_out, others in trials:
        for precision in PRECISIONS:
            for rule, choose in rules.items():
                threshold = choose(*held_out, precision)
                for kind, (confidence, right) in others.items():
                    answers = right[confidence >= threshold]
                    missed = answers.sum() < precision * len(answers)
                    share = 100 * len(answers) / len(right) / len(trials)
                    records.append((precision, kind, rule, threshold < np.inf, missed, share))
    columns = ["precision", "rows", "rule", "trials", "missed", "answered (%)"]
    table = pd.DataFrame(records, columns=columns).groupby(columns[:3]).sum()
    print(f"{name}, {len(trials)} trials\n{table.round(1).to_string()}")
    for kind in trials[0][1]:
        confidence, right = np.concatenate([others[kind] for _, others in trials], axis=1)
        print(f"{kind}: {right.mean():.1%} right, at a mean confidence of {confidence.mean():.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="CORPUS:LABELS")
    parser.add_argument("--splits", type=int, default=20)
    arguments = parser.parse_args()
    for run in arguments.runs:
        if run == "simulated":
            for rows in (300, 2000):
                report(f"{rows} simulated rows", list(simulated_trials(rows)))
            continue
        name, labels = run.split(":")
        corpus, labelled = labelled_rows(name), None if labels == "all" else int(labels)
        trials = [real_trial(*corpus, labelled, seed) for seed in range(arguments.splits)]
        report(run, trials, by_folds=bool(labelled))


if __name__ == "__main__":
    main()
