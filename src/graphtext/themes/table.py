"""The texts that `discover` reads, and the table that it writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..classifier.overwriting import check_table_target, header_of
from ..core.printing import printable_lines
from ..corpus.table import Corpus
from ..labelling.tables import with_user_columns
from .clusters import Themes
from .description import IS_OLD, theme_columns, theme_lines


@dataclass(frozen=True)
class Discovery:
    """What `graphtext.discover` found. Printing it lists the themes.

    Attributes:
        rows: Your rows, with `theme` and `broad_theme` added.
        summary: What `graphtext discover --json` prints: `broad_themes`, each with its `themes`,
            and any `changes`.

    Examples:
        ```python
        found = graphtext.discover("tickets.csv")
        print(found, found.rows["theme"].value_counts())
        ```
    """

    rows: pd.DataFrame
    summary: dict[str, Any]

    def __str__(self) -> str:
        return printable_lines("\n".join(theme_lines(self.summary)))


def check_target(target: Path | None, inputs: list[str]) -> None:
    """Refuse to overwrite an input, or any file that is not an earlier table of themes."""
    paths = [Path(name).expanduser() for name in inputs]
    check_table_target(target, paths)
    if target is not None and target.is_file():
        header = header_of(target)
        is_ours = "theme" in header and header[-1] in ("broad_theme", "theme_change")
        check_table_target(target, [], overwrite=is_ours)


def gather_texts(corpus: Corpus, old: Corpus | None = None) -> pd.DataFrame:
    """Return the corpus's texts, and then those of the corpus to compare it against."""
    parts = [corpus, *([old] if old else [])]
    tables = (part.rows[["text"]].assign(**{IS_OLD: part is not corpus}) for part in parts)
    return pd.concat(tables, ignore_index=True)


def themed_table(corpus: Corpus, themes: Themes, summary: dict[str, Any]) -> pd.DataFrame:
    """Return `row`, the user's own columns, and each row's themes."""
    return with_user_columns(corpus, theme_columns(themes, summary)[: len(corpus.rows)])
