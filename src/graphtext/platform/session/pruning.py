"""`graphtext storage --prune`: which runs stay, and deleting what only the others need."""

import logging
from itertools import islice

from ...core.errors import GraphtextError
from ..cache.storage import Storage
from ..tracking.pruning import prune_runs
from .runs import find_run, recorded_runs

log = logging.getLogger(__name__)


def prune(storage: Storage, keep: int) -> int:
    """Delete old versions, caches and runs. Return how many runs that took from MLflow."""
    last = find_run(storage.data) if keep else None
    storage.prune(keep, last.versions if last else None)
    with storage.unused():
        records = list(recorded_runs(storage.data))
        trained = (run for _, run in records if run.trained)
        spare = {run.id for _, run in records[:keep]} | {run.id for run in islice(trained, keep)}
        spare |= {last.id} if last else set()
        try:
            deleted, kept = prune_runs(storage.data, keep, spare)
        except GraphtextError as error:
            log.warning("MLflow's runs are kept. %s", error)
            return 0
        for file, run in records:
            if run.id not in spare and run.id not in kept:
                file.unlink()
    return len(deleted)
