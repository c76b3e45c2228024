"""Rasa's NLU data in YAML: the examples of each intent, without their entity markup."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from ...core.errors import GraphtextError
from .. import limits
from ..cells import Grid, Row, cell_text, quoted
from .base import InputFile

SUFFIXES = (".yml", ".yaml")
NLU_KEY = re.compile(r"^nlu\s*:\s*(#.*)?$", re.MULTILINE)
ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]*\}|\[\{[^\[\]]*\}\])")


def read(file: InputFile) -> Grid | None:
    name = file.path.name
    if file.suffix not in SUFFIXES and not NLU_KEY.search("\n".join(file.first_lines)):
        return None
    limits.check_size(name, file.path.stat().st_size, limits.MAX_YAML_BYTES)
    try:  # this loader makes only strings, lists and dicts, so the intent `no` stays a word
        content = yaml.load(file.text.read(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = quoted(" ".join(str(error).replace('in "<unicode string>", ', "at ").split()), 200)
        raise GraphtextError(f"{name} is not valid YAML: {cause}. Correct it.") from error
    blocks = content.get("nlu") if isinstance(content, dict) else None
    if not isinstance(blocks, list):
        return None

    def rows() -> Iterator[Row]:
        intents = (block for block in blocks if isinstance(block, dict) and "intent" in block)
        pairs = ((text, b["intent"]) for b in intents for text in _examples(b, name))
        size = 0
        for number, (text, intent) in enumerate(pairs, 1):
            size += len(text) + 1  # aliases can repeat a block without end
            limits.check_size(f"{name}, unpacked,", size, limits.MAX_YAML_BYTES)
            yield Row(number, [cell_text(ENTITY.sub(r"\1", text)), cell_text(intent)])

    return Grid(name, rows(), ["text", "intent"], "example")


def _examples(block: dict[str, Any], name: str) -> list[str]:
    examples = block.get("examples", "")
    if isinstance(examples, str):
        examples = [line.strip().removeprefix("-") for line in examples.split("\n") if line.strip()]
    texts = [item.get("text") if isinstance(item, dict) else item for item in examples]
    intent = block["intent"]
    if isinstance(examples, dict) or not all(isinstance(item, str) for item in (intent, *texts)):
        raise GraphtextError(
            f"{name} has an intent that is not a name with a list of texts"
            f"{f' ({quoted(intent)})' if isinstance(intent, str) else ''}. "
            "Write `examples: |`, and under it a line `- text` for each."
        )
    return [str(text).strip() for text in texts]
