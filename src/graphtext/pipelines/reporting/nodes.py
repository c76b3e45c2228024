from typing import Any

import pandas as pd

from graphtext.classifier.model import Classifier
from graphtext.corpus.table import TEST, UNLABELLED
from graphtext.graphs.tensor import GraphTensor
from graphtext.graphs.word_graph import WordGraph
from graphtext.models.results import Fits
from graphtext.text.vocabulary import Tokens

PICTURED_WORDS, PICTURED_NEIGHBOURS = 2, 8


def package_model(
    fits: Fits,
    tokens: Tokens,
    labels: pd.DataFrame,
    corpus: dict[str, Any],
    recipe: str,
    graphs: tuple[str, ...],
    metrics: dict[str, Any] | None = None,
) -> Classifier:
    """Keep the first seed, with the facts for its card."""
    first = fits.seeds[0]
    about = {
        "corpus": corpus["name"],
        "labelled": int((labels["label"] != "").sum()),
        "recipe": recipe,
        "graphs": list(graphs),
        "seed": first.seed,
    }
    if metrics is not None:
        about["scores"] = {
            **{name: metrics["seeds"][0][name] for name in ("accuracy", "macro_f1")},
            **{name: metrics[name] for name in ("setting", "refit_on_all")},
            "baseline": metrics["baseline"]["accuracy"],
        }
    return Classifier(
        labels=fits.classes,
        words=tokens.words,
        cleaning=tokens.cleaning,
        scorer=first.scorer,
        temperature=first.choices.temperature,
        text_columns=tuple(corpus["text_columns"]),
        label_column=corpus["label_column"],
        about=about,
    )


def list_predictions(
    model: Classifier, scored: pd.DataFrame, texts: pd.DataFrame, answers: pd.DataFrame
) -> pd.DataFrame:
    """Return the test rows as the first seed labelled them, and the unlabelled rows."""
    rows = answers.join(texts)[["origin", "split", "text", "label"]]
    open_rows = rows[rows["split"] == UNLABELLED]
    labelled_now = model.predict_table(open_rows["text"]).set_axis(open_rows.index)
    test_rows = rows[rows["split"] == TEST]
    notes = model.predict_table(test_rows["text"]).set_axis(test_rows.index)["prediction_note"]
    tested = _first_seed(scored).set_index("row").drop(columns="seed").join(notes)
    predicted = pd.concat([tested, labelled_now] if len(labelled_now) else [tested])
    return rows.join(predicted, how="inner").sort_index().reset_index(drop=True)


def draw_plots(metrics: dict[str, Any], fits: Fits) -> list[bytes]:
    from graphtext.reports import plots

    first = fits.seeds[0]
    figures = (
        plots.confusion_figure(metrics["confusion_matrix"]),
        plots.learning_figure(first.history, first.choices.epochs),
        plots.calibration_figure(metrics["calibration"]),
    )
    return [plots.render(figure, "png") for figure in figures]


def write_report(
    metrics: dict[str, Any],
    predictions: pd.DataFrame,
    model: Classifier,
    fits: Fits,
    tensor: GraphTensor,
    tokens: Tokens,
) -> str:
    from graphtext.reports import plots
    from graphtext.reports.page import report_page

    top_words = model.top_words()
    classes = metrics["per_class"]
    largest = sorted(classes, key=lambda label: -classes[label]["support"])
    known = {word: position for position, word in enumerate(tokens.words)}
    leading = (next((w for w in top_words.get(c, ()) if w in known), None) for c in largest)
    graphs = {name: WordGraph(tokens.words, weights) for name, weights in tensor.graphs.items()}
    pictures = [
        plots.neighbours_figure(
            word, {n: g.neighbours(known[word], PICTURED_NEIGHBOURS) for n, g in graphs.items()}
        )
        for word in list(dict.fromkeys(filter(None, leading)))[:PICTURED_WORDS]
    ]
    first = fits.seeds[0]
    learning = plots.learning_figure(first.history, first.choices.epochs)
    scored = predictions[predictions["label"] != ""]
    return report_page(metrics, scored, top_words, learning, pictures)


def _first_seed(predictions: pd.DataFrame) -> pd.DataFrame:
    return predictions[predictions["seed"] == predictions["seed"].min()]
