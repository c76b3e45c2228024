"""Configuration that an earlier release stored, upgraded as it loads.

`graphtext init` copies the catalog and the parameters into a project, and each run records its
parameters. Those copies name classes that have since moved, and settings that no longer exist.
"""

from collections.abc import Mapping
from typing import Any

MOVED = {  # each name, with its module today and the modules that it had before
    "ConlluParser": ("text.parsers.conllu_parser", "text.conllu_parser"),
    "CoreNlpParser": ("text.parsers.corenlp_parser", "text.corenlp_parser"),
    "DocumentGraph": ("models.neighbours", "graphs.neighbours"),
    "DocumentGraphs": ("contexting.graph", "graphs.documents"),
    "Features": ("contexting.features", "models.contexting.results"),
    "FewLabelFit": ("blend.few_labels.cross_validation", "models.blend.cross_validation"),
    "GraphTensor": ("tensorgcn.graphs.tensor", "graphs.tensor"),
    "KernelHead": ("models.kernel_ridge", "models.blend.head", "models.blending"),
    "SpacyParser": ("text.parsers.spacy_parser", "text.spacy_parser"),
    "StanzaParser": ("text.parsers.stanza_parser", "text.stanza_parser"),
    "SubwordReader": ("text.encoders.subwords", "text.subwords"),
    "Subwords": ("text.encoders.subwords", "text.subwords"),
    "TrainedLstm": ("tensorgcn.graphs.trained_lstm", "models.results"),
    "Tuning": ("tensorgcn.tuning", "models.tensorgcn.tuning", "models.tuning"),
    "Weights": ("text.encoders.weights", "models.contexting.results"),
    "WordGraph": ("tensorgcn.graphs.word_graph", "graphs.word_graph"),
    "mine_semantic_graph": ("tensorgcn.graphs.nodes", "pipelines.semantic.nodes"),
    "sequential_graph": ("tensorgcn.graphs.sequential", "graphs.sequential"),
    "syntactic_graph": ("tensorgcn.graphs.syntactic", "graphs.syntactic"),
}
NEW_PATHS = {
    f"graphtext.{old}.{name}": f"graphtext.{new}.{name}"
    for name, (new, *olds) in MOVED.items()
    for old in olds
}
BUDGETS = ("parsing.budget", "lstm.budget", "semantic.budget")
FIXED = {  # settings that are now constants, with their values
    "blend.ridge": 0.5,
    "lstm.batch_size": 32,
    "lstm.dropout": 0.3,
    "lstm.learning_rate": 0.003,
    "lstm.longest": 128,
    "lstm.patience": 2,
    "lstm.seed": 0,
    "model.slope": 0.2,
    "parsing.retries": 2,
    "tensor.pivoted": None,
    "training.penalties": [256, 64, 16, 8, 4, 2, 1],
}
# These values are dropped, as graphtext itself wrote them. Any other value is the user's choice,
# so it is checked like the rest of their settings.
OLD_DEFAULTS: dict[str, tuple[Any, ...]] = {
    **{name: (value,) for name, value in FIXED.items()},
    **dict.fromkeys(BUDGETS, (None, 25000)),
    **dict.fromkeys(("model.shortcut", "training.optimizer", "tuning.trials"), (None,)),
}


def upgrade_config(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return a catalog or parameters with today's import paths, and without the old defaults."""
    upgraded: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            upgraded[key] = upgrade_config(value, f"{prefix}{key}.")
        elif value not in OLD_DEFAULTS.get(f"{prefix}{key}", ()):
            upgraded[key] = NEW_PATHS.get(value, value) if isinstance(value, str) else value
    return upgraded


def upgrade_run(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return a finished run's parameters, without the settings that no longer exist."""
    upgraded = upgrade_config(parameters)
    for group, _, key in (name.partition(".") for name in (*BUDGETS, *FIXED)):
        upgraded.get(group, {}).pop(key, None)
    if upgraded.get("training", {}).get("optimizer") == "conjugate_gradient":
        del upgraded["training"]["optimizer"]
    return upgraded


def explain_removed(name: str, value: Any) -> str | None:
    """Return the error message for a setting that an earlier release had, or None for any other."""
    if name in BUDGETS or (name, value) == ("training.optimizer", "conjugate_gradient"):
        return (
            f"{name}={value} is no longer a setting: TensorGCN trains its network on every "
            "document. Remove it. For a fast model, use --model linear or --pipelines=linear."
        )
    if name in FIXED:
        now = "follows the labels" if FIXED[name] is None else f"is always {FIXED[name]}"
        return f"{name} is no longer a setting: it {now}. Remove it."
    return None
