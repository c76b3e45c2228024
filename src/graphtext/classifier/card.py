"""The facts about a trained model, and the model card (README.md) that shows them."""

from __future__ import annotations

import re
from typing import Any, NotRequired, TypedDict

import numpy as np

from ..core.lazy import pd
from ..corpus.table import BY_FOLDS
from ..models.abstention import Abstention
from ..models.targets import targets_of
from ..relations.model import Relations
from .model import Classifier


class ModelFacts(TypedDict):
    """The fields that every `Classifier` has."""

    labels: list[str]
    temperature: float
    task_settings: dict[str, Any]
    abstention: Abstention | None
    text_checksums: np.ndarray | None
    text_columns: tuple[str, ...]
    label_column: str | None
    language: str
    about: dict[str, Any]
    relations: NotRequired[Relations]


def describe_model(
    labels: pd.DataFrame,
    validation: dict[str, Any],
    corpus: dict[str, Any],
    recipe: str,
    metrics: dict[str, Any] | None = None,
    abstention: Abstention | None = None,
    texts: pd.DataFrame | None = None,
    relations: Relations | None = None,
) -> ModelFacts:
    """Collect the common fields of the model that is saved, which is that of the first seed."""
    from ..corpus.splits.copies import training_checksums  # predicting needs no pandas

    first = validation["seeds"][0]
    targets = targets_of(labels)
    labelled = len(targets.train) + len(targets.validation)
    about = {"corpus": corpus["name"], "labelled": labelled, "seed": first["seed"]}
    if metrics is not None:
        names = list(targets.task.headline)
        about["scores"] = {
            **{name: metrics["seeds"][0][name] for name in names},
            **{name: metrics[name] for name in ("setting", "refit_on_all")},
            "baseline": metrics["baseline"][names[0]],
        }
        if metrics.get("split") == BY_FOLDS:
            about["scores"]["setting"] = BY_FOLDS
    checksums = None
    if texts is not None:
        checksums = training_checksums(texts.join(labels["label"]).iloc[targets.labelled])
    facts: ModelFacts = {
        "labels": targets.classes,
        "temperature": first["temperature"],
        "task_settings": first.get("task", {}),
        "abstention": abstention,
        "text_checksums": checksums,
        "text_columns": corpus["text_columns"],
        "label_column": corpus["label_column"],
        "language": corpus.get("language", "en"),
        "about": {"recipe": recipe, **about},
    }
    if relations:
        facts["relations"] = relations
    return facts


def model_card(model: Classifier) -> str:
    """Return the model card as Markdown."""
    about = model.about
    if not about:
        return f"# {model.title}: a text classifier, not yet calibrated\n"
    facts = {
        "Trained on": f"{about['labelled']:,} labelled documents of {quote(about['corpus'])}",
        "Language": quote(model.language),
        "Recipe": quote(about["recipe"]),
        **model.facts(),
        **(_relation_facts(model.relations) if model.relations else {}),
    }
    if scores := about.get("scores"):
        headline = (f"{title} {scores[name]:.2%}" for name, title in model.task.headline.items())
        facts["Held-out score"] = (
            f"{' and '.join(headline)} "
            f"({scores['setting']}); TF-IDF with a linear SVM: {scores['baseline']:.2%}"
        )
        if scores["refit_on_all"]:
            facts["Refit"] = "after that score was taken, on every labelled row"
    calibrated = "is calibrated for text like the training data"
    if not about["labelled"]:
        facts["Trained on"] = f"the classes' descriptions, and no label of {quote(about['corpus'])}"
        calibrated = "is not calibrated, as no row had a label"
    if model.abstention:
        facts |= _abstention_facts(model.abstention)
    lines = [
        f"# {model.title}: a text classifier",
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
        f"Confidence {calibrated}. {model.task.caveat}",
        "",
        "## What it holds of the data",
        "",
        *(f"- {line}" for line in contents(model)),
        "",
        "`report.html` and `predictions.csv`, where present, quote whole texts of the data, and",
        "`metrics.json` may. The model works without them.",
        "",
        "## Labels",
        "",
        *(f"- {quote(label)}" for label in model.labels),
    ]
    return "\n".join(lines) + "\n"


def contents(model: Classifier) -> list[str]:
    """Return all that the model's own files hold of its training data, as sentences."""
    held = [
        *model.holds(),
        "The names of the labels, of the corpus, and of its text and label columns.",
    ]
    if (relations := model.relations) and relations.links:
        held.append(
            f"The ids of {len(relations.ids):,} rows, with their labels, their links, and a "
            "checksum and scores of each one's text. A guess at a text can be checked."
        )
        if relations.tables.shape[2] > len(model.labels):
            held.append("A short embedding of each of those texts, which gives its gist.")
    if relations and relations.columns:
        names = ", ".join(f"{quote(c.name)} ({len(c.values):,})" for c in relations.columns)
        held.append(f"The values of the columns {names}, with what each says of the labels.")
    if abstention := model.abstention:
        held.append("The confidence of each held-out row, and whether it was right.")
        if abstention.scope and abstention.scope.spans:
            held.append("Mixtures of the texts' embeddings, to tell what is in scope.")
        elif abstention.scope:
            held.append("Checksums of words, to tell what is in scope.")
    if model.text_checksums is not None and len(model.text_checksums):
        held.append(
            "Checksums of the labelled texts, so that `evaluate` can recognise them. "
            "A wheel and MLflow's copy leave these out."
        )
    return held


def rare_words_fact(model: Classifier) -> str:
    """Say which words were left out. Models from before format version 5 left none out."""
    if model.about.get("rare_words", True):
        return (
            "They may include a password or a name that only one text has. To leave those out, "
            "train again with `tokens.min_count` unset."
        )
    return "Each comes from several texts, or is an everyday word. Names that recur are included."


def _relation_facts(relations: Relations) -> dict[str, str]:
    used = [graph.name for graph in relations.links], [graph.name for graph in relations.columns]
    unused = [name for name in relations.link_types if name not in used[0]]
    unused += [name for name in relations.column_names if name not in used[1]]
    links, columns, left_out = (", ".join(map(quote, names)) for names in (*used, unused))
    by_id = f", between values of {quote(relations.id_column or '')}. Give new ones with `--links`"
    facts = {
        "Links": links and links + by_id,
        "Columns": columns,
        "Left out, as they did not help": left_out,
        "A row without them": "gets the answer of its text alone" if links or columns else "",
    }
    return {name: fact for name, fact in facts.items() if fact}


def _abstention_facts(abstention: Abstention) -> dict[str, str]:
    facts = {"Routing": str(abstention.route(0.95))}
    if scope := abstention.scope:
        examples = f", and {scope.examples:,} examples of what is not" if scope.examples else ""
        facts["In scope"] = f"judged by the labelled texts{examples}"
    return facts


def quote(text: str) -> str:
    """Quote users' text so that Markdown shows it as it is."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    gap = " " if "`" in text else ""
    return f"{fence}{gap}{' '.join(text.split())}{gap}{fence}"
