"""An encoder's pooling, layers, prompt and length, read from its sentence-transformers files."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# Older files choose the modes with flags, `pooling_mode_FLAG`. Their results join in this order.
FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
# The Transformer module's settings are in the first of these files that exists.
TRANSFORMER_FILES = [
    f"sentence_{name}_config.json"
    for name in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
]
# The e5 models need a prompt, but state it only on their model cards.
E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")
E5_PROMPT = "query: "


@dataclass(frozen=True)
class Pooling:
    """How tokens' features become one embedding.

    Each of `modes` gives a vector, and these are concatenated. The first `skipped` tokens, which
    are a prompt's, are not pooled. The last token always is.
    """

    modes: tuple[str, ...] = ("mean",)
    skipped: int = 0

    def __post_init__(self) -> None:
        if not self.modes or not set(self.modes) <= set(FLAGS.values()):
            raise ValueError(f"graphtext has no pooling called {'+'.join(self.modes)}")


MEAN = Pooling()


@dataclass(frozen=True)
class Module:
    """One entry of `modules.json`."""

    kind: str  # a sentence-transformers class, such as `Dense`, or another's whole import path
    folder: str
    config: dict[str, Any]


@dataclass(frozen=True)
class SentenceSettings:
    """How an encoder's authors mean it to be used. A plain transformer gets the defaults."""

    modes: tuple[str, ...] = MEAN.modes
    pools_prompt: bool = True  # whether the prompt's tokens are pooled too
    prompt: str = ""
    max_length: int | None = None
    lowercase: bool = False
    modules: tuple[Module, ...] = ()
    width: int | None = None  # if set, an embedding is cut to this many numbers


def read_sentence_settings(name: str, read: Callable[[str], Any]) -> SentenceSettings:
    """Read the settings of the encoder called `name`.

    `read` returns the content of one of the encoder's JSON files, or None if it has no such file.
    """
    undeclared = E5_PROMPT if E5.fullmatch(name) else ""
    modules = tuple(_read_module(entry, read) for entry in read("modules.json") or ())
    if not modules:
        return SentenceSettings(prompt=undeclared)
    pooling = next((module.config for module in modules if module.kind == "Pooling"), {})
    flagged = [mode for flag, mode in FLAGS.items() if pooling.get(f"pooling_mode_{flag}")]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    files = map(read, TRANSFORMER_FILES)
    tokenizer: dict[str, Any] = next((found for found in files if found is not None), {})
    model = read("config_sentence_transformers.json") or {}
    prompts = {task.lower(): prompt for task, prompt in (model.get("prompts") or {}).items()}
    default = prompts.get(str(model.get("default_prompt_name")).lower())
    return SentenceSettings(
        modes=Pooling((modes,) if isinstance(modes, str) else tuple(modes)).modes,
        pools_prompt=pooling.get("include_prompt", True),
        prompt=prompts.get("classification") or default or undeclared,
        max_length=tokenizer.get("max_seq_length"),
        lowercase=bool(tokenizer.get("do_lower_case")),
        modules=modules,
        width=model.get("truncate_dim"),
    )


def _read_module(entry: dict[str, str], read: Callable[[str], Any]) -> Module:
    path, folder = entry["type"], entry["path"]
    kind = path.rpartition(".")[2] if path.startswith("sentence_transformers.") else path
    config = read(file := f"{folder}/config.json") if kind in ("Pooling", "Dense") else {}
    if config is None:
        raise ValueError(f"modules.json lists a {kind} module, but {file} is missing")
    return Module(kind, folder, config)
