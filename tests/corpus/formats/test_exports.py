"""What labelling tools and other libraries export."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpus.samples import ROWS, TEXTS, notes, pairs, read, save, texts_in, write

from graphtext.core.errors import GraphtextError
from graphtext.corpus.labels.sets import names_by_row

CLASSES = ["billing", "tech", "delivery"]


def json_lines(path, records):
    return write(path / "export.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def label_lists(corpus):
    return names_by_row(corpus.rows["label"])


def annotation(*names, control="topic", **more):
    return {"result": [{"from_name": control, "value": {"choices": list(names)}}], **more}


def tasks(path, *annotations):
    items = zip(TEXTS, annotations, strict=False)
    content = [
        {"id": n, "data": {"text": text}, "annotations": given, "predictions": [annotation("no")]}
        for n, (text, given) in enumerate(items)
    ]
    return write(path / "export.json", json.dumps(content))


def test_label_studio(tmp_path):
    path = tasks(tmp_path, *([annotation(label)] for _, label in ROWS))
    assert pairs(read(path)) == pairs(read(path, label="topic")) == ROWS
    assert texts_in(path) == TEXTS


def test_label_studio_settles_several_annotations(tmp_path):
    a, b = annotation("a"), annotation("b")
    skipped, truth = annotation("b", was_cancelled=True), annotation("b", ground_truth=True)
    corpus = read(tasks(tmp_path, [b, a, a], [a, b], [a, a, truth], [skipped], [], [skipped, a]))
    assert corpus.rows["label"].tolist() == ["a", "", "b", "", "", "a"]
    assert "1 task disagree" in notes(corpus)


def test_label_studio_with_several_choices_or_controls(tmp_path):
    assert label_lists(read(tasks(tmp_path, [annotation("b", "a")], [annotation("a")]))) == [
        ["a", "b"],
        ["a"],
    ]
    both = [
        [{"result": annotation(label)["result"] + annotation("hi", control="urgency")["result"]}]
        for _, label in ROWS
    ]
    assert read(tasks(tmp_path, *both), label="urgency").rows["label"].tolist() == ["hi"] * 8


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_label_studios_flat_exports(tmp_path, suffix):
    both = {"choices": ["a", "b"]} if suffix == "json" else '{"choices": ["a", "b"]}'
    rows = [("annotation_id", "annotator", "text", "topic"), (1, 1, "x", "a"), (2, 1, "y", both)]
    assert label_lists(read(save(tmp_path / f"export.{suffix}", rows))) == [["a"], ["a", "b"]]


def test_doccano(tmp_path):
    records = [{"id": 1, "text": text, "label": [label], "Comments": []} for text, label in ROWS]
    records.append({"id": 1, "text": "Not seen yet", "label": [], "Comments": []})
    assert pairs(read(json_lines(tmp_path, records))) == [*ROWS, ("Not seen yet", "")]
    early = [{"text": text, "annotations": [{"label": label, "user": 1}]} for text, label in ROWS]
    assert pairs(read(json_lines(tmp_path, early))) == ROWS


def test_spans_are_not_the_documents_labels(tmp_path):
    spans = [{"label": "PERSON", "start": 0, "end": 1}]
    records = ({"text": text, "annotations": spans, "topic": label} for text, label in ROWS)
    assert pairs(read(json_lines(tmp_path, records))) == ROWS


def test_prodigy_never_takes_a_rejected_label_as_true(tmp_path):
    answers = [("w", "a", "reject"), ("w", "b", "accept"), ("x", "a", "reject")]
    answers += [("y", "a", "ignore"), ("z", "a", "accept")]
    path = json_lines(tmp_path, ({"text": t, "label": c, "answer": a} for t, c, a in answers))
    corpus = read(path)
    assert pairs(corpus) == [("w", "b"), ("x", ""), ("y", ""), ("z", "a")]
    assert "2 texts whose label was rejected" in notes(corpus)
    assert texts_in(path) == list("wwxyz")


def test_prodigy_with_one_label_has_its_rejections_as_the_other_class(tmp_path):
    answers = {"x": "accept", "y": "reject", "z": "ignore"}
    path = json_lines(
        tmp_path, ({"text": t, "label": "SPAM", "answer": a} for t, a in answers.items())
    )
    assert pairs(read(path)) == [("x", "SPAM"), ("y", "not SPAM"), ("z", "")]


def test_prodigys_choices(tmp_path):
    answers = [("w", ["a", "b"], "accept"), ("x", [], "accept"), ("y", ["a"], "reject")]
    path = json_lines(tmp_path, ({"text": t, "accept": c, "answer": a} for t, c, a in answers))
    assert read(path).rows["label"].tolist() == ['["a", "b"]', "[]", ""]


def cats(label):
    return {name: float(name == label) for name in CLASSES}


def test_spacys_cats(tmp_path):
    assert (
        pairs(read(json_lines(tmp_path, ({"text": t, "cats": cats(c)} for t, c in ROWS)))) == ROWS
    )
    examples = json.dumps([[text, {"cats": cats(label)}] for text, label in ROWS])
    assert pairs(read(write(tmp_path / "pairs.json", examples))) == ROWS


def test_spacys_binary_file(tmp_path):
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    docs = [Doc(Vocab(), text.split()) for text in TEXTS]
    for doc, (_, label) in zip(docs, ROWS, strict=True):
        doc.cats = cats(label)
    DocBin(docs=docs).to_disk(path := tmp_path / "train.spacy")
    assert pairs(read(path)) == ROWS
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(GraphtextError, match=r"train\.spacy is not a spaCy"):
        read(path)


CLASS_LABEL = {"names": CLASSES, "_type": "ClassLabel"}


@pytest.mark.parametrize(
    ("feature", "values", "expected"),
    [
        (CLASS_LABEL, [2, -1, 0], ["delivery", "", "billing"]),
        (
            {"feature": CLASS_LABEL, "_type": "List"},
            [[0, 1], [], [-1]],
            ['["billing", "tech"]', "[]", ""],
        ),
        ([CLASS_LABEL], [[1], [0], None], ["tech", "billing", ""]),
        ("not a feature", [2, 1, 0], ["2", "1", "0"]),
    ],
)
def test_hugging_faces_class_names(tmp_path, feature, values, expected):
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    pq.write_table(
        pa.table({"text": TEXTS[:3], "label": values}, metadata=metadata), tmp_path / "a.parquet"
    )
    assert read(tmp_path / "a.parquet").rows["label"].tolist() == expected


RASA = """version: "3.1"
nlu:
- intent: no
  examples: |
    - not [today](date), thanks
    - never in [Rome]{"entity": "city"} [sic]
