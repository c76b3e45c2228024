from pathlib import Path

from support import tickets

from graphtext.corpus.output.own_columns import join_other_columns, prefix_clashing_names
from graphtext.corpus.reading import read_corpus, read_frame
from graphtext.corpus.splits.holdout import release_test_labels, split_corpus
from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.project import packaged_conf


def test_a_corpus_keeps_the_users_cells_and_row_numbers():
    Path("a.csv").write_text("Export\nid,text,label,id\n007,one two,A,x\n\n008,three four, a,y\n")
    Path("b.csv").write_text("body,class,who\nfive six,A,me\n")
    corpus = read_corpus(Path("a.csv"), test=Path("b.csv"))
    assert corpus.other_columns == ("id", "id_2", "who")
    assert corpus.cells.to_dict("split") == {
        "index": [3, 5, 2],
        "columns": ["id", "text", "label", "id_2", "who"],
        "data": [
            ["007", "one two", "A", "x", ""],
            ["008", "three four", " a", "y", ""],
            ["", "five six", "A", "", "me"],
        ],
    }


def test_another_column_reaches_the_answers_and_nothing_that_trains():
    settings = ConfigLoader(packaged_conf(), "base", {}).parameters.split
    corpora = [read_frame(tickets(30).assign(origin=value), "a") for value in ("web", "mail")]
    first, second = (split_corpus(corpus, settings) for corpus in corpora)
    assert corpora[0].identity() != corpora[1].identity()
    assert [first[0].equals(second[0]), first[1].equals(second[1])] == [True, True]
    assert first[3] == second[3]
    assert release_test_labels(first[2]).equals(release_test_labels(second[2]))
    joined = join_other_columns(second[2][["origin"]][3:4], second[2])
    assert joined.to_dict("records") == [{"origin": "a, row 4", "input_origin": "mail"}]
    assert prefix_clashing_names(["a", "input_a"], ["a"]) == ["input_input_a", "input_a"]
