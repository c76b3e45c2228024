"""The tables of `conf/base/tables.yml`, and the run behind each of their cells."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from ...core.errors import GraphtextError, suggest

# The version of graphtext that last changed a run's defaults. Earlier records are outdated.
Since = Annotated[str, Field(pattern=r"^\d+(\.\d+)*$")] | None


@dataclass(frozen=True)
class Run:
    """Cells of different tables that have the same settings share one."""

    corpus: str
    model: str
    params: str
    seeds: int = field(compare=False)
    since: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return " ".join(filter(None, (self.corpus, self.model, self.params)))


class Row(BaseModel):
    """With no `model`, a row only quotes `published`, which follows the table's corpora."""

    model_config = ConfigDict(extra="forbid")

    label: str
    model: str | None = "tensorgcn"
    params: str = ""
    seeds: PositiveInt | None = None
    since: Since = None
    shows: str = "accuracy"
    against: str | None = None  # the row that this one is tested against
    published: list[float | None] = []


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str
    corpora: dict[str, str]  # a value of `corpus`, and its column's heading
    params: str = ""
    seeds: PositiveInt
    since: Since = None
    corpus_seeds: dict[str, PositiveInt] = {}
    samples: PositiveInt | None = None  # draws of the split, each a run of its own
    rows: dict[str, Row]

    @model_validator(mode="after")
    def _check_comparisons(self) -> Self:
        for row in self.rows.values():
            if row.against and row.against not in self.rows:
                raise ValueError(f"there is no row '{row.against}' to test against")
        return self

    def only(self, corpora: Collection[str]) -> Self:
        """Return the table with these corpora's columns alone."""
        kept = [corpus in corpora for corpus in self.corpora]
        rows = {
            name: row.model_copy(update={"published": list(compress(row.published, kept))})
            for name, row in self.rows.items()
        }
        columns = dict(compress(self.corpora.items(), kept))
        return self.model_copy(update={"corpora": columns, "rows": rows})

    def cell(self, row: Row, corpus: str) -> list[Run]:
        """Return a run for each sample."""
        draws = [f"seed={n},split.seed={n}" for n in range(self.samples or 0)] or [""]
        return [run for draw in draws if (run := self.run(row, corpus, draw))]

    def run(self, row: Row, corpus: str, draw: str = "") -> Run | None:
        if row.model is None:
            return None
        given = f"{self.params},{row.params},{draw}".split(",")
        values = {item.partition("=")[0]: item for item in given if item}
        params = ",".join(sorted(values.values()))
        seeds = row.seeds or self.corpus_seeds.get(corpus, self.seeds)
        return Run(corpus, row.model, params, seeds, row.since or self.since)

    def runs(self, corpora: Collection[str], rows: Collection[str]) -> Iterator[Run]:
        """Yield the runs of these corpora and rows. To name none is to take all."""
        for corpus in self.corpora:
            for name, row in self.rows.items():
                wanted = corpus in (corpora or self.corpora) and name in (rows or self.rows)
                if wanted:
                    yield from self.cell(row, corpus)


def check_tables(values: dict[str, Any]) -> dict[str, Table]:
    try:
        return TypeAdapter(dict[str, Table]).validate_python(values)
    except ValidationError as failure:
        error = failure.errors()[0]
        place = ".".join(map(str, error["loc"]))
        raise GraphtextError(f"Correct {place} in tables.yml: {error['msg']}.") from None


def plan(
    tables: dict[str, Table],
    names: Collection[str],
    corpora: Collection[str],
    rows: Collection[str],
) -> list[Run]:
    """Return each run once, with the most seeds that any of its cells asks for."""
    _require("table", names, tables)
    chosen = [tables[name] for name in names]
    _require("corpus", corpora, dict.fromkeys(name for t in chosen for name in t.corpora))
    runnable = (name for t in chosen for name, row in t.rows.items() if row.model)
    _require("row", rows, dict.fromkeys(runnable))
    runs: dict[Run, Run] = {}
    for run in (run for table in chosen for run in table.runs(corpora, rows)):
        known = runs.get(run, run)
        runs[run] = replace(run, seeds=max(known.seeds, run.seeds), since=known.since or run.since)
    return list(runs.values())


def _require(kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise GraphtextError(f"There is no {kind} '{name}' to run. {suggest(name, known)}")
