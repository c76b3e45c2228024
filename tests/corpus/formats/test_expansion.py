"""Small files that would fill the memory are refused before they are loaded."""

import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from corpus.samples import HEADER, ROWS, pairs, read, workbook

from graphtext import GraphtextError
from graphtext.corpus import limits

SPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text")
)


@pytest.fixture(autouse=True)
def lower_limits(monkeypatch):
    """Keep the files small enough that a missing check cannot exhaust the machine."""
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1_000_000)


def ods_cell(text="", repeats=1):
    kind, body = ('office:value-type="string"', f"<text:p>{text}</text:p>") if text else ("", "")
    repeated = f'table:number-columns-repeated="{repeats}"'
    return f"<table:table-cell {kind} {repeated}>{body}</table:table-cell>"


def ods_row(cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row>'


def ods(*more_rows):
    rows = [ods_row("".join(map(ods_cell, row)) + ods_cell("", 16_000)) for row in (HEADER, *ROWS)]
    table = f'<table:table table:name="Data">{"".join((*rows, *more_rows))}</table:table>'
    body = f"<office:body><office:spreadsheet>{table}</office:spreadsheet></office:body>"
    with zipfile.ZipFile("a.ods", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f"<office:document-content {SPACES}>{body}</office:document-content>"
        )
    return Path("a.ods")


def with_stray(cell, sheet="Data"):
    book = openpyxl.load_workbook(workbook(Path("a.xlsx"), Data=[HEADER, *ROWS], Notes=[]))
    book[sheet][cell] = "x"
    book.save("a.xlsx")
    return Path("a.xlsx")


@pytest.mark.parametrize("cell", ["XFD200", "C1048576", "ZZ9000"])
def test_a_far_cell_of_a_workbook_is_named(cell):
    with pytest.raises(GraphtextError, match=f"the cell {cell} of sheet 'Data'"):
        read(with_stray(cell))


def test_a_near_cell_or_one_on_another_sheet_does_no_harm():
    assert pairs(read(with_stray("H40")))[: len(ROWS)] == ROWS
    assert pairs(read(with_stray("XFD200", "Notes"), sheet="Data")) == ROWS


def test_a_far_cell_of_an_open_document_is_named_but_its_empty_padding_is_not():
    assert pairs(read(ods(ods_row(ods_cell("", 16_000), 1_000_000)))) == ROWS
    with pytest.raises(GraphtextError, match="the cell XFD200 of sheet 'Data'"):
        read(ods(ods_row(ods_cell(), 190), ods_row(ods_cell("", 16_383) + ods_cell("x"))))


def shared_strings():
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["word " * 6000] * 1000)
    return Path("a.xlsx")


def merged_cell():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range(0, 0, 999, 0, "word " * 6000)
        sheet.write_column(0, 1, ["a", "b"] * 500)
    return Path("a.xlsx")


def repeated_rows():
    return ods(ods_row(ods_cell("word " * 6000) + ods_cell("a"), 1000))


def repeated_spaces():
    return ods(ods_row(ods_cell('a<text:s text:c="30000000"/>b')))


def parquet_dictionary():
    table = pa.table({"text": ["word " * 6000] * 1000, "label": ["a", "b"] * 500})
    pq.write_table(table, "a.parquet", compression="zstd")
    return Path("a.parquet")


@pytest.mark.parametrize(
    "make", [shared_strings, merged_cell, repeated_rows, repeated_spaces, parquet_dictionary]
)
def test_a_text_that_is_stored_once_counts_each_time_it_is_used(make):
    with pytest.raises(GraphtextError, match="expands to at least"):
        read(make())
