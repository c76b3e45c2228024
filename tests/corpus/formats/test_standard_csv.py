"""Valid CSV is read as the standard says, and no row with the table's shape is dropped."""

import csv
import random

import pandas as pd
import pytest
from corpus.samples import HEADER, ROWS, TEXTS, delimited, notes, pairs, read, save, write

from graphtext.corpus.streaming import stream_rows
from graphtext.corpus.table import ReadOptions

PIECES = [*",;|\t\n\"'\\ #é中", "\r\n", ", ", '""', "''", "word", "text", "label", "12", "sep=;"]


def streamed(path, **options):
    with stream_rows(path, ReadOptions(**options)) as stream:
        return stream.header, [row for batch in stream for row in batch.cells], stream.notes


def random_table(rng, separator):
    header = rng.sample(["id", "label", "remark"], rng.randrange(4))
    header.insert(rng.randint(0, len(header)), "text")

    def row(number):
        def cell(name):
            if name in ("id", "label"):
                return str(number) if name == "id" else rng.choice("xy")
            if rng.random() < 0.15:  # a cell that holds what looks like the next row
                return "first line\n" + separator.join(row(number + 1))
            return "".join(rng.choices(PIECES, k=rng.randrange(7)))

        cells = list(map(cell, header))
        return cells if "".join(cells).strip() else row(number)

    return header, [row(number) for number in range(rng.choice([1, 3, 12]))]


@pytest.mark.parametrize("writer", ["csv", "pandas"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_any_table_that_a_library_writes_comes_back_the_same(tmp_path, writer, separator):
    path = tmp_path / "data.csv"
    for seed in range(40):
        rng = random.Random(f"{writer}{separator}{seed}")
        header, rows = random_table(rng, separator)
        separator_used = separator if len(header) > 1 else ","
        style = {
            "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
            "lineterminator": rng.choice(["\n", "\r\n"]),
        }
        if writer == "csv":
            write(path, delimited([header, *rows], delimiter=separator_used, **style))
        else:
            pd.DataFrame(rows, columns=header).to_csv(
                path, sep=separator_used, index=False, **style
            )
        assert streamed(path, text=("text",), encoding="utf-8")[:2] == (header, rows), seed


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_table_with_headers_of_its_own_comes_back_the_same(tmp_path, separator):
    for seed in range(25):
        rng = random.Random(seed)
        header = ["no", "said", "to whom"]
        rows = [[str(n), *("".join(rng.choices(PIECES, k=5)) for _ in "ab")] for n in range(8)]
        path = write(
            tmp_path / "data.csv",
            delimited([header, *rows], delimiter=separator, lineterminator="\r\n"),
        )
        assert streamed(path, text=("2",), encoding="utf-8")[:2] == (header, rows), seed


@pytest.mark.parametrize("separator", ";\t|")
def test_commas_in_every_text_do_not_hide_the_separator(tmp_path, separator):
    rows = [(f"Hello, {text}, thanks", label) for text, label in ROWS]
    assert pairs(read(write(tmp_path / "data.csv", delimited(rows, delimiter=separator)))) == rows


@pytest.mark.parametrize("header", [[HEADER], []])
def test_a_tsv_that_never_quotes_keeps_its_quote_marks(tmp_path, header):
    rows = [*ROWS, ('"Great" is not the word', "tech"), ('"Open the app', "tech"), *ROWS[:2]]
    text = "".join("\t".join(row) + "\n" for row in header + rows)
    assert pairs(read(write(tmp_path / "data.tsv", text))) == rows


def test_many_commas_do_not_outweigh_one_tab(tmp_path):
    rows = [(",".join([text] * (4 + n % 3)), label) for n, (text, label) in enumerate(ROWS)]
    text = "".join("\t".join(row) + "\n" for row in rows)
    assert pairs(read(write(tmp_path / "data.tsv", text))) == rows


def test_single_quotes_around_a_line_break_keep_it_in_one_row(tmp_path):
    rows = [("two\nlines", "tech"), *ROWS[3:]]
    text = delimited([HEADER, *rows], quotechar="'")
    assert pairs(read(write(tmp_path / "data.csv", text))) == rows


def test_a_quoted_cell_is_one_cell_even_if_its_lines_look_like_rows(tmp_path):
    rows = [[str(n), text] for n, text in enumerate(TEXTS)]
    rows[6][1] = "I was charged twice\n1,200 dollars is too much"
    _, found, said = streamed(save(tmp_path / "new.csv", [["id", "text"], *rows]))
    assert found == rows
    assert "quote marks join lines 8 to 9" in said[0]


def test_a_quote_mark_that_joins_the_lines_of_one_column_is_pointed_out(tmp_path):
    text = 'text\n"Urgent my card is late\nrefund me\nI bought a laptop 15"\nlast one\n'
    _, found, said = streamed(write(tmp_path / "new.csv", text))
    assert len(found) == 2
    assert "quote marks join lines 2 to 4" in said[0]


def test_a_real_cell_of_several_lines_survives_a_stray_quote_mark_before_it(tmp_path):
    text = delimited([HEADER, *ROWS]) + '"Great,tech\nplain,tech\n"Hi, Ana\nthanks",tech\n'
    added = [('"Great', "tech"), ("plain", "tech"), ("Hi, Ana\nthanks", "tech")]
    assert pairs(read(write(tmp_path / "data.csv", text))) == [*ROWS, *added]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("gap", [[], [()]])
def test_rows_above_a_header_are_kept_if_they_are_like_the_rest(tmp_path, suffix, gap):
    corpus = read(save(tmp_path / f"data.{suffix}", [*ROWS[:3], *gap, HEADER, *ROWS[3:]]))
    assert [row for row in pairs(corpus) if row != HEADER] == ROWS


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("again", [("Text", "Label"), ("TEXT ", "label")])
def test_joined_files_may_spell_their_header_differently(tmp_path, suffix, again):
    corpus = read(save(tmp_path / f"data.{suffix}", [HEADER, *ROWS[:4], again, *ROWS[4:]]))
    assert pairs(corpus) == ROWS
    assert "1 repeat of the header" in notes(corpus)


@pytest.mark.parametrize("header", [("text", "queue"), ("said", "queue")])
def test_a_row_of_headers_words_does_not_make_a_title_of_the_table(tmp_path, header):
    rows = [*ROWS[:4], ("message", "category"), *ROWS[4:]]
    assert pairs(read(save(tmp_path / "data.csv", [header, *rows]))) == rows


def test_numbers_in_a_title_do_not_make_it_data(tmp_path):
    rows = [(text, str(n % 3)) for n, text in enumerate(TEXTS)]
    path = save(tmp_path / "data.csv", [("Version", "2"), ("Rows", "8"), HEADER, *rows])
    assert pairs(read(path)) == rows
    assert rows[0] in pairs(read(save(path, [rows[0], HEADER, *rows[1:]])))


def test_the_word_text_among_documents_is_a_document(tmp_path):
    rows = [[text] for text in (*TEXTS[:2], "text", *TEXTS[2:])]
    assert streamed(save(tmp_path / "new.csv", rows))[1] == rows