- synonym: credit
  examples: |
    - credit card
- intent: faq/hours
  examples:
  - text: |
      when are you open
    metadata: {sentiment: neutral}
"""


@pytest.mark.parametrize("name", ["nlu.yml", "nlu.txt"])
def test_rasa(tmp_path, name):
    assert pairs(read(write(tmp_path / name, RASA))) == [
        ("not today, thanks", "no"),
        ("never in Rome [sic]", "no"),
        ("when are you open", "faq/hours"),
    ]
    with pytest.raises(GraphtextError, match=r"not valid YAML.*line 15"):
        read(write(tmp_path / name, RASA + "\t- intent: [x"))


ARFF = """% Tickets, invented
@RELATION 'some tickets'

@attribute 'the text' string
@ATTRIBUTE @@class@@ {'card, lost',tech}
@data
'I can\\'t pay, 5%\\nHelp', tech % a comment
% another
"Where is it", 'card, lost', {2}
unquoted,?
{0 'a sparse row'}
{0 'and another', 1 tech}
"""


@pytest.mark.parametrize("name", ["data.arff", "data.txt"])
def test_arff(tmp_path, name):
    assert pairs(read(write(tmp_path / name, ARFF))) == [
        ("I can't pay, 5%\nHelp", "tech"),
        ("Where is it", "card, lost"),
        ("unquoted", ""),
        ("a sparse row", "card, lost"),
        ("and another", "tech"),
    ]


@pytest.mark.parametrize("line", ["'not closed,tech", "a,b,c", "{7 x}"])
def test_a_bad_arff_row_is_named(tmp_path, line):
    with pytest.raises(GraphtextError, match="line 13 does not fit"):
        read(write(tmp_path / "data.arff", ARFF + line))


@pytest.mark.parametrize(
    "form",
    [
        "__label__{label}\t{text}",
        '__label__{label}\t"{escaped}"',
        "{text}\t__label__{label}",
        "__label__{label} , {text}",
        "__label__{label},{text}",
        '"__label__{label}";"{escaped}"',
        "  __LABEL__{label}  {text} ",
    ],
)
def test_fasttext_as_people_write_it(tmp_path, form):
    lines = (form.format(text=t, label=c, escaped=t.replace('"', '""')) for t, c in ROWS)
    assert pairs(read(write(tmp_path / "data.txt", "\n".join(lines)))) == ROWS


@pytest.mark.parametrize("form", ['__label__a,"{}"', '__label__a;"{}"', '"{}"\t__label__a'])
def test_fasttext_as_a_table_with_texts_of_several_lines(tmp_path, form):
    text = "Hello,\nit is late\nThanks"
    assert (
        pairs(read(write(tmp_path / "data.csv", f"{form.format(text)}\n" * 2))) == [(text, "a")] * 2
    )


def test_fasttext_before_a_tab_may_have_spaces_in_labels_and_lines_in_texts(tmp_path):
    lines = '__label__card charge\t"Hello,\nit is ""wrong""\nThanks"\n__label__web login\t"Stray\n'
    lines += '__label__card charge\tthe screen is 15"\n__label__tech no tab here\n'
    rows = [('Hello,\nit is "wrong"\nThanks', "card charge"), ('"Stray', "web login")]
    rows += [('the screen is 15"', "card charge"), ("no tab here", "tech")]
    assert pairs(read(write(tmp_path / "data.tsv", lines))) == rows


@pytest.mark.parametrize(
    "both", ["__label__a __label__b x", "__label__a,__label__b x y", "__label__a x __label__b"]
)
def test_fasttext_with_several_labels(tmp_path, both):
    assert label_lists(read(write(tmp_path / "data.txt", f"{both}\n__label__a y\n"))) == [
        ["a", "b"],
        ["a"],
    ]
