"""The page of results: recorded runs as Markdown tables, beside the published figures.

The tables go between two markers, and the rest of the page is kept. The first marker may list what
to show, as TABLE or TABLE:ROW,ROW. Otherwise the page shows everything that has been run.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean, stdev

import numpy as np
from packaging.version import Version

from ...core.errors import GraphtextError
from ...core.files import atomic
from ...models.paired import paired_test
from .records import Record, Records, correct_documents, is_outdated
from .tables import Row, Run, Table, check_names

START, END = "<!-- graphtext reproduce: start -->", "<!-- graphtext reproduce: end -->"
PAGE = re.compile(rf"(.*?<!-- graphtext reproduce: start(.*?)-->).*?({END}.*)", re.DOTALL)
LEGEND = (
    "A cell is the mean test accuracy in percent ± its standard deviation over seeds, then "
    "(seeds, total time from raw text). A dash is a cell not run."
)
PARTS = ("encoder", "graph")  # ConTextING's two classifiers, which a row can show alone


def read_page(page: Path, tables: dict[str, Table]) -> tuple[str, dict[str, list[Row]], str]:
    """Return the text before the tables, the rows to show by table, and the text after."""
    new_page = f"# Results\n\n{START}{END}\n"
    text = page.read_text("utf-8", "surrogateescape") if page.exists() else new_page
    if not (match := PAGE.fullmatch(text)):
        raise GraphtextError(
            f"{page} was not written by `graphtext reproduce`, so it is kept. Choose another "
            f"--out, or put the lines {START} and {END} where the tables belong."
        )
    before, listed, after = match.groups()
    if not listed.split():
        return before, {name: list(table.rows.values()) for name, table in tables.items()}, after
    selection = {}
    for entry in listed.split():
        name, _, rows = entry.partition(":")
        try:
            check_names("table", [name], tables)
            row_names = rows.split(",") if rows else list(tables[name].rows)
            check_names("row", row_names, tables[name].rows)
        except GraphtextError as error:
            raise GraphtextError(f"Correct the first marker in {page}. {error}") from None
        selection[name] = [tables[name].rows[row] for row in row_names]
    return before, selection, after


def write_page(page: Path, tables: dict[str, Table], records: Records) -> None:
    """Write the tables again. Tables, columns and rows with no recorded run are left out."""
    before, selection, after = read_page(page, tables)
    machines = _machines(records.values())
    blocks = [f"{LEGEND} Every run was on {machines[0]}." if len(machines) == 1 else LEGEND]
    shown: set[str] = set()
    for name, rows in selection.items():
        table, corpora, runs = tables[name], [], []
        for corpus in table.corpora:
            wanted = [run for row in rows for run in table.runs(row, corpus)]
            done = [run for run in wanted if run.key in records]
            # An unfinished column that only repeats runs from the tables above is left out.
            if done and (done == wanted or any(run.key not in shown for run in done)):
                corpora.append(corpus)
                runs += done
        if corpora:
            caption = _caption(name, runs, records, name_machines=len(machines) > 1)
            lines = _table_lines(table, rows, corpora, records)
            blocks += [f"## {table.title}", caption, "\n".join(lines)]
            shown.update(run.key for run in runs)
    with atomic(page) as partial:
        partial.write_text("\n\n".join([before, *blocks, after]), "utf-8", "surrogateescape")


def _machines(records: Iterable[Record]) -> list[str]:
    """Return each distinct description of hardware, with any `--params` that it was given."""
    machines = set()
    for record in records:
        params = f", with `--params {record['more_params']}`" if record["more_params"] else ""
        machines.add(record["hardware"] + params)
    return sorted(machines)


def _caption(name: str, runs: list[Run], records: Records, name_machines: bool) -> str:
    def versions(runs: list[Run]) -> str:
        return " or ".join(sorted({records[run.key]["graphtext"] for run in runs}, key=Version))

    caption = f"`graphtext reproduce {name}`, with version {versions(runs)}"
    if name_machines:
        caption += f", on {'; or '.join(_machines(records[run.key] for run in runs))}"
    if outdated := [run for run in runs if is_outdated(records[run.key], run)]:
        caption += f". † used the older defaults of {versions(outdated)}"
    return caption + "."


def _table_lines(
    table: Table, rows: list[Row], corpora: list[str], records: Records
) -> Iterator[str]:
    def line(label: str, cells: Iterable[str]) -> str:
        return f"| {' | '.join([label, *cells])} |"

    def has_record(row: Row) -> bool:
        return any(run.key in records for corpus in corpora for run in table.runs(row, corpus))

    yield line("", (table.corpora[corpus] for corpus in corpora))
    yield "|---" * (1 + len(corpora)) + "|"
    rows = [row for row in rows if has_record(row) or not row.model]
    for row, below in zip(rows, [*rows[1:], None], strict=True):
        if row.model:
            yield line(row.label, (_cell(row, table.runs(row, c), records) for c in corpora))
        if row.against:
            other = table.rows[row.against]
            gains = [_gain(table, row, other, corpus, records) for corpus in corpora]
            if any(gains):
                yield line(f"*gain over: {other.label}*", gains)
        # Neighbouring rows that reproduce the same published figures share one line of them.
        is_shared = row.model and below and below.model and below.published == row.published
        if row.published and not is_shared:
            published = dict(zip(table.corpora, row.published, strict=False))
            label = "*published*" if row.model else f"*{row.label}, published*"
            yield line(label, (_number(published.get(corpus), row) for corpus in corpora))


def _cell(row: Row, runs: list[Run], records: Records) -> str:
    done = [run for run in runs if run.key in records]
    if not done:
        return "–"
    text = _summary(row, [records[run.key] for run in done])
    return f"{text} †" if text and any(is_outdated(records[r.key], r) for r in done) else text


def _summary(row: Row, records: list[Record]) -> str:
    """Pool the records of a cell's samples. Return "" if they lack what the row shows."""
    if row.shows in PARTS:
        seeds = [seed for record in records for seed in correct_documents(record, row.shows)]
        return _mean_percent([float(correct.mean()) for correct in seeds]) if seeds else ""
    if any(row.shows not in record for record in records):
        return ""
    if row.shows == "baseline":
        return f"{100 * mean(record['baseline'] for record in records):.2f}"
    if row.shows != "accuracy":
        return _number(mean(record[row.shows] for record in records), row)
    scores = [score for record in records for score in record["accuracy"]]
    seconds = sum(record["seconds"] for record in records)
    time = f"{seconds / 60:.0f} min" if seconds >= 60 else f"{seconds} s"
    return f"{_mean_percent(scores)} ({len(scores)}, {time})"


