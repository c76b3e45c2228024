"""How a sentence encoder was trained to be used, as sentence-transformers' files state it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

FLAGS = {  # the older way to name the modes, in the order in which their results are joined
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
FOLLOWED = ("Transformer", "Pooling", "Normalize")
# These state their prompt only on their model cards.
E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")
E5_PROMPT = "query: "


@dataclass(frozen=True)
class Pooling:
    """An embedding joins a vector for each of `modes`, made of all but a text's first `skipped`."""

    modes: tuple[str, ...] = ("mean",)
    skipped: int = 0

    def __post_init__(self) -> None:
        if not self.modes or not set(self.modes) <= set(FLAGS.values()):
            raise ValueError(f"graphtext has no pooling called {'+'.join(self.modes)}")


MEAN = Pooling()


@dataclass(frozen=True)
class SentenceSettings:
    """`left_out` names the encoder's layers that graphtext does not run, such as `Dense`."""

    modes: tuple[str, ...]
    pools_prompt: bool
    prompt: str
    longest: int | None
    lowercase: bool
    left_out: tuple[str, ...]


def read_sentence_settings(name: str, read: Callable[[str], Any]) -> SentenceSettings:
    """`read` returns the content of one of the encoder's JSON files, or {} if it has none."""
    modules = {module["type"].rpartition(".")[2]: module["path"] for module in read("modules.json")}
    pooling = read(f"{modules['Pooling']}/config.json") if "Pooling" in modules else {}
    flagged = [mode for flag, mode in FLAGS.items() if pooling.get(f"pooling_mode_{flag}")]
    modes = pooling.get("pooling_mode") or flagged or "mean"
    reading, model = read("sentence_bert_config.json"), read("config_sentence_transformers.json")
    prompts = {task.lower(): prompt for task, prompt in (model.get("prompts") or {}).items()}
    default = prompts.get(str(model.get("default_prompt_name")).lower())
    return SentenceSettings(
        modes=Pooling((modes,) if isinstance(modes, str) else tuple(modes)).modes,
        pools_prompt=pooling.get("include_prompt", True),
        prompt=prompts.get("classification") or default or E5_PROMPT * bool(E5.fullmatch(name)),
        longest=reading.get("max_seq_length"),
        lowercase=bool(reading.get("do_lower_case")),
        left_out=tuple(kind for kind in modules if kind not in FOLLOWED),
    )
