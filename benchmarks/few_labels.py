"""The tables of docs/few-labels.md: accuracy from a few labels a class, over three samples.

    python benchmarks/few_labels.py banking77:5 clinc150:10 mr:20 [--encoder mpnet]
    python benchmarks/few_labels.py r8:20 --word-graphs graphs=sequential,tuning.trials=0

The rest of the training set is unlabelled, and test texts are in no graph. A size of 0 learns from
the class names alone. This calls the stages' own functions, and embeds each corpus only once.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from few_labels_data import CACHE, ENCODERS, cached_embeddings, embed, load_corpus
from sklearn.linear_model import LogisticRegression

from graphtext.blend.few_labels.cross_validation import encoder_weight
from graphtext.blend.few_labels.train import SelfTrainer, build_document_graph
from graphtext.blend.few_labels.word_ridge import WordFeatures
from graphtext.blend.model import blend_scores, mix
from graphtext.blend.pipeline import count_words
from graphtext.blend.settings import BlendSettings
from graphtext.core.nested import merge
from graphtext.corpus.table import TEST, TRAIN, Corpus, ReadOptions
from graphtext.models.kernel_ridge import score_with_head, train_head
from graphtext.models.scores import rows_to_score
from graphtext.models.targets import targets_of
from graphtext.pipelines.split import fold
from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.platform.project import packaged_conf
from graphtext.platform.session.train import run_pipeline

SETTINGS, SAMPLES = BlendSettings(), 3


def sample_parameters(corpus: Corpus, size: int, seed: int) -> dict:
    language = "zh" if corpus.name == "thucnews" else "en"
    return {"language": language, "split": {"few_shot": size or None, "seed": seed}}


def predict_with_few_labels(
    corpus: Corpus, x: np.ndarray, encoder: str, size: int, sample: dict
) -> dict:
    """Return each method's labels for the test rows."""
    parameters = ConfigLoader(packaged_conf(), "base", sample).parameters
    if not size:
        rows = corpus.rows.assign(
            label=corpus.rows["label"].where(corpus.rows["split"] == TEST, "")
        )
        corpus = replace(corpus, rows=rows, descriptions=dict.fromkeys(corpus.rows["label"], ""))
    texts, labels, *_ = fold(corpus, parameters.split, parameters.language, ReadOptions(), None)
    x = np.vstack([x, embed(texts[len(x) :], encoder)]) if len(texts) > len(x) else x
    train, test = (np.flatnonzero(labels["split"] == name) for name in (TRAIN, TEST))
    features = WordFeatures.of(count_words(texts, labels, parameters.tokens))
    words, classes = features.rows(texts["text"].tolist()), np.array(targets_of(labels).classes)
    predicted = {}
    if size:
        regression = LogisticRegression(C=100, max_iter=1000).fit(x[train], labels["label"][train])
        predicted["logistic regression"] = regression.predict(x[test])
    for name, neighbours in (("no graph", 0), ("document graph", SETTINGS.neighbours)):
        graph = build_document_graph(x, labels, neighbours, texts)
        learner = SelfTrainer(x, graph, labels, SETTINGS, False, words)
        learned = learner.fit(weights := learner.choose())
        scores = words[test] @ learned.table + learned.bias, learned.head.scores(x[test])
        predicted[name] = classes[mix(*scores, encoder_weight(weights, SETTINGS)).argmax(1)]
    return predicted


def predict_with_blend(corpus: Corpus, x: np.ndarray, given: dict) -> dict:
    """Return the usual blend's labels for the test rows. It validates on a tenth of the labels."""
    file = CACHE / f"{corpus.name}.csv"
    corpus.rows[["text", "label", "split"]].to_csv(file, index=False)
    made = run_pipeline("linear", {"corpus": str(file), **given}, to_outputs=["scores"]).outputs
    scores, fits, labels = (made[name].load() for name in ("scores", "fits", "training_labels"))
    head = train_head(x, labels, SETTINGS.landmarks, None)
    by_head = score_with_head(head, x, scores.known, labels, SETTINGS.landmarks, None)
    mixed = blend_scores(scores, by_head, fits, labels, SETTINGS)[0].at(rows_to_score(labels)[1])
    return {"word graphs": np.array(mixed.classes)[mixed.values[0].argmax(1)]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="CORPUS:SIZE")
    parser.add_argument("--encoder", choices=ENCODERS, default="minilm")
    parser.add_argument("--word-graphs", metavar="PARAMS", help="Measure the usual blend instead.")
    arguments = parser.parse_args()

    for run in arguments.runs:
        name, size = run.split(":")[0], int(run.split(":")[1])
        corpus = load_corpus(name)
        x, start, results = cached_embeddings(corpus, arguments.encoder), time.process_time(), []
        truth = corpus.rows["label"][corpus.rows["split"] == TEST].to_numpy()
        for seed in range(SAMPLES if size else 1):
            sample = sample_parameters(corpus, size, seed)
            if arguments.word_graphs is None:
                predicted = predict_with_few_labels(corpus, x, arguments.encoder, size, sample)
            else:
                predicted = predict_with_blend(
                    corpus, x, merge(parse_params(arguments.word_graphs), sample)
                )
            results.append(
                {method: 100 * (own == truth).mean() for method, own in predicted.items()}
            )
        for method, values in pd.DataFrame(results).items():
            each = ", ".join(f"{value:.2f}" for value in values)
            print(f"{run} {arguments.encoder}, {method}: {values.mean():.2f} ({each})")
        print(f"{run}: {time.process_time() - start:.0f} CPU seconds", flush=True)


if __name__ == "__main__":
    main()
