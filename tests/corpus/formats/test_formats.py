"""Every format gives the same rows, however it was saved."""

import csv
import gzip
import json
import random
from itertools import product
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from corpus.samples import (
    HEADER,
    ROWS,
    delimited,
    notes,
    pairs,
    read,
    save,
    shared,
    workbook,
    write,
)

from graphtext.core.errors import GraphtextError
from graphtext.corpus import limits
from graphtext.corpus.out_of_scope import read_examples
from graphtext.corpus.sources import open_corpus
from graphtext.corpus.streaming import UnopenedFile
from graphtext.corpus.table import ReadOptions

GRIDS = ["csv", "tsv", "xlsx"]
TABLES = [*GRIDS, "jsonl", "json", "parquet"]
CLEAN = [HEADER, *ROWS]
TEXT_FILES = {
    "data.csv": delimited(CLEAN),
    "data.tsv": delimited(CLEAN, delimiter="\t"),
    "data.jsonl": "".join(
        json.dumps({"text": t, "label": c}, ensure_ascii=False) + "\n" for t, c in ROWS
    ),
    "data.txt": "".join(f"__label__{label} {text}\n" for text, label in ROWS),
}
LAYOUTS = {
    "no header": ROWS,
    "unknown header": [("customer_words", "queue"), *ROWS],
    "header in capitals": [(" TEXT ", "Label"), *ROWS],
    "title": [("Tickets of March",), (), *CLEAN],
    "padded title": [("Comments", ""), *CLEAN],
    "title above unknown header": [("Tickets of March",), ("customer_words", "queue"), *ROWS],
    "details above header": [("Description", "Tickets"), ("Owner", "Ana"), *CLEAN],
    "empty rows": [(), HEADER, ("", ""), *ROWS[:3], (), (" ",), *ROWS[3:], ("", "")],
    "trailing columns": [(*row, "", "") for row in CLEAN],
    "trailing columns below header": [HEADER, *((*row, "") for row in ROWS)],
    "leading column": [("", *row) for row in CLEAN],
    "label first": [row[::-1] for row in ROWS],
    "joined files": [*CLEAN[:4], HEADER, *CLEAN[4:]],
}


@pytest.mark.parametrize("suffix", TABLES)
def test_a_table_keeps_its_cells_and_its_labels_stay_text(tmp_path, suffix):
    rows = [*ROWS, ('Two\n\nlines, "quoted"\tand a tab', "01"), ("", "1"), ("NA", "NA")]
    rows += [("null", "None"), ("Nobody labelled this", "")]
    corpus = read(save(tmp_path / f"data.{suffix}", [HEADER, *rows]))
    assert pairs(corpus) == rows
    assert (corpus.name, corpus.text_columns, corpus.label_column) == ("data", ("text",), "label")
    assert corpus.notes == []


@pytest.mark.parametrize("suffix", GRIDS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, suffix, layout):
    assert pairs(read(save(tmp_path / f"data.{suffix}", LAYOUTS[layout]))) == ROWS


@pytest.mark.parametrize("header", [[HEADER], []])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "style",
    [
        {},
        {"quoting": csv.QUOTE_ALL},
        {"quotechar": "'"},
        {"quotechar": "'", "quoting": csv.QUOTE_ALL},
        {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL},
    ],
)
def test_separators_and_quote_marks(tmp_path, header, separator, style):
    path = write(tmp_path / "data.csv", delimited(header + ROWS, delimiter=separator, **style))
    assert pairs(read(path)) == ROWS


def test_spaces_around_quoted_cells(tmp_path):
    lines = [f'{label}, "{text.replace(chr(34), chr(34) * 2)}" \n' for text, label in CLEAN]
    assert pairs(read(write(tmp_path / "data.csv", "".join(lines)))) == ROWS


def test_a_separator_is_declared_or_given(tmp_path):
    text = delimited(CLEAN, delimiter="~")
    assert pairs(read(write(tmp_path / "a.csv", f"sep=~\n{text}"))) == ROWS
    assert pairs(read(write(tmp_path / "b.csv", text), separator="~")) == ROWS
    with pytest.raises(GraphtextError, match="--separator"):
        read(tmp_path / "b.csv")
    with pytest.raises(GraphtextError, match="one character"):
        read(tmp_path / "b.csv", separator="~~")


