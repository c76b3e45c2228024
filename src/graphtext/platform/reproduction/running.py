"""Run the cells that a page of results lacks. A killed run loses only its unfinished stage."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from ...core.errors import GraphtextError
from ...core.nested import merge
from ...models.targets import targets_of
from ..config.loader import ConfigLoader, parse_params
from ..project import find_root
from ..session.train import run_pipeline
from .answers import pack_answers
from .page import surroundings, write_page
from .records import predates, read_records, record_of, write_records
from .tables import Run, Table, check_tables

log = logging.getLogger(__name__)

ANSWERED = ("test_predictions", "answers", "training_labels")


def known_tables() -> dict[str, Table]:
    return check_tables(ConfigLoader(str(find_root() / "conf")).merged("tables.yml"))


@dataclass(frozen=True)
class Reproduction:
    """`more_params` go to every run, and the page says so."""

    page: Path
    tables: dict[str, Table]
    more_params: str = ""
    scores_only: bool = False

    def __post_init__(self) -> None:
        if self.page.suffix.lower() != ".md" or self.page.is_dir():
            raise GraphtextError(f"--out {self.page} must be a Markdown file, such as results.md.")
        surroundings(self.page)

    @property
    def file(self) -> Path:
        return self.page.with_suffix(".json")

    def is_done(self, run: Run) -> bool:
        record = read_records(self.file).get(str(run))
        if record is None or record["more_params"] != self.more_params:
            return False
        return len(record["accuracy"]) >= run.seeds and not predates(record, run.since)

    def complete(self, runs: list[Run], again: bool) -> None:
        waiting = [run for run in runs if again or not self.is_done(run)]
        for run in waiting:  # a mistake shows now, and not hours in
            _ = ConfigLoader(str(find_root() / "conf"), None, self._parameters(run)).parameters
        log.info("%d of %d runs are recorded already.", len(runs) - len(waiting), len(runs))
        self._record({})
        for number, run in enumerate(waiting, 1):
            log.info("\nRun %d of %d: %s, seeds=%d", number, len(waiting), run, run.seeds)
            slicing = {"to_outputs": ["metrics"]} if self.scores_only else {}
            session = run_pipeline(run.model, self._parameters(run), **slicing)
            metrics, seconds = session.outputs["metrics"].load(), sum(session.seconds.values())
            tested, answers, labels = (session.outputs[name].load() for name in ANSWERED)
            right = pack_answers(tested, answers, targets_of(labels).task)
            record = record_of(metrics, seconds, self.more_params) | {"right": right}
            self._record({str(run): record})

    def _parameters(self, run: Run) -> dict[str, Any]:
        given = parse_params(f"{run.params},{self.more_params}")
        return merge(given, {"corpus": run.corpus, "seeds": run.seeds})

    def _record(self, new: dict[str, dict[str, Any]]) -> None:
        """Several processes may fill one page."""
        with FileLock(find_root() / "data" / "results.lock"):
            records = read_records(self.file) | new
            write_records(self.file, records)
            write_page(self.page, self.tables, records)
