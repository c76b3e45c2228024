"""Merging the spellings of a class, and checking that labels can be trained on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ...core.errors import GraphtextError
from ...core.unicode import normalize
from .. import limits
from ..cells import counted, listed, quoted
from .sets import names_by_row

INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff"))
BRACKETED_LIST = re.compile(
    r"""\[\s*(['"].*|.*,.*|\d+(\s+\d+)+\s*|)\]|[({]\s*['"].*,.*[)}]""", re.S
)
TYPOGRAPHY = str.maketrans("‘’“”„‐–", '\'\'"""--')
END_MARKS = " .,;:!?。、،؟।"
QUOTE_PAIRS = {"''", '""', "``", "«»", "「」"}
MAX_NOTES = 10


def tidy(label: str) -> str:
    """Remove invisible characters and outer spaces, and compose accents."""
    return normalize("NFC", label.translate(INVISIBLE)).strip()


def folded(label: str) -> str:
    """Normalise a label's letter case and spacing."""
    return " ".join(tidy(label).casefold().split())


def label_key(label: str) -> str:
    """Normalise a label, so that the spellings of one class compare equal.

    Full-width forms, quote marks around it and a sentence's punctuation after it do not count.
    Other signs do, as in C++, C#, .NET and A-.
    """
    plain = normalize("NFKC", label.translate(INVISIBLE)).translate(TYPOGRAPHY)
    key = " ".join(plain.casefold().split())
    bare = key.rstrip(END_MARKS)
    if len(bare) > 2 and bare[0] + bare[-1] in QUOTE_PAIRS:
        bare = bare[1:-1].strip().rstrip(END_MARKS)
    return bare if any(map(str.isalnum, bare)) else key


def unify_labels(labels: Sequence[str], kept: Iterable[str] = ()) -> tuple[list[str], list[str]]:
    """Give each class its commonest plain spelling, the earliest in a tie. Notes say what changed.

    A label in `kept` keeps its punctuation.
    """
    classes: dict[str, Counter[str]] = defaultdict(Counter)
    kept = set(map(folded, kept))
    for label, count in Counter(labels).items():
        classes[folded(label) if folded(label) in kept else label_key(label)][label] = count
    chosen, notes = {}, []
    for key, spellings in classes.items():
        tidied: Counter[str] = Counter()
        for label, count in spellings.items():
            tidied[tidy(label)] += count
        names = [name for name, _ in tidied.most_common()]
        name = next((name for name in names if folded(name) == key), names[0])
        chosen.update(dict.fromkeys(spellings, name))
        if key and len(spellings) > 1:
            is_plain = all(folded(name) == key for name in names)
            notes.append(
                f"The labels {listed(map(quoted, spellings))} differ only in letter case"
                f"{' or spaces' if is_plain else ', width or punctuation'}, so they are one "
                f"class, {quoted(name)}."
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