@pytest.mark.parametrize("name", TEXT_FILES)
@pytest.mark.parametrize(
    ("encoding", "ending"),
    [
        *product(["utf-8", "utf-8-sig", "utf-16"], ["\n", "\r\n", "\r", "\n\n"]),
        *product(["cp1252"], ["\n", "\r\n", "\n\n"]),
        ("mac_roman", "\r"),
    ],
)
def test_encodings_and_line_ends(tmp_path, name, encoding, ending):
    corpus = read(write(tmp_path / name.upper(), TEXT_FILES[name].replace("\n", ending), encoding))
    assert pairs(corpus) == ROWS
    assert ("--encoding" in notes(corpus)) == (not encoding.startswith("utf"))


@pytest.mark.parametrize("label", ["café", "über", "£5", "°C"])
def test_a_tiny_utf8_file_is_not_taken_for_cp1252(tmp_path, label):
    assert pairs(read(write(tmp_path / "data.csv", f"text,label\n€,{label}\n"))) == [("€", label)]


def test_a_code_fence_around_a_table_is_no_row(tmp_path):
    corpus = read(write(tmp_path / "data.csv", f"```csv\n{delimited(CLEAN)}```\n"))
    assert pairs(corpus) == ROWS


RUSSIAN = [("Привет, как у тебя дела", "да"), ("это очень плохой фильм", "нет")]
POLISH = [("Naliczono opłatę dwa razy", "płatność"), ("Paczka nie dotarła na czas", "dostawa")]


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        ("cp1250", POLISH),
        ("cp1251", RUSSIAN),
        ("utf-16-le", RUSSIAN),
        ("gb18030", [("我的包裹还没有到", "配送"), ("为什么扣了两次钱", "账单")]),
        ("cp932", [("①荷物がまだ届きません", "配送"), ("二重に請求されました", "請求")]),
        ("utf-8", [("The old export says cafÃ© and donâ€™t", "a"), ("A new café", "b")]),
    ],
)
def test_the_encoding_is_detected(tmp_path, encoding, rows):
    assert pairs(read(write(tmp_path / "data.csv", delimited([HEADER, *rows]), encoding))) == rows


@pytest.mark.parametrize("text", ["I paid £5 twice", "I can’t log in", "wait… what"])
def test_one_sign_in_an_english_file_from_windows(tmp_path, text):
    path = write(tmp_path / "data.csv", f"text,label\r\n{text},a\r\n", "cp1252")
    assert pairs(read(path)) == [(text, "a")]


@pytest.mark.parametrize(
    "text", ["\x1b$B$3$s\x1b(B", "~{<:Ky2;S{#,NpJ)l6HK!#~}", "+AGEAYgBj-", "<meta charset=koi8-r>"]
)
@pytest.mark.parametrize("last", ["plain", "Iâ€™ve a café"])
def test_valid_utf8_is_never_changed(tmp_path, text, last):
    rows = [(text, "a"), (last, "b")]
    assert pairs(read(write(tmp_path / "data.csv", delimited([HEADER, *rows])))) == rows


@pytest.mark.parametrize("encoding", ["cp850", "utf-8", "utf-8-sig"])
def test_the_encoding_option_covers_side_files_unless_they_are_unicode(encoding):
    write(Path("data.csv"), "text,label\nGröße,\nÄrger,müde\n", "cp850")
    write(Path("more.csv"), "text,label\nGröße,süß\n", encoding)
    write(Path("classes.csv"), "label,description\nsüß,Größe\n", encoding)
    options = ReadOptions(encoding="cp850", label_files=("more.csv",), classes="classes.csv")
    corpus = open_corpus("data.csv", "more.csv", options, {}, Path())
    assert pairs(corpus) == [("Größe", "süß"), ("Ärger", "müde"), ("Größe", "süß")]
    assert corpus.descriptions == {"süß": "Größe"}
    examples = read_examples(UnopenedFile("more.csv", {}), {"text_columns": []}, options)
    assert examples["text"].tolist() == ["Größe"]


def test_the_encoding_option_overrules_detection(tmp_path):
    path = write(tmp_path / "data.csv", delimited([HEADER, *RUSSIAN]), "cp1251")
    assert pairs(read(path, encoding="cp1252"))[0][1] == "äà"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1250"])
