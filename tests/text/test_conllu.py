from pathlib import Path

import pytest
from support import conllu

from graphtext.core.errors import GraphtextError
from graphtext.corpus.reading import read_corpus
from graphtext.text.parsers.base import ParserSettings
from graphtext.text.parsers.conllu_parser import ConlluParser
from graphtext.text.parsers.parsing import parse_corpus

SAMPLE = """\
# newdoc id = one
# label = Reise
# sent_id = 1
# text = Wir gehen zum Zug.
1	Wir	_	_	_	_	2	nsubj	_	_
2	gehen	_	_	_	_	0	root	_	_
3-4	zum	_	_	_	_	_	_	_	_
3	zu	_	_	_	_	5	case	_	_
4	dem	_	_	_	_	5	det	_	_
5	Zug	_	_	_	_	2	obl	_	SpaceAfter=No
5.1	gehen	_	_	_	_	_	_	2:conj	_
6	.	_	_	_	_	2	punct	_	_

1	Größer	_	_	_	_	0	root	_	SpaceAfter=No
2	!	_	_	_	_	1	punct	_	_

# newdoc id = two
# label = Essen
1-2	can't	_	_	_	_	_	_	_	_
1	ca	_	_	_	_	3	aux	_	_
2	n't	_	_	_	_	3	advmod	_	_
3	eat	_	_	_	_	0	root	_	_
"""


def parses(texts, content=SAMPLE, **options):
    Path("own.conllu").write_text(content, encoding="utf-8")
    parser = ConlluParser(ParserSettings(None, conllu=("own.conllu",)))
    return parse_corpus(texts, parser, **options)


@pytest.mark.parametrize(
    ("name", "encoding", "newline"),
    [("a.conllu", "utf-8", "\n"), ("a.txt", "utf-8-sig", "\r\n"), ("A.CONLLU", "utf-16", "\r\n")],
)
def test_documents_and_their_comments_make_a_corpus(name, encoding, newline):
    Path(name).write_text(SAMPLE, encoding, newline=newline)
    assert read_corpus(Path(name)).rows[["text", "label", "origin"]].to_numpy().tolist() == [
        ["Wir gehen zum Zug. Größer!", "Reise", f"{name}, line 1"],
        ["can't eat", "Essen", f"{name}, line 17"],
    ]


def test_documents_find_their_sentences_in_any_order_spacing_and_case():
    table = parses(["CAN'T  eat", "Größer !\nWir gehen zum Zug.", "can't eat this"])
    assert table.to_numpy().tolist() == [
        [0, "eat", "ca", "aux"],
        [0, "eat", "n't", "advmod"],
        [1, "Größer", "!", "punct"],
        [1, "gehen", "Wir", "nsubj"],
        [1, "Zug", "zum", "case"],
        [1, "Zug", "zum", "det"],
        [1, "gehen", "Zug", "obl"],
        [1, "gehen", ".", "punct"],
    ]
    assert table.attrs["failed"] == 1


def test_a_long_document_is_matched_whole_and_a_false_start_is_undone():
    content = "".join(map(conllu, ["one two", "one two three", "three four five"]))
    table = parses(["one two three four five " * 1000], content)
    assert table["dependent"].tolist() == ["two", "four", "five"] * 1000


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2\tgehen\t_", "2 gehen _", "line 6 is .* 10 columns"),
        ("\n\n1\tGrößer", "\n1\tGrößer", "line 13 .* empty line between sentences"),
        ("3\teat\t_\t_\t_\t_\t0\troot\t_\t_\n", "", "line 17 has 2 words, but a HEAD of 3"),
        (SAMPLE, "", "holds no dependencies"),
        ("Zug", "Bus", "2 of 2 documents .* no sentence for 'wirgehenzumzug"),
    ],
)
def test_faults_are_named(old, new, message):
    with pytest.raises(GraphtextError, match=message):
        parses(["Wir gehen zum Zug."] * 2, SAMPLE.replace(old, new))


def test_a_corpus_with_no_labels_says_how_to_add_them():
    Path("bare.conllu").write_text(conllu("one two"))
    with pytest.raises(GraphtextError, match="# label = "):
        read_corpus(Path("bare.conllu"))
