"""The `inspect` command."""

from contextlib import nullcontext
from typing import Any

import click

from .options import JSON, LANGUAGE, TEST, Command, files, reads, show


@click.command(cls=Command)
@files()
@LANGUAGE
@TEST
@JSON
@reads()
def inspect(file: str, language: str | None, test: str | None, as_json: bool, **read: Any) -> None:
    """Show what is read from FILE, what looks wrong, and which other columns look useful."""
    from ..core.remote import local_copy
    from ..corpus.inspection import describe, inspect_corpus
    from ..corpus.language import language_code, language_warnings
    from ..corpus.reading import read_corpus
    from ..corpus.table import ReadOptions
    from ..relations.inspection import column_lines, judge_columns

    code = language_code(language or "en")
    with local_copy(file) as source, local_copy(test) if test else nullcontext() as test_set:
        corpus = read_corpus(source, ReadOptions(**read), test_set)
    summary = inspect_corpus(corpus)
    summary["language_warnings"] = language_warnings(corpus.rows["text"].tolist(), code)
    summary["other_columns"] = judged = judge_columns(corpus, read["date_format"])
    show(summary if as_json else [describe(summary, column_lines(judged))])