def test_the_first_accent_may_come_late_in_a_big_file(tmp_path, encoding):
    rows = [*[("paczka nie dotarla na czas " * 60, "tech")] * 4000, *POLISH]
    corpus = read(write(tmp_path / "data.csv", delimited([HEADER, *rows]), encoding))
    assert pairs(corpus)[-2:] == POLISH


@pytest.mark.parametrize(("encoding", "cause"), [("utf-8", "caf"), ("klingon", "klingon")])
def test_a_wrong_encoding_is_explained(tmp_path, encoding, cause):
    with pytest.raises(GraphtextError, match=cause):
        read(write(tmp_path / "data.csv", delimited(CLEAN), "cp1252"), encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
@pytest.mark.parametrize("offset", range(3))
def test_a_character_cut_by_the_encoding_sample_does_no_harm(tmp_path, encoding, offset):
    rows = [("x" * offset + "今天天气很好我们出去玩吧" * 10_000, "好")] * 2
    assert pairs(read(write(tmp_path / "data.csv", delimited([HEADER, *rows]), encoding))) == rows


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("start", [1, 400])
@pytest.mark.parametrize("closed", [False, True])
def test_a_stray_quote_mark_swallows_no_rows_of_a_broken_file(tmp_path, separator, start, closed):
    rows = [(f"ticket number {n} is open", "ab"[n % 2]) for n in range(420)]
    rows[start] = ('"Great service I must say', "a")
    rows[start + 5] = ('the screen is 15"' if closed else "the screen is wide", "b")
    rows[410] = ('no writer leaves a " bare', "a")
    text = "".join(separator.join(row) + "\n" for row in [HEADER, *rows])
    corpus = read(write(tmp_path / "data.csv", text))
    assert pairs(corpus) == rows
    assert f"line {start + 2}" in notes(corpus)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('"Hello, I wonder,tech', "line 10: a quote mark is not closed: "),
        ('"Hello, I was cut sh', "line 10: a quote mark is not closed: "),
        ("Hello, I wonder,tech", "row 10 has more cells"),
    ],
)
def test_a_broken_row_is_named(tmp_path, line, message):
    with pytest.raises(GraphtextError, match=message):
        read(write(tmp_path / "data.csv", delimited(CLEAN) + line))


def test_a_short_row_is_kept_with_a_note(tmp_path):
    corpus = read(write(tmp_path / "data.csv", delimited([*CLEAN, ["No label here"]])))
    assert pairs(corpus)[-1] == ("No label here", "")
    assert "too few cells, first row 10" in notes(corpus)


@pytest.mark.parametrize("seed", range(20))
def test_whatever_csv_writes_is_read_back(tmp_path, seed):
    rng = random.Random(seed)
    pieces = ["word", "more words", ", ", "; ", ",", '"', "'", "\n", "\t", "|", "\\", " ", "12"]
    rows = [(f"A{''.join(rng.choices(pieces, k=8))}z", rng.choice("xy")) for _ in range(30)]
    text = delimited([HEADER, *rows], delimiter=rng.choice(",;\t|"))
    assert pairs(read(write(tmp_path / "data.csv", text))) == rows


def test_origins_are_rows_as_a_spreadsheet_counts_them(tmp_path):
    rows = [("Title",), (), HEADER, ("two\nlines", "a"), (), ("one line", "b")]
    for name in ("data.csv", "data.xlsx"):
        origins = read(save(tmp_path / name, rows)).rows["origin"].tolist()
        assert origins == [f"{name}, row 4", f"{name}, row 6"]


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "parquet"])
def test_numbers_become_text_as_a_person_sees_them(tmp_path, suffix):
    rows = [HEADER, ("one", 1.0), ("half", 0.5), ("none", None), ("big", 20240101.0)]
    labels = read(save(tmp_path / f"data.{suffix}", rows)).rows["label"]
    assert labels.tolist() == ["1", "0.5", "", "20240101"]


def test_parquet_from_pandas(tmp_path):
    frame = pd.DataFrame({"words": ["a good film", "a bad film"], "y": [0.1, None]}, index=[7, 3])
    frame.astype({"y": "float32", "words": "category"}).to_parquet(tmp_path / "data.parquet")
    assert pairs(read(tmp_path / "data.parquet")) == [("a good film", "0.1"), ("a bad film", "")]


