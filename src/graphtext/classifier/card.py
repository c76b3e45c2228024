"""The model card, saved as the folder's README.md."""

import re

from graphtext.classifier.model import Classifier


def model_card(model: Classifier) -> str:
    about = model.about
    exact = model.scorer.table is not None
    facts = {
        "Trained on": f"{about['labelled']:,} labelled documents of {_code(about['corpus'])}",
        "Recipe": _code(about["recipe"]),
        "Graphs": ", ".join(about["graphs"]),
        "Vocabulary": f"{len(model.words):,} words, with `{model.cleaning}` cleaning",
        "New documents": "scored exactly, by one table of words and classes"
        if exact
        else "attached to the trained words, which approximates the network",
    }
    if scores := about.get("scores"):
        facts["Held-out score"] = (
            f"accuracy {scores['accuracy']:.2%} and macro F1 {scores['macro_f1']:.2%} "
            f"({scores['setting']}); TF-IDF with a linear SVM: {scores['baseline']:.2%}"
        )
        if scores["refit_on_all"]:
            facts["Refit"] = "after that score was taken, on every labelled row"
    lines = [
        "# A TensorGCN text classifier",
        "",
        *(f"- **{name}:** {fact}" for name, fact in facts.items()),
        "",
        "## Use",
        "",
        "```sh",
        "graphtext predict THIS_FOLDER new.csv -o labelled.csv",
        "```",
        "",
        "```python",
        "import graphtext",
        "",
        'graphtext.load("THIS_FOLDER").predict(["a new text"])',
        "```",
        "",
        "## Limits",
        "",
        "The model weighs the words it was trained on, and ignores other words and word order.",
        "Its confidence is calibrated for text like its training data. It gives one of its labels",
        "even to a text that fits none.",
        "",
        "`vocabulary.json` holds words of the training data, names included. `report.html` and",
        "`predictions.csv`, where present, quote whole texts; the model works without them.",
        "",
        "## Labels",
        "",
        *(f"- {_code(label)}" for label in model.labels),
    ]
    return "\n".join(lines) + "\n"


def _code(text: str) -> str:
    """Quote users' text so that Markdown shows it as it is."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}"
