"""A small labelled table, and the ways to save it."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphtext.corpus.reading import read_corpus
from graphtext.corpus.streaming import stream_rows
from graphtext.corpus.table import ReadOptions

SHARED = Path(__file__).resolve().parents[3] / "shared"
HEADER = ("text", "label")
ROWS = [
    ("My card has not arrived, and it is late", "billing"),
    ('The app says "error" when I log in', "tech"),
    ("Please refund the café charge", "billing"),
    ("I can't reset my password", "tech"),
    ("Why was I charged twice?", "billing"),
    ("The screen stays blank; nothing helps", "tech"),
    ("Where is my parcel now", "delivery"),
    ("The courier left it outside", "delivery"),
]
TEXTS = [text for text, _ in ROWS]


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"needs ../shared/{name}")
    return SHARED / name


def delimited(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return buffer.getvalue()


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def save(path, rows):
    """Save rows, header first, in the format of the path's suffix."""
    if path.suffix == ".xlsx":
        return workbook(path, Data=rows)
    if path.suffix in (".csv", ".tsv"):
        return write(path, delimited(rows, delimiter="," if path.suffix == ".csv" else "\t"))
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
        return path
    if path.suffix == ".json":
        return write(path, json.dumps(records, indent=2))
    return write(path, "".join(json.dumps(record) + "\n" for record in records))


def read(path, test=None, **options):
    return read_corpus(path, ReadOptions(**options), test)


def pairs(corpus):
    return list(zip(corpus.rows["text"], corpus.rows["label"], strict=True))


def notes(corpus):
    return "\n".join(corpus.notes)


def texts_in(path, **options):
    """Return the documents that `predict` would label."""
    with stream_rows(path, ReadOptions(**options)) as stream:
        return [text for batch in stream for text in batch.texts]