def test_json_keys_may_vary_between_lines(tmp_path):
    text = '{"text": "a \\ud83d"}\n{"Label": "x", "Text": "b"}\n{"text": "c", "label": "y"}\n'
    assert pairs(read(write(tmp_path / "d.jsonl", text))) == [
        ("a \ufffd", ""),
        ("b", "x"),
        ("c", "y"),
    ]


@pytest.mark.parametrize("line", ['{"text": "cut sh', "[1, 2]", "[" * 100_000], ids=range(3))
def test_a_bad_json_line_is_named(tmp_path, line):
    with pytest.raises(GraphtextError, match="line 9"):
        read(write(tmp_path / "data.jsonl", TEXT_FILES["data.jsonl"] + line))


def test_fasttext_labels_may_come_last_or_not_at_all(tmp_path):
    path = write(tmp_path / "data.txt", "good, very good __label__a\nno label\n__label__b\tbad\n")
    assert pairs(read(path)) == [("good, very good", "a"), ("no label", ""), ("bad", "b")]


def test_the_sheet_with_documents_is_chosen_and_the_others_named(tmp_path):
    corpus = read(workbook(tmp_path / "b.xlsx", About=[("Made by Ana",)], Empty=[], Data=CLEAN))
    assert pairs(corpus) == ROWS
    assert "not 'About'" in notes(corpus)
    assert corpus.rows["origin"][0] == "b.xlsx, sheet Data, row 2"


def test_rival_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "b.xlsx", March=CLEAN, April=CLEAN[:4])
    with pytest.raises(GraphtextError, match=r"'March'.*'April'.*--sheet"):
        read(path)
    with pytest.raises(GraphtextError, match="no sheet 'May'"):
        read(path, sheet="May")
    assert pairs(read(path, sheet="april")) == pairs(read(path, sheet="2")) == ROWS[:3]
    assert len(read(path, test=save(tmp_path / "t.csv", CLEAN), sheet="April").rows) == 11


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path):
    path = save(tmp_path / "b.xlsx", CLEAN)
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("B8:B9")
    book.save(path)
    assert pairs(read(path)) == ROWS


@pytest.mark.parametrize("suffix", [*TABLES, "txt"])
@pytest.mark.parametrize(
    "content",
    [None, b"", b"\n \n", random.Random(0).randbytes(3000), gzip.compress(b"a,b")],
    ids=["missing", "empty", "blank", "binary", "gzip"],
)
def test_a_useless_file_is_refused_by_name(tmp_path, suffix, content):
    path = tmp_path / f"data.{suffix}"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(GraphtextError, match=path.name):
        read(path)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "json"])
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    path = save(tmp_path / f"data.{suffix}", CLEAN)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(GraphtextError, match=path.name):
        read(path)


@pytest.mark.parametrize("suffix", GRIDS)
def test_a_header_alone_is_empty(tmp_path, suffix):
    with pytest.raises(GraphtextError, match="empty"):
        read(save(tmp_path / f"data.{suffix}", [HEADER]))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_document_may_have_over_a_million_characters(tmp_path, suffix):
    rows = [("long, long words\n" * 70_000 + "end", "tech"), *ROWS]
    assert pairs(read(save(tmp_path / f"data.{suffix}", [HEADER, *rows]))) == rows


@pytest.mark.parametrize("suffix", TABLES)
@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CHARACTERS"])
def test_limits(tmp_path, monkeypatch, suffix, limit):
    monkeypatch.setattr(limits, limit, 35)
    with pytest.raises(GraphtextError, match="the limit of"):
        read(save(tmp_path / f"data.{suffix}", CLEAN))


@pytest.mark.parametrize(
    ("name", "rows", "classes"),
    [("banking77/train.csv", 10_003, 77), ("thucnews-titles/dev.txt", 10_000, 10)],
)
def test_real_files_need_no_flags(name, rows, classes):
    table = read(shared(f"corpora/{name}")).rows
    assert (len(table), table["label"].nunique()) == (rows, classes)


@pytest.mark.parametrize(
    "body", ['a","b\n' * 20_000, f'"a"{" " * 300_000}x,b\n'], ids=["reopened", "padded"]
)
def test_runs_of_stray_quote_marks_lose_no_row(tmp_path, body):
    path = write(tmp_path / "data.csv", delimited(CLEAN) + body)
    assert len(read(path).rows) == len(ROWS) + body.count("\n")
