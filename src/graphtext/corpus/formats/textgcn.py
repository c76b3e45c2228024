"""The layout of the TextGCN research code: an index file, and a document on each line."""

from pathlib import Path

import pandas as pd

from ...core.errors import GraphtextError
from .. import limits
from ..cells import counted, quoted
from ..table import TEST, TRAIN
from .decoding import TextFile, explain_os_errors


def find_texts_file(index: Path) -> Path | None:
    """Return the documents' file, if `index` is data/NAME.txt with data/corpus/NAME.txt."""
    texts = index.parent / "corpus" / index.name
    return texts if index.suffix.lower() == ".txt" and texts.is_file() else None


def read_textgcn(
    index: Path, texts: Path, encoding: str | None = None, notes: list[str] | None = None
) -> pd.DataFrame:
    """Pair each `id<TAB>split<TAB>label` line of `index` with the same line of `texts`."""
    notes = [] if notes is None else notes
    entries = [line for line in _read_lines(index, encoding, notes) if line]
    documents = _read_lines(texts, encoding, notes)
    while len(documents) > len(entries) and not documents[-1]:
        documents.pop()
    if not entries:
        raise GraphtextError(f"{index.name} is empty. Give it a line for each document.")
    if len(documents) != len(entries):
        raise GraphtextError(
            f"{index} lists {counted(len(entries), 'document')}, but {texts} has "
            f"{counted(len(documents), 'line')}. Give each document one line in both, "
            "in the same order, and end lines with a line feed."
        )
    rows = []
    for number, (entry, text) in enumerate(zip(entries, documents, strict=True), 1):
        origin = f"{index.name}, line {number}"
        fields = [field.strip('" ') for field in entry.split("\t")]
        if len(fields) not in (2, 3):
            raise GraphtextError(
                f"{origin} is {quoted(entry)}. In the TextGCN layout each line has an id, "
                "a split and a label, with tabs between them."
            )
        limits.check_length(origin, len(text))
        label = fields[2] if len(fields) == 3 else ""
        rows.append((text, label, TEST if "test" in fields[1].lower() else TRAIN, origin))
    return pd.DataFrame(rows, columns=["text", "label", "split", "origin"])


def _read_lines(path: Path, encoding: str | None, notes: list[str]) -> list[str]:
    with explain_os_errors(path):
        limits.check_size(path.name, path.stat().st_size, limits.MAX_BYTES)
    # Only \n ends a line: documents hold form feeds, lone \r and the like.
    return [line.strip() for line in TextFile.at(path, encoding, notes).lines(newline="\n")]
