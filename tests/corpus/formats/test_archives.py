"""Compressed files and standard input."""

import bz2
import gzip
import io
import lzma
import sys
import tarfile
import tempfile
import zipfile

import pytest
from corpus.samples import HEADER, ROWS, TEXTS, delimited, notes, pairs, read, save, texts_in

from graphtext.core.errors import GraphtextError
from graphtext.corpus import limits
from graphtext.corpus.streaming import input_copy

CSV = delimited([HEADER, *ROWS]).encode()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def packed(path, suffix):
    packers = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
    pack = packers.get(suffix, lambda content: zipped({f"../in/{path.name}": content}))
    (target := path.with_name(f"{path.name}.{suffix}")).write_bytes(pack(path.read_bytes()))
    return target


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
@pytest.mark.parametrize("inner", ["csv", "jsonl", "parquet", "xlsx"])
def test_a_compressed_table_is_read_and_no_copy_stays(tmp_path, scratch, suffix, inner):
    path = packed(save(tmp_path / f"data.{inner}", [HEADER, *ROWS]), suffix)
    corpus = read(path)
    assert (corpus.name, pairs(corpus), texts_in(path)) == ("data", ROWS, TEXTS)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_the_limit_holds_once_unpacked_and_damage_is_named(tmp_path, scratch, monkeypatch, suffix):
    path = packed(save(tmp_path / "data.csv", [HEADER, *ROWS * 100]), suffix)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_BYTES", 5000)
        for reader in (read, texts_in):
            with pytest.raises(GraphtextError, match=r"unpacked, .* the limit of"):
                reader(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(GraphtextError, match=f"{path.name} cannot be unpacked"):
        read(path)
    assert not list(scratch.iterdir())


def test_a_zip_must_hold_one_table(tmp_path):
    path = tmp_path / "data.zip"
    path.write_bytes(zipped({"a.csv": CSV, "__MACOSX/._a.csv": "", "README.md": "", "d/": ""}))
    corpus = read(path)
    assert (pairs(corpus), notes(corpus)) == (
        ROWS,
        "Read 'a.csv' of data.zip, and not 'README.md'.",
    )
    path.write_bytes(zipped({"a.csv": CSV, "b.csv": CSV}))
    with pytest.raises(GraphtextError, match=r"several files: 'a\.csv', 'b\.csv'"):
        read(path)


def test_a_tar_archive_is_refused_by_name(tmp_path):
    with tarfile.open(tmp_path / "data.tar.gz", "w:gz") as archive:
        archive.add(save(tmp_path / "data.csv", [HEADER, *ROWS]), "data.csv")
    with pytest.raises(GraphtextError, match="is a tar archive"):
        texts_in(tmp_path / "data.tar.gz")


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (CSV, TEXTS),
        (gzip.compress(CSV), TEXTS),
        (delimited([("no", "said"), *enumerate(TEXTS)]).encode(), TEXTS),
        (b'text\n"a, b\nc"\n', ["a, b\nc"]),
        (b'{"text": "one"}\n', ["one"]),
        (b"I paid 1,200 dollars\nHello, there\n", ["I paid 1,200 dollars", "Hello, there"]),
    ],
    ids=range(6),
)
def test_standard_input(monkeypatch, scratch, content, texts):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    with input_copy("-") as path:
        assert texts_in(path) == texts
    assert not list(scratch.iterdir())
