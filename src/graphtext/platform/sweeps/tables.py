"""The tables of `conf/base/tables.yml`, and the runs behind their cells."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import BaseModel, Field, PositiveInt, TypeAdapter, ValidationError, model_validator

from ...core.errors import GraphtextError, suggest
from ..config.loader import ConfigLoader
from ..project import find_root

# The version of graphtext that last changed a run's defaults. Earlier records are outdated.
Since = Annotated[str, Field(pattern=r"^\d+(\.\d+)*$")] | None


@dataclass(frozen=True)
class Run:
    """The settings behind a cell. Cells with the same `key` share one record."""

    corpus: str
    model: str
    params: str
    seeds: int
    since: str | None

    @property
    def key(self) -> str:
        return f"{self.corpus} {self.model} {self.params}".strip()


class Row(BaseModel, extra="forbid"):
    label: str
    model: str | None = "tensorgcn"  # None for a row that only quotes `published`
    params: str = ""
    seeds: PositiveInt | None = None
    since: Since = None
    shows: str = "accuracy"
    against: str | None = None  # the row that this one is compared with
    published: list[float | None] = []  # in the order of the table's corpora


class Table(BaseModel, extra="forbid"):
    title: str
    corpora: dict[str, str]  # a value of `corpus`, and its column's heading
    params: str = ""
    seeds: PositiveInt
    since: Since = None
    corpus_seeds: dict[str, PositiveInt] = {}
    samples: PositiveInt | None = None  # how many random splits each cell is run on
    rows: dict[str, Row]

    @model_validator(mode="after")
    def _check_comparisons(self) -> Self:
        for row in self.rows.values():
            if row.against and row.against not in self.rows:
                raise ValueError(f"there is no row '{row.against}' to test against")
        return self

    def runs(self, row: Row, corpus: str) -> list[Run]:
        """Return a cell's run, or with `samples` a run for each sample."""
        if row.model is None:
            return []
        seeds = row.seeds or self.corpus_seeds.get(corpus, self.seeds)
        samples = [f"seed={n},split.seed={n}" for n in range(self.samples or 0)] or [""]
        params = (_join_params(self.params, row.params, sample) for sample in samples)
        return [Run(corpus, row.model, text, seeds, row.since or self.since) for text in params]


def load_tables() -> dict[str, Table]:
    """Return the packaged tables and the project's own, by name."""
    values = ConfigLoader(str(find_root() / "conf")).merged("tables.yml")
    try:
        return TypeAdapter(dict[str, Table]).validate_python(values)
    except ValidationError as failure:
        error = failure.errors()[0]
        place = ".".join(map(str, error["loc"]))
        raise GraphtextError(f"Correct {place} in tables.yml: {error['msg']}.") from None


def select_runs(
    tables: dict[str, Table],
    names: Collection[str],
    corpora: Collection[str] = (),
    rows: Collection[str] = (),
) -> list[Run]:
    """Return the runs of the named tables, limited to any `corpora` and `rows` that are given.

    A run that several cells share is listed once, with the most seeds that any of them asks for.
    """
    check_names("table", names, tables)
    chosen = [tables[name] for name in names]
    check_names("corpus", corpora, [corpus for table in chosen for corpus in table.corpora])
    runnable = [name for table in chosen for name, row in table.rows.items() if row.model]
    check_names("row", rows, runnable)

    wanted: list[Run] = []
    for table in chosen:
        for corpus in table.corpora:
            for name, row in table.rows.items():
                if (corpus in corpora or not corpora) and (name in rows or not rows):
                    wanted += table.runs(row, corpus)
    runs: dict[str, Run] = {}
    for run in wanted:
        same = runs.get(run.key, run)
        seeds, since = max(same.seeds, run.seeds), same.since or run.since
        runs[run.key] = replace(run, seeds=seeds, since=since)
    return list(runs.values())


def check_names(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = suggest(name, dict.fromkeys(known))
            raise GraphtextError(f"There is no {kind} '{name}' to run. {hint}")


def _join_params(*layers: str) -> str:
    """Join values of `--params` in sorted order. A later layer overrides an earlier one."""
    settings = {item.partition("=")[0]: item for item in ",".join(layers).split(",") if item}
    return ",".join(sorted(settings.values()))
