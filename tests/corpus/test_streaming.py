"""Reading documents to label, and writing them out again."""

import csv
import tracemalloc

import pandas as pd
import pytest
from corpus.samples import TEXTS, delimited, save, write

from graphtext.core.errors import GraphtextError
from graphtext.corpus import streaming
from graphtext.corpus.formats import decoding
from graphtext.corpus.output.writing import write_rows
from graphtext.corpus.streaming import stream_rows
from graphtext.corpus.table import ReadOptions


def streamed(path, trained_on=(), **options):
    with stream_rows(path, ReadOptions(**options), trained_on, batch_rows=3) as stream:
        batches = list(stream)
    assert all(0 < len(batch.texts) == len(batch.cells) <= 3 for batch in batches)
    cells = [row for batch in batches for row in batch.cells]
    return stream.header, cells, [text for batch in batches for text in batch.texts]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_every_row_and_column_is_kept_in_order(tmp_path, suffix):
    texts = [*TEXTS[:4], "", "two\nlines", *TEXTS[4:]]
    rows = [[f"{n:03}", text, ""] for n, text in enumerate(texts)]
    path = save(tmp_path / f"new.{suffix}", [["id", "said", "remark"], *rows])
    assert streamed(path) == (["id", "said", "remark"], rows, texts)


def test_the_models_columns_are_preferred_and_the_flag_beats_them(tmp_path):
    path = save(tmp_path / "new.csv", [("text", "BODY", "Subject"), ("a", "b", "c")])
    assert streamed(path, ("subject", "body"))[2] == ["c\nb"]
    assert streamed(path, ("subject", "body"), text=("2",))[2] == ["b"]
    assert streamed(path, ("other",))[2] == ["a"]


@pytest.mark.parametrize("name", ["new.txt", "new.csv"])
@pytest.mark.parametrize("header", ["", "Text\n"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, my card is late", "", "Well, it broke", "Yes, twice"],
        ["Refund", "Please refund the charge", "", "", "Where is my parcel now"],
        ["Question, how do I pay", '"Great" is not the word', 'a 15" screen'],
        ["Just one, short"],
    ],
)
def test_a_document_on_each_line(tmp_path, name, header, lines):
    path = write(tmp_path / name, header + "\n".join(lines) + "\n\n")
    assert streamed(path) == ([header.strip() or "text"], [[line] for line in lines], lines)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_one_column_keeps_its_empty_texts(tmp_path, suffix):
    texts = ["", 'a, "b"\nc', "", "d", ""]
    assert streamed(save(tmp_path / f"new.{suffix}", [["text"], *([t] for t in texts)]))[2] == texts


def test_one_column_under_a_title_or_an_unknown_header(tmp_path):
    rows = [[text] for text in TEXTS]
    assert streamed(save(tmp_path / "a.xlsx", [["March"], [], ["Message"], *rows]))[2] == TEXTS
    assert (
        streamed(save(tmp_path / "a.csv", [["# Exported in March"], ["text"], *rows]))[2] == TEXTS
    )
    path = save(tmp_path / "b.csv", [["said"], *rows])
    assert streamed(path)[2] == ["said", *TEXTS]
    assert streamed(path, ("said",))[2] == streamed(path, header=True)[2] == TEXTS


def test_columns_with_no_header_are_given_names(tmp_path):
    header, _, texts = streamed(save(tmp_path / "new.tsv", list(enumerate(TEXTS))))
    assert (header, texts) == (["column_1", "text"], TEXTS)


def test_a_space_after_each_separator(tmp_path):
    text = delimited([("id", "said"), *enumerate(TEXTS)], delimiter="\t", quoting=csv.QUOTE_ALL)
    assert streamed(write(tmp_path / "new.csv", text.replace("\t", ", ")))[2] == TEXTS


def test_stray_quote_marks_swallow_no_unlabelled_rows(tmp_path):
    texts = ["fine", '"opens here', "in between", 'closes here"', 'a 15" screen']
    lines = "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    assert streamed(write(tmp_path / "new.tsv", f"id\ttext\n{lines}"))[2] == texts


def test_a_header_alone_gives_no_batches(tmp_path):
    assert streamed(write(tmp_path / "new.csv", "id,text\n")) == (["id", "text"], [], [])


def test_a_folder_of_text_files(tmp_path):
    write(tmp_path / "a.txt", "")
    write(tmp_path / "sub" / "b.txt", "two\r\nlines\n")
    cells = [["a.txt", ""], ["sub/b.txt", "two\nlines"]]
    assert streamed(tmp_path) == (["file", "text"], cells, ["", "two\nlines"])


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_memory_stays_far_below_the_size_of_the_file(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(streaming, "BATCH_CHARACTERS", 200_000)
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 200_000)
    path = save(tmp_path / f"big.{suffix}", [("id", "text"), *[(1, "word " * 4000)] * 1000])
    tracemalloc.start()
    try:
        with stream_rows(path, ReadOptions()) as stream:
            rows = sum(len(batch.texts) for batch in stream)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert rows == 1000
    assert peak < path.stat().st_size / 4


def test_no_cell_runs_as_a_formula(tmp_path):
    formulas = ["=1+1", "+A1", "-1+2", "@SUM(A1)", "\tx", "\rx", "  =A1", "\n=A1", "-"]
    plain = ["text", "-1", "+3.5", "-1e-05", "a=b", 'café, "x"\ny', ""]
    write_rows(pd.DataFrame({"text": [*plain, *formulas, -0.5, None]}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as handle:
        cells = [cell for (cell,) in csv.reader(handle)]
    assert cells == ["text", *plain, *(f"'{cell}" for cell in formulas), "-0.5", ""]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = write(tmp_path / "out.csv", "old")

    def rows():
        yield pd.DataFrame({"text": ["new"]})
        raise GraphtextError("bad row")

    with pytest.raises(GraphtextError, match="bad row"):
        write_rows(rows(), path)
    assert (list(tmp_path.iterdir()), path.read_text("utf-8")) == ([path], "old")


@pytest.mark.parametrize("name", [".", "file/out.csv"])
def test_a_place_that_cannot_be_written(tmp_path, name):
    write(tmp_path / "file", "")
    with pytest.raises(GraphtextError, match="Cannot write"):
        write_rows(pd.DataFrame({"text": ["new"]}), tmp_path / name)


def test_standard_output(capsys):
    write_rows(pd.DataFrame({"é": ["=1"]}), None)
    assert capsys.readouterr().out == "é\r\n'=1\r\n"


def test_a_title_that_holds_the_separator(tmp_path):
    path = write(
        tmp_path / "new.csv", "Export, March\n" + delimited([("id", "text"), *enumerate(TEXTS)])
    )
    assert streamed(path)[2] == TEXTS
