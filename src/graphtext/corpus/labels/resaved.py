"""Recognising a cell of a CSV file after Excel has opened the file and saved it again."""

from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal

from ..cells import NUMBER
from .spelling import label_key

LAST_LATIN_LETTER = "\u024f"


def may_become(original: str, saved: str) -> bool:
    """Return whether Excel could have turned `original` into `saved`.

    It drops a number's leading and trailing zeros. If it saves in the machine's code page, a
    character outside that becomes a question mark, or loses its accent. An emoji becomes two.
    """
    with suppress(ArithmeticError):
        if NUMBER.fullmatch(original) and NUMBER.fullmatch(saved):
            return len(saved) <= len(original) and Decimal(original) == Decimal(saved)
    units = "".join("??" if character > "\uffff" else character for character in original)
    return len(units) == len(saved) and all(map(_character_may_become, units, saved))


def _character_may_become(original: str, saved: str) -> bool:
    if original.isascii() or not saved.isascii():
        return original == saved
    return saved == "?" or (original <= LAST_LATIN_LETTER and saved.isalpha())


def restored_labels(saved: Collection[str], known: Collection[str]) -> dict[str, str]:
    """Map each unknown label to the only known one that Excel could have turned into it."""
    keys, restored = set(map(label_key, known)), {}
    changeable = [name for name in known if not name.isascii() or NUMBER.fullmatch(name)]
    for label in (label for label in saved if label_key(label) not in keys):
        originals = [name for name in changeable if may_become(name, label)]
        if len(originals) == 1 and label.strip("?"):  # ?? may as well mean "not sure"
            restored[label] = originals[0]
    return restored
