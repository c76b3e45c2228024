"""Ids, numbers, dates and tables of links, as users save them."""

import numpy as np
import pandas as pd
import pytest
from linked import papers
from support import graphtext

from graphtext import GraphtextError, ReadOptions, read_frame
from graphtext.relations.cells import IdIndex, decimal_mark, parse_numbers
from graphtext.relations.columns import Column, ColumnGraph
from graphtext.relations.inspection import GIVES_AWAY, NO_SIGN, USEFUL, judge_columns
from graphtext.relations.reading import (
    build_link_graph,
    graph_datasets,
    link_types,
    match_links,
    read_links,
    select_cells,
)

ROWS = pd.DataFrame({"id": ["a", "B", "7", "d"], "text": list("wxyz"), "label": list("mnmn")})
LINKED = ReadOptions(links="links.csv")
PATH = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]


def matched(content, tmp_path, encoding="utf-8"):
    (tmp_path / "links.csv").write_text(content, encoding)
    cells = select_cells(read_frame(ROWS, "rows"), LINKED, None)
    return match_links(str(tmp_path / "links.csv"), cells, None)


@pytest.mark.parametrize(
    "content",
    [
        "source,target\na,B\nB,7\n",
        "Target;Source\nB;a\n\n7;B\n",
        "Citations of 2026\n\nsource\ttarget\na\tB\nB\t7\n",
        "from,to,note\n A , b ,x\nB,007,y\n",
        "source,target\na,B\nB,7.0\nB,a\na,B\nd,d\n,\n",
        "source,target,weight\na,B,\nB,7,1\na,d,0\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_links_as_users_save_them_give_one_graph(content, encoding, tmp_path):
    links, summary = matched(content, tmp_path, encoding)
    assert build_link_graph(links, name="links").adjacency.toarray().tolist() == PATH
    assert summary["unknown_ids"] == []


def test_an_edge_list_needs_no_header(tmp_path):
    (tmp_path / "edges.tsv").write_text("".join(f"{n}\t{n + 1}\n" for n in range(30)))
    assert len(read_links(str(tmp_path / "edges.tsv")).ends) == 30


def test_repeats_keep_their_largest_weight_and_each_type_is_a_graph(tmp_path):
    content = "source;target;weight;type\na;B;0,5;Cites\nB;a;２,５;ｃites.\na;a;1;cites\na;d;1;\n"
    links, _ = matched(content, tmp_path)
    assert link_types(pd.read_csv(tmp_path / "links.csv", sep=";"), None) == ["cites", "links"]
    cites, untyped = (build_link_graph(links, name=name) for name in ("cites", "links"))
    assert cites.adjacency[0, 1] == cites.adjacency[1, 0] == 2.5
    assert cites.summary() == {"links": 1, "rows": 2, "repeated": 1, "self_links": 1}
    assert untyped.adjacency.nonzero()[1].tolist() == [3, 0]


def test_unknown_ids_are_counted_and_listed(tmp_path):
    _, summary = matched("source,target\na,B\na,x\ny,x\n", tmp_path)
    assert (summary["with_unknown_id"], summary["unknown_ids"]) == (2, ["x", "y"])
    assert "2 links" in summary["warnings"][0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("source,target\nx,y\n", "ids such as 'x', 'y', but the column 'id' has 'a'"),
        ("source,target\n", "holds no link"),
        ("paper,author,year\na,B,2001\n", "no columns 'source' and 'target'"),
        ("source,target,weight\na,B,1\nB,7,-2\n", "row 3 has the weight '-2'"),
        ("source,target,weight\na,B,heavy\n", "the weight 'heavy'"),
        ("source,target,weight\na,B,1e999\n", "the weight '1e999'"),
        ("source,target,type\n" + "".join(f"a,B,t{n}\n" for n in range(21)), "21 types"),
    ],
)
def test_bad_links_are_refused(content, message, tmp_path):
    with pytest.raises(GraphtextError, match=message):
        matched(content, tmp_path)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS.assign(id=list("abad")), LINKED, "'a' is in both rows, row 1 and rows, row 3"),
        (ROWS.drop(columns="id"), LINKED, "no column 'id'.*--id"),
        (ROWS, ReadOptions(columns=("label",)), "already read"),
        (ROWS, ReadOptions(columns=("price",)), "no column 'price'"),
        (ROWS.assign(price=""), ReadOptions(columns=("price",)), "is empty"),
    ],
)
def test_bad_ids_and_columns_are_refused(rows, options, message):
    with pytest.raises(GraphtextError, match=message):
        select_cells(read_frame(rows, "rows"), options, None)


