import gzip
import json
import os
import random
import time
from codecs import BOM_UTF8
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest

from graphtext import GraphtextError
from graphtext.corpus.output import excel
from graphtext.corpus.output.writing import unescape_formula, write_rows
from graphtext.corpus.streaming import stream_rows
from graphtext.corpus.table import ReadOptions, distinct_names

FORMATS = ("csv", "tsv", "jsonl", "json", "parquet", "xlsx")
AWKWARD = [
    *("=1+1", "@SUM(A1)", "{=A1}", "#N/A", "007", "1e5", "2024-03-01", "TRUE", "NA", "null"),
    *("http://example.com", "<r><t>x</t></r>", "_x0041_", "a\x07b\x1b", "a\r\nb", "a\rb", " a "),
    *('say "no", twice', "a\tb", "a\u2028b\x85", "😀 账单", "'tis", "a&amp;b"),
]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


def read_back(path):
    with stream_rows(Path(path), ReadOptions(text=("text",))) as rows:
        return [rows.header, *(cells for batch in rows for cells in batch.cells)]


@pytest.mark.parametrize("suffix", FORMATS)
def test_what_is_written_reads_back_the_same(suffix):
    choose = random.Random(0).choices
    texts = [*AWKWARD, *("".join(choose(AWKWARD, k=3)) for _ in range(100))]
    table = pd.DataFrame({"id": map(str, range(len(texts))), "text": texts, "confidence": 0.25})
    table.loc[1, "confidence"] = np.nan
    write_rows((table[start : start + 50] for start in (0, 50, 100)), Path(f"out.{suffix}"))
    header, *rows = read_back(f"out.{suffix}")
    if suffix in ("csv", "tsv"):
        rows = [list(map(unescape_formula, row)) for row in rows]
    assert header == list(table)
    assert rows == table.astype(str).fillna("").to_numpy().tolist()


def test_each_extension_gets_its_own_format(capsys):
    table = pd.DataFrame([["=A1", "b", 0.5]], columns=["id", "id", "confidence"])
    for name in ("a.TSV", "a.jsonl", "a.parquet", "a.txt", "a.tsv.gz", "-"):
        write_rows(table, Path(name))
    record = {"id": "=A1", "id_2": "b", "confidence": 0.5}
    assert Path("a.TSV").read_bytes() == BOM_UTF8 + b"id\tid\tconfidence\r\n'=A1\tb\t0.5\r\n"
    assert gzip.decompress(Path("a.tsv.gz").read_bytes()) == Path("a.TSV").read_bytes()[3:]
    assert json.loads(Path("a.jsonl").read_bytes()) == record
    assert pd.read_parquet("a.parquet").to_dict("records") == [record]
    assert capsys.readouterr().out.encode() == Path("a.txt").read_bytes()
    assert not Path("-").exists()
    assert distinct_names(["a", "a", "a_2", ""]) == ["a", "a_3", "a_2", "column_4"]


def test_a_column_of_several_types_becomes_text_in_parquet():
    table = pd.DataFrame({"weight": ["auto", 0.5, None], "rank": [1, None, 2]}, dtype=object)
    write_rows(table, Path("a.parquet"))
    assert pq.read_table("a.parquet").to_pydict() == {
        "weight": ["auto", "0.5", None],
        "rank": [1, None, 2],
    }


def test_text_stays_text_in_excel():
    write_rows(pd.DataFrame({"=text": AWKWARD, "confidence": 0.5}), Path("out.xlsx"))
    texts, confidences = openpyxl.load_workbook("out.xlsx").active.columns
    assert {(cell.data_type, cell.hyperlink) for cell in texts} == {("s", None)}
    assert [cell.value for cell in texts[:3]] == ["=text", "=1+1", "@SUM(A1)"]
    assert {cell.value for cell in confidences[1:]} == {0.5}


def test_excels_limits_are_never_passed_in_silence(warnings_shown, monkeypatch, tmp_path):
    table = pd.DataFrame({"text": ["a" * 32_767, "a" * 32_768, "😀" * 20_000]})
    write_rows(table, Path("out.xlsx"))
    assert [len(text) for (text,) in read_back("out.xlsx")[1:]] == [32_767, 32_767, 16_383]
    assert "2 cells (A3, A4)" in warnings_shown[0]
    monkeypatch.setattr(excel, "MAX_ROWS", 3)
    with pytest.raises(GraphtextError, match=r"limit of 3 rows.*\.parquet"):
        write_rows(table, Path("long.xlsx"))
    assert [path.name for path in tmp_path.iterdir()] == ["out.xlsx"]


@posix
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_private_file_stays_private_also_while_it_is_written(tmp_path, suffix):
    (file := tmp_path / f"real.{suffix}").touch(0o600)
    (link := tmp_path / f"link.{suffix}").symlink_to(file)

    def tables():
        yield pd.DataFrame({"text": ["a"]})
        assert [path.stat().st_mode & 0o077 for path in tmp_path.glob(".*")] == [0]

    write_rows(tables(), link)
    assert (file.stat().st_mode & 0o777, read_back(file)) == (0o600, [["text"], ["a"]])
    file.chmod(0o444)
    with pytest.raises(GraphtextError, match="read-only"):
        write_rows(tables(), file)


def test_what_a_killed_writer_left_is_cleared_and_nothing_else(tmp_path):
    dead = next(pid for pid in range(99_999, 0, -1) if not psutil.pid_exists(pid))
    end, long_ago = "0123456789ab", (time.time() - 2 * 86_400,) * 2
    unfinished = []

    def tables():
        yield pd.DataFrame({"text": ["a"]})
        unfinished.extend(tmp_path.glob(".partial-*"))

    write_rows(tables(), tmp_path / "out.csv")
    here = unfinished[0].name.split("-")[1]
    cleared = [f"{here}-{dead}-{end}/a.csv", f"00000000-1-{end}/old", "a" * 12]
    kept = [f"{here}-{os.getpid()}-{end}/old", f"00000000-{dead}-{end}/a.csv", "b" * 12]
    kept += [f"{end}/old", "notes-old"]
    for name in cleared + kept:
        (file := tmp_path / f".partial-{name}").parent.mkdir(exist_ok=True)
        file.touch()
        if name.endswith(("old", "a" * 12)):
            os.utime(file, long_ago)
            os.utime(file.parent, long_ago)
    write_rows(pd.DataFrame({"text": ["a"]}), tmp_path / "out.csv")
    assert [name for name in cleared + kept if Path(f".partial-{name}").exists()] == kept


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_the_predict_pipelines_table_follows_its_extension_and_reads_back(suffix):
    from graphtext.platform.prediction_datasets import LabelledTextsDataset

    table = pd.DataFrame({"id": ["007", "8"], "text": ["late, again", ""], "confidence": 0.5})
    dataset = LabelledTextsDataset(filepath=f"out{suffix}")
    dataset.save(table)
    assert Path(f"out{suffix}").read_bytes()[:2] == {".csv": BOM_UTF8[:2], ".xlsx": b"PK"}.get(
        suffix, b"PA"
    )
    assert dataset.load().to_dict("list") == table.astype(str).to_dict("list")
