"""A folder per class, and the TextGCN layout."""

import json

import pytest
from corpus.samples import ROWS, notes, pairs, read, shared, texts_in, write

from graphtext.core.errors import GraphtextError
from graphtext.corpus.formats.textgcn import read_textgcn


def class_folders(root, rows=ROWS, encoding="utf-8"):
    for number, (text, label) in enumerate(rows):
        write(root / label / f"{number}.txt", f"{text}\r\n", encoding)
    return root


def textgcn(root, index, texts, encoding="utf-8"):
    write(root / "corpus" / "mine.txt", texts, encoding)
    return write(root / "mine.txt", index, encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_folder_per_class(tmp_path, encoding):
    corpus = read(class_folders(tmp_path / "mail", encoding=encoding))
    assert sorted(pairs(corpus)) == sorted(ROWS)
    assert (corpus.name, corpus.rows["origin"][0]) == ("mail", "mail/billing/0.txt")


def test_what_is_not_a_document_is_skipped_and_named(tmp_path):
    class_folders(tmp_path)
    for name in ("README.md", "tech/scan.pdf", "tech/.DS_Store", "tech/Thumbs.db", ".git/x/y"):
        write(tmp_path / name, "not a document")
    write(tmp_path / "tech" / "2024" / "deep", "A deeper one")
    write(tmp_path / "unlabelled" / "new.txt", "A new one")
    (tmp_path / "tech" / "loop").symlink_to(tmp_path)
    corpus = read(tmp_path)
    assert sorted(pairs(corpus)) == sorted([*ROWS, ("A deeper one", "tech"), ("A new one", "")])
    assert "README.md" in notes(corpus)
    assert "scan.pdf" in notes(corpus)


def test_train_and_test_folders(tmp_path):
    class_folders(tmp_path / "Train", ROWS[:2])
    class_folders(tmp_path / "test", ROWS[2:3])
    for corpus in (read(tmp_path), read(tmp_path / "Train", tmp_path / "test")):
        assert pairs(corpus) == ROWS[:3]
        assert (corpus.rows["split"] == "test").tolist() == [False, False, True]


def test_train_may_be_a_class(tmp_path):
    rows = [("By road", "bus"), ("By rail", "train")]
    assert pairs(read(class_folders(tmp_path, rows))) == rows


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("train.csv", {}, "no text files, only 'train.csv'"),
        ("a.txt", {}, "no folders of documents"),
        ("tech/a.txt", {"label": "kind"}, "no column 'kind'"),
    ],
)
def test_a_folder_that_cannot_be_used(tmp_path, name, options, message):
    write(tmp_path / name, "words")
    with pytest.raises(GraphtextError, match=message):
        read(tmp_path, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_textgcn_layout(tmp_path, encoding, ending):
    index = "0\ttraining\t01\n1\ttrain\t1\n2\tbydate-test\t1\n\n".replace("\n", ending)
    texts = "A good café near the station\n\nform\ffeed and\rreturn\n\n".replace("\n", ending)
    corpus = read(textgcn(tmp_path, index, texts, encoding))
    expected = [("A good café near the station", "01"), ("", "1"), ("form\ffeed and\rreturn", "1")]
    assert pairs(corpus) == expected
    assert corpus.rows["split"].tolist() == ["train", "train", "test"]


@pytest.mark.parametrize(
    ("index", "message"),
    [("0\ttrain\ta\n", "1 document, but .* 2 lines"), ("0\ttrain\ta\n1 test b\n", "line 2")],
)
def test_a_broken_textgcn_layout(tmp_path, index, message):
    with pytest.raises(GraphtextError, match=message):
        read(textgcn(tmp_path, index, "one\ntwo\n"))


@pytest.mark.parametrize(
    ("name", "train", "test", "classes"),
    [
        ("mr", 7108, 3554, 2),
        ("R8", 5485, 2189, 8),
        ("R52", 6532, 2568, 52),
        ("ohsumed", 3357, 4043, 23),
        ("20ng", 11314, 7532, 20),
    ],
)
def test_the_benchmarks(name, train, test, classes):
    data = shared("benchmarks/data")
    rows = read_textgcn(data / f"{name}.txt", data / "corpus" / f"{name}.txt", "latin-1")
    assert rows["split"].value_counts().to_dict() == {"train": train, "test": test}
    assert rows["label"].nunique() == classes


def json_folders(root, record):
    rows = [(json.dumps(record(text, label)), label) for text, label in ROWS]
    for file in list(class_folders(root, rows).glob("*/*.txt")):
        file.rename(file.with_suffix(".json"))
    return root


@pytest.mark.parametrize(
    "record",
    [
        lambda text, label: {"text": text, "votes": 3, "queue": label},
        lambda text, label: {"queue": label, "ticket": {"said": text}},
        lambda text, label: [{"body": text, "label": label}],
        lambda text, label: text,
    ],
)
def test_a_json_file_gives_only_its_text(tmp_path, record):
    assert sorted(pairs(read(json_folders(tmp_path, record)))) == sorted(ROWS)
    assert sorted(texts_in(tmp_path)) == sorted(text for text, _ in ROWS)


def test_an_unclear_key_is_asked_for_and_a_file_without_it_is_named(tmp_path):
    json_folders(tmp_path, lambda text, _: {"asked": text, "replied": f"We looked into {text}"})
    with pytest.raises(GraphtextError, match=r"'asked', 'replied'.*--text"):
        read(tmp_path)
    corpus = read(tmp_path, tmp_path, text=("asked",))
    assert (sorted(pairs(corpus)), corpus.text_columns) == (sorted(ROWS * 2), ("asked",))
    write(tmp_path / "tech" / "info.json", '{"version": 2}')
    with pytest.raises(GraphtextError, match=r"info\.json has no key 'asked'"):
        read(tmp_path, text=("asked",))
