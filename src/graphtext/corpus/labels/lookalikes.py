"""Finding test labels that are training labels spelled differently, and so never predicted."""

import re
from contextlib import suppress
from decimal import Decimal
from difflib import get_close_matches

from ...core.errors import GraphtextError
from ..cells import is_number_or_date, listed, quoted
from ..table import TEST, Corpus
from .sets import names_by_row
from .spelling import label_key

EXAMPLES = 5


def check_test_labels(corpus: Corpus) -> None:
    """Raise an error if no test label is a training label, or if one is a respelling of one.

    A class that is just new to the test set passes, and counts as wrong in the score.
    """
    trained, tested = set(corpus.descriptions), set[str]()
    for names, split in zip(names_by_row(corpus.rows["label"]), corpus.rows["split"], strict=True):
        (tested if split == TEST else trained).update(names)
    unknown, unused = sorted(tested - trained), sorted(trained - tested)
    spellings = {_loose_key(name): name for name in unused}
    lookalikes = {
        name: spellings[key] for name in unknown if (key := _loose_key(name)) in spellings
    }
    if not trained or not unknown or (tested & trained and not lookalikes):
        return
    if tested & trained:
        problem = "Some test labels are training labels written another way"
    else:
        problem = (
            f"No test label is a training label. The test set has {listed(map(quoted, unknown))}, "
            f"and training has {listed(map(quoted, unused))}"
        )
        for name in unknown[:EXAMPLES]:
            for close in get_close_matches(_loose_key(name), spellings, n=1, cutoff=0.5):
                lookalikes.setdefault(name, spellings[close])
    pairs = listed(
        f"{quoted(name)} looks like {quoted(lookalike)}" for name, lookalike in lookalikes.items()
    )
    raise GraphtextError(
        f"{problem}{f': {pairs}' if pairs else ''}. "
        "Write the labels alike in both, or name the right column with --label."
    )


def _loose_key(label: str) -> str:
    """Normalise a label so that `1` equals `1.0`, and `card_charge` equals `Card charge`."""
    key = label_key(label).removeprefix("__label__").strip("\"'")
    with suppress(ArithmeticError):
        if is_number_or_date(key):
            return f"{Decimal(key.replace(',', '.')).normalize()}"
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", key)
