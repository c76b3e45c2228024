"""Turns each class's name and description into one more labelled training text."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd
import regex

from ..core.errors import GraphtextError
from ..corpus.cells import listed, quoted
from ..corpus.table import CLASS, FOLD
from ..text.tokens import UNSPACED
from .targets import targets_of

SEPARATOR = regex.compile(r"[_./:|>\-\s]+|(?<=\p{Ll})(?=\p{Lu})")
WORD = regex.compile(
    rf"(?V1)[{UNSPACED}\p{{Hangul}}\p{{Extended_Pictographic}}]|[\p{{L}}\p{{M}}]{{2,}}"
)


def class_texts(classes: Sequence[str], descriptions: Mapping[str, str]) -> list[str]:
    """Return "name: description" for each class, or "" if it has neither.

    A name is left out if it has no word, like `3` or `B`, or if another class has the same words,
    like `label_3` and `label_4`.
    """
    names = [SEPARATOR.sub(" ", label).strip() for label in classes]
    words_of_names = [tuple(WORD.findall(name.casefold())) for name in names]
    uses = Counter(words_of_names)
    texts = []
    for label, name, words in zip(classes, names, words_of_names, strict=True):
        is_meaningful = words and uses[words] == 1
        parts = (name if is_meaningful else "", descriptions.get(label, ""))
        texts.append(": ".join(filter(None, parts)))
    return texts


def with_class_rows(
    texts: pd.DataFrame, labels: pd.DataFrame, descriptions: Mapping[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `texts` and `labels` with a row appended for each class that has a text."""
    targets = targets_of(labels)
    classes = sorted({*targets.classes, *descriptions})
    text_of = dict(zip(classes, class_texts(classes, descriptions), strict=True))
    unknown = [name for name in classes if not text_of[name] and name not in targets.classes]
    # Where most names are meaningful, an odd one such as `w2` probably is too.
    if 2 * len(unknown) < sum(map(bool, text_of.values())):
        text_of |= {name: name for name in unknown}
    elif unknown:
        raise GraphtextError(
            f"Nothing is known of the classes {listed(map(quoted, unknown), 5)}: no row has them, "
            "and their names carry no meaning. Describe them in the classes file, or label some "
            "rows."
        )
    added = {targets.task.cell([name]): text for name, text in text_of.items() if text}
    if not added:
        return texts, labels
    rows = pd.DataFrame({"text": [*added.values()], "split": CLASS, "label": [*added], FOLD: -1})
    return (
        pd.concat([texts, rows[texts.columns]], ignore_index=True),
        pd.concat([labels, rows[labels.columns]], ignore_index=True),
    )
