"""The one table that every source is read into, and the options for reading a user's file."""

import hashlib
from dataclasses import dataclass, field

import pandas as pd

TRAIN, VALIDATION, TEST, UNLABELLED = "train", "validation", "test", "unlabelled"
UNUSED = "unused"  # labelled, but beyond a few-shot budget


@dataclass(frozen=True)
class ReadOptions:
    """How to read a user's file. Whatever is left unset is worked out from the file.

    Columns are named by header or by number from 1.
    """

    text: tuple[str, ...] = ()
    label: str | None = None
    split: str | None = None
    date: str | None = None
    group: str | None = None
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    date_format: str | None = None


@dataclass(frozen=True)
class Corpus:
    """Documents in the order of their source.

    `rows` has a default index and these columns, with no missing values:

    - `text`: the document, which may be empty.
    - `label`: its class, or "" for a row with no label.
    - `split`: TRAIN, VALIDATION or TEST where the source says so, otherwise "".
    - `origin`: where a person finds the row, such as "tickets.csv, row 12".
    - `group` (text) and `date` (datetime), each only when that column was asked for.

    `text_columns` and `label_column` are the headers used, empty where the source has none.
    `notes` tell the user what was decided or changed on the way in.
    """

    name: str
    rows: pd.DataFrame
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def has_test_set(self) -> bool:
        return bool((self.rows["split"] == TEST).any())

    def identity(self) -> object:
        """Return JSON-ready facts that change whenever the corpus does."""
        rows = pd.util.hash_pandas_object(self.rows, index=False).to_numpy()
        return {**vars(self), "rows": hashlib.sha256(rows.tobytes()).hexdigest()}


def duplicate_key(text: str) -> str:
    """Return what two texts share when they differ only in letter case or spacing."""
    return " ".join(text.casefold().split())
