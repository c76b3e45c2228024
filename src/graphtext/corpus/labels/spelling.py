"""Merging the spellings of a class, and checking that labels can be trained on."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ...core.errors import GraphtextError
from ...core.unicode import normalize
from .. import limits
from ..cells import counted, listed, quoted
from .sets import names_by_row

INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff"))
BRACKETED_LIST = re.compile(
    r"""\[\s*(['"].*|.*,.*|\d+(\s+\d+)+\s*|)\]|[({]\s*['"].*,.*[)}]""", re.S
)
MAX_NOTES = 10


def tidy(label: str) -> str:
    """Remove invisible characters and outer spaces, and compose accents."""
    return normalize("NFC", label.translate(INVISIBLE)).strip()


def label_key(label: str) -> str:
    """Normalise letter case and spacing, so that the spellings of one class compare equal."""
    return " ".join(tidy(label).casefold().split())


def unify_labels(labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """Give each class its commonest spelling, the earliest in a tie. Notes say what changed."""
    classes: dict[str, Counter[str]] = defaultdict(Counter)
    for label, count in Counter(labels).items():
        classes[label_key(label)][label] = count
    chosen, notes = {}, []
    for key, spellings in classes.items():
        tidied: Counter[str] = Counter()
        for label, count in spellings.items():
            tidied[tidy(label)] += count
        name = tidied.most_common(1)[0][0]
        chosen.update(dict.fromkeys(spellings, name))
        if key and len(spellings) > 1:
            notes.append(
                f"The labels {listed(map(quoted, spellings))} differ only in letter case or "
                f"spaces, so they are one class, {quoted(name)}."
            )
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = [f"Spellings were merged in {len(notes):,} classes in all."]
    return [chosen[label] for label in labels], notes


def check_trainable(labels: Sequence[str]) -> None:
    """Raise an error if no classifier can be trained on these labels. "" means unlabelled."""
    by_row = names_by_row(labels)
    counts = Counter(name for names in by_row for name in names)
    if not counts:
        raise GraphtextError(
            "No row has a label, so there is nothing to learn from. "
            "Fill in the labels, name their column with --label, or "
            "describe the classes in a file for --classes."
        )
    examples, all_alike = listed(map(quoted, counts), 3), len({*labels} - {""}) == 1
    if all_alike and len(counts) > 1:
        raise GraphtextError(
            f"Every labelled row has the same labels, {examples}, so there is nothing to tell "
            "apart. Add rows with other labels, or name the right column with --label."
        )
    if all_alike:
        raise GraphtextError(
            f"There is only one class, {examples}, and a classifier needs at least two. "
            "Add examples of another class, or name the right column with --label."
        )
    rows = sum(map(bool, labels))
    unique = sum(bool(row) and all(counts[name] == 1 for name in row) for row in by_row)
    mostly_unlabelled = 2 * rows < len(
        labels
    )  # then the few labels may all differ without being ids
    if not mostly_unlabelled and (unique == rows or (unique >= 10 and unique > 0.6 * rows)):
        raise GraphtextError(
            f"The labels look like ids, not classes: {unique:,} of {counted(rows, 'row')} have a "
            f"label that no other row has ({examples}). Name the column of classes with --label, "
            "or add more examples of each class."
        )
    if len(counts) > limits.MAX_CLASSES:
        raise GraphtextError(
            f"There are {len(counts):,} classes, over the limit of {limits.MAX_CLASSES:,}. "
            "Merge or drop the rare ones, or name the right column with --label."
        )
