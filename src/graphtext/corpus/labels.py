"""Labels: which spellings are one class, and which columns cannot be labels at all."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from graphtext.core.errors import GraphtextError
from graphtext.corpus import limits
from graphtext.corpus.cells import counted, listed, quoted

INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff"))
BRACKETED_LIST = re.compile(
    r"""\[\s*(['"].*|.*,.*|\d+(\s+\d+)+\s*|)\]|[({]\s*['"].*,.*[)}]""", re.S
)
LIST_SEPARATOR = re.compile(r"[,;|\n，；、]")
MOST_NOTES = 10


def tidy(label: str) -> str:
    return unicodedata.normalize("NFC", label.translate(INVISIBLE)).strip()


def label_key(label: str) -> str:
    """Return what the spellings of one class share, whatever their letter case and spacing."""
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
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"Spellings were merged in {len(notes):,} classes in all."]
    return [chosen[label] for label in labels], notes


def check_single_labels(labels: Sequence[str], origins: Sequence[str]) -> None:
    """Refuse lists of labels.

    A comma alone does not make a list, as 'Health, beauty' is one class. It is a list in
    brackets, or when its parts also occur apart from each other.
    """
    parts = {
        label: {key for part in LIST_SEPARATOR.split(label) if (key := label_key(part))}
        for label in dict.fromkeys(labels)
        if len(label) < 500  # longer is prose, which is refused as ids are
    }
    combinations = {frozenset(found) for found in parts.values()}
    uses = Counter(part for combination in combinations for part in combination)
    for label, found in parts.items():
        recombined = all(uses[part] > 1 for part in found)
        extends_class = ", " not in label and any(frozenset([p]) in combinations for p in found)
        if BRACKETED_LIST.fullmatch(label) or (len(found) > 1 and (recombined or extends_class)):
            raise GraphtextError(
                f"{origins[labels.index(label)]} has the list of labels {quoted(label)}, and "
                "multi-label data is not supported. Keep one label in each row. If this is one "
                "class, name it without brackets or separators."
            )


def check_trainable(labels: Sequence[str]) -> None:
    """Refuse labels that no classifier can be learned from. An empty label is no label."""
    counts = Counter(label for label in labels if label)
    if not counts:
        raise GraphtextError(
            "No row has a label, so there is nothing to learn from. "
            "Fill in the labels, or name their column with --label."
        )
    examples = listed(map(quoted, counts), 3)
    if len(counts) == 1:
        raise GraphtextError(
            f"There is only one class, {examples}, and a classifier needs at least two. "
            "Add examples of another class, or name the right column with --label."
        )
    rows, alone = counts.total(), sum(count == 1 for count in counts.values())
    if alone == rows or (alone >= 10 and alone > 0.6 * rows):
        raise GraphtextError(
            f"The labels look like ids, not classes: {alone:,} of {counted(rows, 'row')} have a "
            f"label that no other row has ({examples}). Name the column of classes with --label, "
            "or add more examples of each class."
        )
    if len(counts) > limits.MAX_CLASSES:
        raise GraphtextError(
            f"There are {len(counts):,} classes, over the limit of {limits.MAX_CLASSES:,}. "
            "Merge or drop the rare ones, or name the right column with --label."
        )
