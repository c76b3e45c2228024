"""An encoder's pooling, prompt and length limit, read from its sentence-transformers files."""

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
SUPPORTED_LAYERS = ("Transformer", "Pooling", "Normalize")
# The e5 models need a prompt, but state it only on their model cards.
E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")
E5_PROMPT = "query: "


@dataclass(frozen=True)
class Pooling:
    """How tokens' features become one embedding.

    Each of `modes` gives a vector, and these are concatenated. The first `skipped` tokens, which
    are a prompt's, are not pooled.
    """

    modes: tuple[str, ...] = ("mean",)
    skipped: int = 0

    def __post_init__(self) -> None:
        if not self.modes or not set(self.modes) <= set(FLAGS.values()):
            raise ValueError(f"graphtext has no pooling called {'+'.join(self.modes)}")


MEAN = Pooling()


@dataclass(frozen=True)
class SentenceSettings:
    """How an encoder's authors mean it to be used."""

    modes: tuple[str, ...]
    pools_prompt: bool  # whether the prompt's tokens are pooled too
    prompt: str
    max_length: int | None
    lowercase: bool
    unsupported_layers: tuple[str, ...]  # layers that graphtext does not run, such as `Dense`


def read_sentence_settings(name: str, read: Callable[[str], Any]) -> SentenceSettings:
    """Read the settings of the encoder called `name`.

    `read` returns the content of one of the encoder's JSON files, or {} if it has no such file.
    """
    modules = {module["type"].rpartition(".")[2]: module["path"] for module in read("modules.json")}
    pooling = read(f"{modules['Pooling']}/config.json") if "Pooling" in modules else {}
    flagged = [mode for flag, mode in FLAGS.items() if pooling.get(f"pooling_mode_{flag}")]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    tokenizer, model = read("sentence_bert_config.json"), read("config_sentence_transformers.json")
    prompts = {task.lower(): prompt for task, prompt in (model.get("prompts") or {}).items()}
    default = prompts.get(str(model.get("default_prompt_name")).lower())
    undeclared = E5_PROMPT if E5.fullmatch(name) else ""
    return SentenceSettings(
        modes=Pooling((modes,) if isinstance(modes, str) else tuple(modes)).modes,
        pools_prompt=pooling.get("include_prompt", True),
        prompt=prompts.get("classification") or default or undeclared,
        max_length=tokenizer.get("max_seq_length"),
        lowercase=bool(tokenizer.get("do_lower_case")),
        unsupported_layers=tuple(kind for kind in modules if kind not in SUPPORTED_LAYERS),
    )
