"""Tell a file's format from its content, and open it as a table."""

import re
from itertools import islice
from pathlib import Path

from graphtext.core.errors import GraphtextError
from graphtext.corpus import limits, records, workbook
from graphtext.corpus.cells import Grid
from graphtext.corpus.conllu import is_conllu, read_conllu
from graphtext.corpus.decoding import FORMATS, TextFile, explained
from graphtext.corpus.delimited import TABLE_SUFFIXES, find_dialect, read_delimited
from graphtext.corpus.layout import Table, lay_out
from graphtext.corpus.lines import is_fasttext, read_fasttext, read_lines
from graphtext.corpus.names import expected_names, named_columns
from graphtext.corpus.table import ReadOptions

OTHER_SIGNATURES = {
    b"\x1f\x8b": "a gzip archive",
    b"BZh91AY": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    b"%PDF-": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format 3": "a database",
}
BINARY = re.compile(r"[\x00-\x08\x0e-\x1a]")
JSON_ARRAY = re.compile(r'\[\s*(\{\s*"|\]$)')
JSON_OBJECT = re.compile(r'\{\s*"[^"]*"\s*:')


def open_table(
    path: Path,
    options: ReadOptions,
    notes: list[str],
    labelled: bool,
    headers: tuple[str, ...] = (),
) -> Table:
    """Open any file that has rows. They are read as the table's `rows` are used.

    `labelled` is for a file that will be held in memory and must have labels.
    `headers` are those that the file probably has, besides the ones in `options`.
    """
    expected = expected_names(options, headers)
    with explained(path):
        grid = open_grid(path, options, expected, notes, labelled)
    return lay_out(grid, options.header, expected, notes)


def open_grid(
    path: Path, options: ReadOptions, expected: set[str], notes: list[str], labelled: bool
) -> Grid:
    size = path.stat().st_size
    if not path.is_file():
        raise GraphtextError(f"{path} is a pipe or a device. Save its output to a file first.")
    if labelled:
        limits.check_size(path.name, size, limits.MAX_BYTES)
    with path.open("rb") as handle:
        start = handle.read(16)
    if start.startswith(workbook.SIGNATURES):
        return workbook.read_workbook(path, options.sheet, expected, notes)
    if options.sheet is not None:
        raise GraphtextError(f"{path.name} is not a workbook, so it has no sheets. Drop --sheet.")
    if start.startswith(records.PARQUET_SIGNATURE + b"\x15") or path.suffix.lower() == ".parquet":
        return records.read_parquet(path, in_memory=labelled)
    for signature, kind in OTHER_SIGNATURES.items():
        if start.startswith(signature):
            raise GraphtextError(f"{path.name} is {kind}. Unpack or export it as {FORMATS}.")
    return text_grid(TextFile.at(path, options.encoding, notes), options, expected, notes, labelled)


def text_grid(
    file: TextFile, options: ReadOptions, expected: set[str], notes: list[str], labelled: bool
) -> Grid:
    suffix = file.path.suffix.lower()
    lines = [line[:2000] for line in islice(filter(None, map(str.strip, file.lines())), 20)]
    start = "\n".join(lines)
    if len(BINARY.findall(start)) > 2 + len(start) / 20:
        raise GraphtextError(
            f"{file.path.name} is not text when read as {file.encoding}. Save it as {FORMATS}, "
            "or name its encoding with --encoding."
        )
    if not options.separator:
        if is_conllu(file.path, lines):
            return read_conllu(file, labelled)
        if JSON_ARRAY.match(start):
            return records.read_json(file, is_array=True)
        if JSON_OBJECT.match(start) or suffix in (".jsonl", ".ndjson", ".json"):
            return records.read_json(file, is_array=False)
        if is_fasttext(lines, suffix in TABLE_SUFFIXES):
            return read_fasttext(file, labelled)
    numbered = any(name.isdecimal() and name != "1" for name in named_columns(options))
    trial = find_dialect(file, options.separator, expected, labelled or numbered)
    if trial is None and suffix not in TABLE_SUFFIXES:
        return read_lines(file)
    return read_delimited(file, trial, notes)
