"""What the page saves is what `--labels` reads, and what the page finds when it starts again."""

import json
import random
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from support import graphtext, tickets

from graphtext import GraphtextError, add_labels
from graphtext.corpus.labels.sets import split_names
from graphtext.page.resuming import open_store
from graphtext.page.store import Entry
from graphtext.platform.labelling import open_workspace

FILE = Path("pile.labels.csv")
NAMES = ["billing", "login", "Billing", "skip", "=1+1", "a, b", "a", "b", "x=y", "płatność", "007"]


def opened(*files, renames=(), **options):
    workspace = open_workspace(list(map(Path, files or ["pile.csv"])), (), options, True)
    return open_store(workspace, FILE, renames)


def as_read():
    """Return each labelled row's classes, as another command reads them."""
    cells = add_labels("pile.csv", str(FILE))["Queue"].dropna()
    return {row: set(split_names(cell)) for row, cell in cells.items()}


def as_sets(store):
    return {row: set(names) for row, names in store.labelled().items()}


@pytest.fixture(autouse=True)
def pile():
    table = tickets(30).rename(columns={"label": "Queue"})
    table.loc[9:, "Queue"] = ""
    table.loc[10:13, "text"] = ['=cmd|"a"', "two\nlines", "same", "same"]
    table.to_csv("pile.csv", index=False)
    before = Path("pile.csv").read_bytes()
    yield table
    assert Path("pile.csv").read_bytes() == before


@pytest.mark.parametrize("seed", range(8))
def test_any_changes_come_back_whole(seed):
    draw, store = random.Random(seed), opened()
    expected = as_sets(store)
    for step in range(50):
        row, old, new = draw.randrange(9, 30), draw.choice([*store.classes]), draw.choice(NAMES)
        action = draw.choice(["label"] * 4 + ["rename", "rename", "skip", "undo", "describe"])
        if action == "label":
            count = draw.choice([0, 1, 2]) if seed % 2 else 1
            names = tuple({store.add_class(name) for name in draw.sample(NAMES, count)})
            store.put(row, Entry(names, draw.choice(["random", "model"])))
            expected[row] = set(names)
        elif action == "rename":
            store.rename(old, new)
            now = store.find_class(new)
            expected = {r: {now if n == old else n for n in names} for r, names in expected.items()}
        elif action == "describe":
            store.describe(old, f"-about, {step}")
        else:
            store.put(row, Entry(None, "random") if action == "skip" else None)
            expected.pop(row, None)
        assert as_sets(store) == expected
        if step % 10 == 9:
            again = opened()
            assert (as_sets(again), again.classes) == (expected, store.classes)
            marks = [{r: e.chosen_by for r, e in s.entries.items()} for s in (again, store)]
            assert marks[0] == marks[1]
            store = again
    assert as_read() == expected


def test_a_rename_is_one_line_and_also_covers_next_months_file():
    opened(renames=["login=access"]).rename("billing", "access")
    assert pd.read_csv(FILE)["rename"].tolist() == ["login=access", "billing=access"]
    tickets(6, seed=1).rename(columns={"label": "Queue"}).to_csv("next.csv", index=False)
    store = opened("pile.csv", "next.csv", renames=["login=access"])
    assert store.sizes() == {"access": 10, "delivery": 5}


def test_lines_for_other_files_and_added_columns_are_kept():
    tickets(6, seed=1)[["text"]].to_csv("next.csv", index=False)
    store = opened("pile.csv", "next.csv")
    for row in (20, 32):
        store.put(row, Entry(("login",), "random"))
    pd.read_csv(FILE).assign(note="mine").to_csv(FILE, index=False, sep=";", encoding="cp1252")
    opened().rename("login", "access")
    assert pd.read_csv(FILE)["note"].tolist()[:2] == ["mine", "mine"]
    both = opened("pile.csv", "next.csv")
    assert (both.names_of(20), both.names_of(32)) == (("access",), ("access",))


def test_a_file_that_is_not_ours_or_was_changed_is_never_overwritten():
    store = opened()
    store.put(20, Entry(("login",), "random"))
    FILE.write_text(edited := "row,Queue\n22,billing\n")
    for change in (lambda: store.put(21, Entry(("login",))), lambda: store.rename("login", "x")):
        with pytest.raises(GraphtextError, match="another program has changed"):
            change()
    assert (store.names_of(21), "login" in store.classes) == (None, True)
    with pytest.raises(GraphtextError, match="was not written by"):
        opened()
    assert FILE.read_text() == edited


def test_a_failed_write_changes_nothing(monkeypatch):
    store = opened()
    store.put(20, Entry(("login",), "random"))
    before = as_sets(store)

    def fail(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, suppress(GraphtextError):
        patch.setattr(Path, "replace", fail)
        store.rename("login", "access")
    assert as_sets(store) == as_read() == before
    store.put(20, None)
    assert 20 not in opened().labelled()


def as_folder(table):
    for row, text in enumerate(table["text"]):
        file = Path("texts", "unlabelled" if row else "login", f"{row:02}.txt")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


SOURCES = {
    "texts": as_folder,
    "lines.txt": lambda table: Path("lines.txt").write_text("\n".join(table["text"])),
    "book.xlsx": lambda table: table[["text"]].assign(row=7).to_excel("book.xlsx", index=False),
    "rows.jsonl": lambda table: table[["text"]].to_json("rows.jsonl", orient="records", lines=True),
    "bare.csv": lambda table: table.to_csv("bare.csv", index=False, header=False),
}


@pytest.mark.parametrize("source", SOURCES)
def test_any_kind_of_source_can_be_labelled_and_downloaded(source):
    SOURCES[source](tickets(30).assign(label=["login", "billing"] * 4 + [""] * 22))
    store = opened(source)
    store.put(12, Entry((store.add_class("new"),), "random"))
    store.put(13, Entry(None, "model"))
    again = opened(source)
    assert (again.entries, again.classes) == (store.entries, store.classes)
    again.labelled_table().to_csv("download.csv", index=False)
    for arguments in ((source, "--labels", FILE), ("download.csv",)):
        read = json.loads(graphtext("inspect", *arguments, "--json").stdout)
        assert (read["rows"], read["labels"]) == (30, store.sizes())
