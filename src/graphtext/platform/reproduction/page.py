"""Recorded runs as Markdown tables, beside the published figures."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from ...core.errors import GraphtextError
from ...core.files import atomic
from .answers import compare, unpack_answers
from .records import Records, predates
from .tables import Row, Run, Table

START, END = "<!-- graphtext reproduce: start -->", "<!-- graphtext reproduce: end -->"
NOT_RUN, OUTDATED = "–", "†"
PARTS = ("encoder", "graph")  # of a mix, each scored alone
LEGEND = (
    "A cell is the mean test accuracy in percent ± its standard deviation over seeds, and then "
    "(the number of seeds, the time of all the run's stages from raw text). "
    f"{NOT_RUN} is a cell with no run."
)


def surroundings(page: Path) -> tuple[str, str]:
    """Return the page's own text, before and after the part that is written here."""
    if not page.exists():
        return "# Results\n\n", "\n"
    before, start, rest = page.read_text("utf-8", "replace").partition(START)
    _, end, after = rest.partition(END)
    if not (start and end):
        raise GraphtextError(
            f"{page} was not written by `graphtext reproduce`, so it is kept. Choose another "
            f"--out, or put the lines {START} and {END} where the tables belong."
        )
    return before, after


def write_page(page: Path, tables: dict[str, Table], records: Records) -> None:
    """Tables, columns and rows with no recorded run are left out."""
    before, after = surroundings(page)
    parts: list[str] = []
    shown: set[str] = set()
    for name, table in tables.items():
        if kept := _columns(table, records, shown):
            parts.append("\n".join(table_lines(name, table.only(kept), records)))
            shown.update(map(str, table.runs(kept, ())))
    with atomic(page) as partial:
        partial.write_text(before + "\n\n".join([START, LEGEND, *parts, END]) + after, "utf-8")


def table_lines(name: str, table: Table, records: Records) -> Iterator[str]:
    found = _runs_of(table, records)
    yield from (f"## {table.title}", "")
    if not found:
        yield f"{_command(name)} has not been run."
        return
    machines = dict.fromkeys(
        run["hardware"] + (f", with `--params {run['more_params']}`" if run["more_params"] else "")
        for run in found
    )
    caption = f"{_command(name)}, on {'; or '.join(machines)}."
    if old := _outdated(table.runs((), ()), records):
        caption += f" {OUTDATED} is with the defaults of version {' or '.join(old)}."
    yield from (caption, "", _line("", *table.corpora.values()))
    yield "|---" * (1 + len(table.corpora)) + "|"
    rows = [
        row
        for key, row in table.rows.items()
        if not row.model or any(str(run) in records for run in table.runs((), [key]))
    ]
    for row, below in zip(rows, [*rows[1:], None], strict=True):
        if row.model:
            yield _line(
                row.label, *(_marked(row, table.cell(row, c), records) for c in table.corpora)
            )
        if row.against:
            gains = [_gain(table, row, table.rows[row.against], c, records) for c in table.corpora]
            if any(gains):
                yield _line(f"*gain over: {table.rows[row.against].label}*", *gains)
        shared = row.model and below and below.model and below.published == row.published
        if row.published and not shared:
            quoted = ("" if value is None else _figure(value, row) for value in row.published)
            yield _line("*published*" if row.model else f"*{row.label}, published*", *quoted)


def _columns(table: Table, records: Records, shown: set[str]) -> list[str]:
    """Leave out an unfinished corpus that has no run but those `shown` in the tables above."""
    runs = {corpus: set(map(str, table.runs([corpus], ()))) for corpus in table.corpora}
    done = {corpus: wanted & records.keys() for corpus, wanted in runs.items()}
    return [c for c in runs if done[c] - shown or (done[c] and done[c] == runs[c])]


def _runs_of(table: Table, records: Records) -> list[dict[str, Any]]:
    return [records[str(run)] for run in table.runs((), ()) if str(run) in records]


def _command(name: str) -> str:
    return f"`graphtext reproduce {name}`"


def _outdated(runs: Iterable[Run], records: Records) -> list[str]:
    """Return the versions that recorded any of these runs before its defaults changed."""
    found = ((records[str(run)], run.since) for run in runs if str(run) in records)
    return sorted({record["graphtext"] for record, since in found if predates(record, since)})


def _marked(row: Row, runs: list[Run], records: Records) -> str:
    if not (found := [records[str(run)] for run in runs if str(run) in records]):
        return NOT_RUN
    cell = _cell(row, found)
    return f"{cell} {OUTDATED}" if cell and _outdated(runs, records) else cell


def _gain(table: Table, row: Row, other: Row, corpus: str, records: Records) -> str:
    """Pair the samples and seeds that both rows have."""
    pairs: list[Any] = []
    for runs in zip(table.cell(row, corpus), table.cell(other, corpus), strict=False):
        ours, theirs = (records.get(str(run), {}) for run in runs)
        if ours.get("more_params") == theirs.get("more_params"):
            sides = unpack_answers(ours, row.shows), unpack_answers(theirs, other.shows)
            pairs += zip(*sides, strict=False)
    if not (test := compare(pairs)):
        return ""
    low, high = (f"{100 * end:+.2f}" for end in test.interval)
    return f"{100 * test.difference:+.2f} ({low} to {high}, p = {test.p_value:.2g})"


def _spread(scores: list[float]) -> str:
    return f" ± {stdev(scores):.2f}" if len(scores) > 1 else ""


def _cell(row: Row, runs: list[dict[str, Any]]) -> str:
    if row.shows in PARTS:
        scores = [100 * float(right.mean()) for r in runs for right in unpack_answers(r, row.shows)]
        return f"{mean(scores):.2f}{_spread(scores)}" if scores else ""
    if any(row.shows not in run for run in runs):
        return ""
    if row.shows != "accuracy":
        value = mean(run[row.shows] for run in runs)
        return _figure(value * (100 if row.shows == "baseline" else 1), row)
    scores = [100 * score for run in runs for score in run["accuracy"]]
    seconds, spread = sum(run["seconds"] for run in runs), _spread(scores)
    time = f"{seconds / 60:.0f} min" if seconds >= 60 else f"{seconds} s"
    return f"**{mean(scores):.2f}**{spread} ({len(scores)}, {time})"


def _figure(value: float, row: Row) -> str:
    return (
        f"{value:.2f}"
        if row.shows in ("accuracy", "baseline", "mean_length", *PARTS)
        else f"{value:,.0f}"
    )


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
