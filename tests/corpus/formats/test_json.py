"""JSON in the shapes that pandas and web services write, and structured files that are refused."""

import json

import pandas as pd
import pytest
from corpus.samples import HEADER, ROWS, TEXTS, notes, pairs, read, shared, texts_in, write

from graphtext.core.errors import GraphtextError

FRAME = pd.DataFrame(ROWS, columns=HEADER)
RECORDS = FRAME.to_dict("records")
SHAPES = {
    "wrapped": {"data": RECORDS},
    "a reply": {"message": "ok", "errors": [], "tags": ["x"], "result": {"items": RECORDS}},
    "beside other lists": {"links": [{"rel": "next"}], "results": RECORDS},
    "search hits": {"hits": {"hits": [{"_id": "a", "_source": r} for r in RECORDS]}},
    "dataset viewer": {"features": [{"name": "text"}], "rows": [{"row": r} for r in RECORDS]},
    "lists of columns": FRAME.to_dict("list"),
    "by id": {f"ticket-{n}": record for n, record in enumerate(RECORDS)},
    "arrays under a header": [HEADER, *ROWS],
    "a sheet's values": {"range": "A1:B9", "values": [HEADER, *ROWS]},
}


@pytest.mark.parametrize("name", ["data.json", "data.txt"])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(tmp_path, shape, indent, name):
    path = write(tmp_path / name, json.dumps(SHAPES[shape], indent=indent))
    assert pairs(read(path)) == ROWS
    assert texts_in(path) == TEXTS


@pytest.mark.parametrize("header", [HEADER, ("said", "queue")])
@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table", "values"])
def test_what_pandas_writes(tmp_path, orient, header):
    frame = FRAME.set_axis(header, axis=1).set_axis(range(20, 4, -2))
    frame.to_json(tmp_path / "data.json", orient=orient)
    assert pairs(read(tmp_path / "data.json")) == ROWS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(TEXTS)),
        ("a.txt", json.dumps(TEXTS)),
        ("a.json", json.dumps({"texts": TEXTS, "top_k": 1})),
        ("a.json", FRAME["text"].to_json()),
        ("a.json", json.dumps({"message": "ok", "data": TEXTS})),
        ("a.json", json.dumps({"query": "cards", "results": [{"title": t} for t in TEXTS]})),
        ("a.jsonl", "\n".join(map(json.dumps, TEXTS))),
        ("a.jsonl", "\n".join(map(json.dumps, ROWS))),
        ("a.jsonl", "\n".join(json.dumps({"data": p}) for p in (RECORDS[:3], RECORDS[3:]))),
        ("a.json", "\n".join(json.dumps(record, indent=1) for record in RECORDS)),
    ],
    ids=range(10),
)
def test_other_lists_of_texts(tmp_path, name, content):
    assert texts_in(write(tmp_path / name, content)) == TEXTS


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_one_object_with_a_text_is_one_document(tmp_path, name):
    record = {"body": "Hello", "tags": ["a", "b"], "spans": [{"start": 0}]}
    assert texts_in(write(tmp_path / name, json.dumps(record))) == ["Hello"]


def test_an_inner_key_is_named_by_its_path(tmp_path):
    records = [{"text": text, "meta": {"label": label}} for text, label in ROWS]
    assert pairs(read(write(tmp_path / "a.json", json.dumps(records)), label="meta.label")) == ROWS


def test_lists_named_as_splits_are_the_split(tmp_path):
    content = {"train": ROWS[:5], "val": ROWS[5:6], "test": ROWS[6:], "spare": ROWS[:1]}
    corpus = read(write(tmp_path / "a.json", json.dumps(content, indent=1)))
    assert pairs(corpus) == ROWS
    assert corpus.rows["split"].tolist() == ["train"] * 5 + ["validation", "test", "test"]
    assert "not 'spare'" in notes(corpus)


def test_rival_lists_need_a_choice(tmp_path):
    path = write(tmp_path / "a.json", json.dumps({"march": RECORDS[:4], "april": RECORDS[4:]}))
    with pytest.raises(GraphtextError, match=r"'march' \(4 rows\), 'april'.*--sheet"):
        read(path)
    with pytest.raises(GraphtextError, match="no list 'may'"):
        read(path, sheet="may")
    assert pairs(read(path, sheet="april")) == ROWS[4:]


def test_clinc150_needs_no_flags():
    rows = read(shared("corpora/clinc150/data_full.json")).rows
    assert (len(rows), rows["label"].nunique(), sum(rows["split"] == "test")) == (22_500, 150, 4500)


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.json", '{"error": "Not found"}', "JSON"),
        ("a.txt", '{\n "size": 1,\n "inner": {"on": true}\n}', "JSON"),
        ("a.json", "[1, 2, 3]", "JSON"),
        ("a.json", "42", "JSON"),
        ("a.json", '[{"id": "a1", "messages": [{"role": "user", "content": "hi"}]}]', "JSON"),
        ("a.txt", '[\n "cut",\n "sho', "JSON"),
        ("a.txt", "{'text': 'Python'}\n{'text': 'not JSON'}\n", "JSON"),
        ("a.csv", '<?xml version="1.0"?>\n<rows/>', "XML"),
        ("a.txt", "<rows>\n<row>one</row>\n</rows>\n", "XML"),
        ("a.txt", "<rows><row>one</row></rows>\n", "XML"),
        ("a.xls", "<table><tr><td>one</td></tr>\n</table>", "HTML"),
        ("a.csv", "<!DOCTYPE html>\n<title>Sign in</title>", "HTML"),
        ("a.yml", "intents:\n- greet\n", "YAML"),
        ("a.csv", "version https://git-lfs.github.com/spec/v1\nsize 1\n", "a Git LFS pointer"),
        ("a.txt", "{\\rtf1\\ansi hello}", "an RTF"),
    ],
    ids=range(15),
)
def test_structure_that_cannot_be_read_is_refused_by_name(tmp_path, name, content, kind):
    with pytest.raises(GraphtextError, match=f"{name} is (not valid )?{kind}"):
        texts_in(write(tmp_path / name, content))


@pytest.mark.parametrize(
    "first", ["<p><b>Hi</b></p>", "<user> thanks", "<3 it", '["sic"] he said', "[[wiki]]", "% off"]
)
def test_documents_may_open_with_a_tag_or_a_bracket(tmp_path, first):
    assert texts_in(write(tmp_path / "a.txt", f"{first}\n{first}\n")) == [first, first]
