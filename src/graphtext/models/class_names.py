"""What a class's name and description say, as one more labelled text."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd
import regex

from ..core.errors import GraphtextError
from ..corpus.cells import listed, quoted
from ..corpus.splits.folds import FOLD
from ..corpus.table import CLASS
from ..text.tokens import UNSPACED
from .targets import targets_of

JOINT = regex.compile(r"[_./:|>\-\s]+|(?<=\p{Ll})(?=\p{Lu})")
WORD = regex.compile(
    rf"(?V1)[{UNSPACED}\p{{Hangul}}\p{{Extended_Pictographic}}]|[\p{{L}}\p{{M}}]{{2,}}"
)


def class_texts(classes: Sequence[str], descriptions: Mapping[str, str]) -> list[str]:
    """Return a text for each class, which is empty if nothing is said of it.

    A name says nothing if it has no word, as `3` and `B`, or the words of another, as `label_3`.
    """
    names = [JOINT.sub(" ", label).strip() for label in classes]
    words = [tuple(WORD.findall(name.casefold())) for name in names]
    uses = Counter(words)
    said = [name if own and uses[own] == 1 else "" for name, own in zip(names, words, strict=True)]
    parts = zip(said, (descriptions.get(label, "") for label in classes), strict=True)
    return [": ".join(filter(None, pair)) for pair in parts]


def with_class_rows(
    texts: pd.DataFrame, labels: pd.DataFrame, descriptions: Mapping[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Add a row for each class of which something is said, after the corpus's own."""
    targets = targets_of(labels)
    classes = sorted({*targets.classes, *descriptions})
    said = dict(zip(classes, class_texts(classes, descriptions), strict=True))
    silent = [name for name in classes if not said[name] and name not in targets.classes]
    if 2 * len(silent) < sum(map(bool, said.values())):  # among real names, `w2` is likely one too
        said |= {name: name for name in silent}
    elif silent:
        raise GraphtextError(
            f"Nothing is known of the classes {listed(map(quoted, silent), 5)}: no row has them, "
            "and their names say nothing. Describe them in the classes file, or label some rows."
        )
    added = {targets.task.cell([name]): text for name, text in said.items() if text}
    if not added:
        return texts, labels
    rows = pd.DataFrame({"text": [*added.values()], "split": CLASS, "label": [*added], FOLD: -1})
    return (
        pd.concat([texts, rows[texts.columns]], ignore_index=True),
        pd.concat([labels, rows[labels.columns]], ignore_index=True),
    )