def _gain(table: Table, row: Row, other: Row, corpus: str, records: Records) -> str:
    """Compare two rows with a paired test, over the samples and seeds that both have."""
    pairs: list[tuple[np.ndarray, np.ndarray]] = []
    for runs in zip(table.runs(row, corpus), table.runs(other, corpus), strict=False):
        ours, theirs = (records.get(run.key, {}) for run in runs)
        if ours.get("more_params") == theirs.get("more_params"):
            seeds = correct_documents(ours, row.shows), correct_documents(theirs, other.shows)
            pairs += zip(*seeds, strict=False)
    test_sizes = {len(correct) for pair in pairs for correct in pair}
    if len(test_sizes) != 1:
        return ""
    test = paired_test(*np.stack(pairs, axis=1))
    low, high = (f"{100 * end:+.2f}" for end in test.interval)
    return f"{100 * test.difference:+.2f} ({low} to {high}, p={test.p_value:.2g})"


def _mean_percent(fractions: list[float]) -> str:
    percents = [100 * fraction for fraction in fractions]
    spread = f" ± {stdev(percents):.2f}" if len(percents) > 1 else ""
    return f"{mean(percents):.2f}{spread}"


def _number(value: float | None, row: Row) -> str:
    if value is None:
        return ""
    is_count = row.shows not in ("accuracy", "baseline", "mean_length", *PARTS)
    return f"{value:,.0f}" if is_count else f"{value:.2f}"
