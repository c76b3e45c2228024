import bz2
import gzip
import os
import re
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import GERMAN, tickets

from graphtext.core.errors import GraphtextError
from graphtext.text.vectors.sources import open_vectors

NAMES = ["The", "the", ". . .", "Größe", "GRÖßE", "12", "cat"]
TABLE = np.arange(len(NAMES) * 3, dtype=np.float32).reshape(-1, 3) / 4
WORDS = ["12", "cat", "dog", "größe", "the"]
EXPECTED = np.stack([TABLE[5], TABLE[6], np.zeros(3), TABLE[3], TABLE[1]])

ROWS = list(zip(NAMES, TABLE, strict=True))
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in ROWS).encode()
FASTTEXT = b"7 3\n" + GLOVE.replace(b"\n", b" \n")
BINARY = b"7 3\n" + b"".join(w.replace(" ", "_").encode() + b" " + r.tobytes() for w, r in ROWS)


def look_up(name, content, words=WORDS, language=None):
    Path(name).write_bytes(content)
    return open_vectors(name, language).lookup(words)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE),
        ("windows.txt", b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n\r\n")),
        ("tabs.tsv", GLOVE.replace(b" ", b"\t")),
        ("cc.vec", FASTTEXT),
        ("cc.vec.gz", gzip.compress(FASTTEXT)),
        ("glove.txt.bz2", bz2.compress(GLOVE)),
        ("news.bin", BINARY),
        ("news.BIN.GZ", gzip.compress(BINARY)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_gives_the_same_rows(name, content):
    np.testing.assert_array_equal(look_up(name, content), EXPECTED)


def test_an_archive_of_several_files_needs_one_named():
    with zipfile.ZipFile("glove.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("glove.3d.txt", GLOVE)
        archive.writestr("__MACOSX/._glove.3d.txt", "litter")
    np.testing.assert_array_equal(open_vectors("glove.zip").lookup(WORDS), EXPECTED)
    with zipfile.ZipFile("glove.zip", "a") as archive:
        archive.writestr("glove.2d.txt", "cat 1 2")
    with pytest.raises(GraphtextError, match=re.escape(f"vectors=glove.zip{os.sep}glove.2d.txt")):
        open_vectors("glove.zip").lookup(WORDS)
    two, three = (open_vectors(f"glove.zip/glove.{width}d.txt") for width in (2, 3))
    assert two.lookup(["cat"]).tolist() == [[1, 2]]
    assert two.identity() != three.identity()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("narrower.txt", GLOVE + b"other 1 2\n", "line 8 has 2 numbers, but the file's width is 3"),
        ("wider.txt", GLOVE + b"other 1 2 3 4\n", "line 8 has 4 numbers"),
        ("header.vec", FASTTEXT.replace(b"7 3", b"7 300"), "line 2 has 3 numbers"),
        ("short.vec", FASTTEXT.replace(b"7 3", b"9 3"), "ends after 7 of its 9"),
        ("short.bin", BINARY[:-2], "ends after 6 of its 7"),
        ("short.vec.gz", gzip.compress(FASTTEXT)[:-12], "cannot be unpacked"),
        ("commas.txt", GLOVE + b"dog 0,1 0,2 0,3\n", "line 8 is not a word and numbers"),
        ("nan.txt", GLOVE + b"dog nan 1 1\n", "not finite"),
        ("prose.txt", b"My word vectors\n" + GLOVE, "line 1 is not a word and 2 to"),
        ("cc.bin", (793712314).to_bytes(4, "little") + b"\0" * 9, r"its \.vec file"),
        ("empty.txt", b"", "ends after 0"),
        ("not.zip", GLOVE, "cannot be unpacked"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-5:] else "",
)
def test_faults_are_named(name, content, message):
    with pytest.raises(GraphtextError, match=message):
        look_up(name, content)


def test_only_the_vocabulary_is_kept():
    numbers = " 0.12345" * 100
    Path("big.txt").write_text("".join(f"w{word}{numbers}\n" for word in range(20_000)))
    tracemalloc.start()
    found = open_vectors("big.txt").lookup(["w19999"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.any()
    assert peak < 1_000_000  # the file has 16 MB


def test_vectors_of_another_language_get_a_warning(warnings_shown):
    for texts, expected in ((tickets(40)["text"], 0), (GERMAN["text"], 1)):
        words = dict.fromkeys(" ".join(texts).split())
        look_up("some.vec", "".join(f"{word} 1 2\n" for word in words).encode(), language="en")
        assert len(warnings_shown) == expected
    open_vectors("en_core_web_md", "zh").lookup(["猫"])
    assert "like the language 'de'" in warnings_shown[0]
    assert "like the language 'en'" in warnings_shown[1]
