"""Test labels that a model could never predict because they are written another way."""

import re
from contextlib import suppress
from decimal import Decimal
from difflib import get_close_matches

from ...core.errors import GraphtextError
from ..cells import is_figure, listed, quoted
from ..table import TEST, Corpus
from .sets import names_by_row
from .spelling import label_key

EXAMPLES = 5


def check_test_labels(corpus: Corpus) -> None:
    """Refuse test labels of which none is a training label, or one is plainly a respelling.

    A class that is just new to the test set passes, and counts as wrong in the score.
    """
    taught, asked = set(corpus.descriptions), set[str]()
    for names, split in zip(names_by_row(corpus.rows["label"]), corpus.rows["split"], strict=True):
        (asked if split == TEST else taught).update(names)
    unknown, unused = sorted(asked - taught), sorted(taught - asked)
    spellings = {loose_key(name): name for name in unused}
    twins = {name: spellings[key] for name in unknown if (key := loose_key(name)) in spellings}
    if not taught or not unknown or (asked & taught and not twins):
        return
    if asked & taught:
        problem = "Some test labels are training labels written another way"
    else:
        problem = (
            f"No test label is a training label. The test set has {listed(map(quoted, unknown))}, "
            f"and training has {listed(map(quoted, unused))}"
        )
        for name in unknown[:EXAMPLES]:
            if name not in twins and (
                close := get_close_matches(loose_key(name), spellings, 1, 0.5)
            ):
                twins[name] = spellings[close[0]]
    pairs = listed(f"{quoted(name)} looks like {quoted(twin)}" for name, twin in twins.items())
    raise GraphtextError(
        f"{problem}{f': {pairs}' if pairs else ''}. "
        "Write the labels alike in both, or name the right column with --label."
    )


def loose_key(label: str) -> str:
    """Return what `1` and `1.0` share, and `card_charge` and `Card charge`."""
    key = label_key(label).removeprefix("__label__").strip("\"'")
    with suppress(ArithmeticError):
        if is_figure(key):
            return f"{Decimal(key.replace(',', '.')).normalize()}"
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", key)