def test_an_id_matches_loosely_only_if_one_row_could_be_meant():
    index = IdIndex(["Ab", "aB", "Cd", "", "012"])
    assert index.find(["Ab", "aB", "ab", "CD", "", "12.0"]).tolist() == [0, 1, -1, 2, -1, 4]


def test_a_named_column_is_not_taken_for_the_label():
    rows = papers(60).rename(columns={"label": "field"}).drop(columns=["rating", "product"])
    assert read_frame(rows, "rows", ReadOptions(columns=("noise",))).label_column == "field"


@pytest.mark.parametrize(
    "cells",
    [
        ["1250.5", "3", "0.25", ""],
        ["1,250.5", "3.0", ".25", "n/a"],
        ["1.250,5", "3", "0,25", "-"],
        ["1 250,50 €", "3,00 €", "0,25 €", " "],
        ["$1,250.50", "$3", "2.5e-1", "NaN"],
    ],
)
def test_numbers_in_any_spelling(cells):
    np.testing.assert_equal(parse_numbers(cells, decimal_mark(cells)), [1250.5, 3, 0.25, np.nan])


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("rating", ["1", "5", "", "n/a"], "number"),
        ("productID", ["1", "5"], "category"),
        ("day", ["2024-03-01", "2024-03-02 10:00", ""], "date"),
        ("day", ["1 March 2024", "2 March 2024"], "date"),
        ("size", ["S", "m", "M ", "10"], "category"),
        ("author", [f"a{n}" for n in range(51)], "entity"),
    ],
)
def test_the_kind_of_a_column(name, cells, kind):
    assert Column.of(name, cells, cells, None).kind == kind


def test_new_dates_are_read_in_the_order_of_the_training_dates():
    cells = ["13/02/2024", "01/03/2024"]
    column = Column.of("day", cells, cells, None)
    march = ColumnGraph.of(column, cells).values[1]
    assert column.read(["01/03/2024"])[0] == column.read(["2024-03-01", "soon"])[0] == march
    assert column.read(["45352"])[0] == march  # as Excel counts
    assert "hold no date" in column.unread_note(["soon"], column.read(["soon"]))[0]
    with pytest.raises(GraphtextError, match="--date-format"):
        Column.of("day", cells[1:], ["row 1"], None)


def test_every_graph_has_a_dataset_of_its_own():
    options = ReadOptions(links="l", link_types=("a b", "引用"), columns=("A-B", "a_b", "../x"))
    assert list(graph_datasets(options)) == [
        *("link_graph_a_b", "link_graph_2", "column_graph_a_b", "column_graph_a_b_4"),
        "column_graph_x",
    ]


def test_inspect_tells_useful_columns_from_noise_and_from_leaks(tmp_path):
    rows = papers().drop(columns="product")
    rows["queue"] = rows["label"].str.upper()
    rows["camera"] = rows["noise"].where(rows["label"] == "vision", "")  # filled for one class
    verdicts = {k: v["verdict"] for k, v in judge_columns(read_frame(rows, "rows"), None).items()}
    assert verdicts == {
        **{"id": NO_SIGN, "rating": USEFUL, "noise": NO_SIGN},
        **{"queue": GIVES_AWAY, "camera": GIVES_AWAY},
    }
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert "'queue' (category, 3 values) explains 100%" in graphtext("inspect", "rows.csv").output
