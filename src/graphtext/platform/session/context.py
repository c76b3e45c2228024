"""What `kedro ipython`, notebooks and `kedro viz` see."""

import inspect
import logging
import traceback
from typing import Any

import attrs
from kedro.framework.context import KedroContext

from ...core.errors import GraphtextError
from ..cache.versions import VersionedFolder
from ..config.parameters import Parameters
from ..config.registry import create_pipelines
from .runs import LAST, FinishedRun, find_run

log = logging.getLogger(__name__)


class Context(KedroContext):
    @property
    def catalog(self) -> Any:
        """One run's datasets and parameters: the last that finished, or `from_run`."""
        loader: Any = self.config_loader
        wanted, drawn = loader.parameters.from_run, _asked_by_viz()
        is_plan = drawn and loader.runtime_params and not wanted  # no run had these --params
        run = None if is_plan else find_run(self.project_path / "data", wanted or LAST)
        if run is None:
            catalog = self._get_catalog()
        else:
            loader = _replaying(loader, run)
            context = attrs.evolve(self, config_loader=loader, validated_params_cache=None)
            catalog = _held(context._get_catalog(), run)
        if drawn:
            from ..viz.showing import show

            show(run, catalog, loader.parameters, self.project_path)
        return catalog


def _asked_by_viz() -> bool:
    """kedro-viz runs no hook, and every Kedro notebook imports it, so only the caller tells."""
    callers = traceback.walk_stack(inspect.currentframe())
    return any(frame.f_globals.get("__name__", "").startswith("kedro_viz.") for frame, _ in callers)


def _replaying(loader: Any, run: FinishedRun) -> Any:
    known = {*Parameters.model_fields, *loader.parameters.own}  # a pipeline may since have gone
    for names in (known, {"corpus"}):
        try:
            replayed = loader.replaying({k: v for k, v in run.parameters.items() if k in names})
            create_pipelines(replayed.parameters, *run.shape)
            return replayed
        except GraphtextError as error:  # its recipe or its builder may be gone
            log.warning("The parameters are not those of the run %s. %s", run.id, error)
    return loader


def _held(catalog: Any, run: FinishedRun) -> Any:
    get, seen = catalog.get, set()
    absent = f"The run {run.id} did not write it. Choose another with from_run=ID."

    def get_held(key: str, *args: Any, **kwargs: Any) -> Any:
        """Datasets are made on first use, some from patterns, so they are held only then."""
        if key not in seen and isinstance(dataset := get(key), VersionedFolder):
            dataset.hold(run.versions.get(key), absent)
        seen.add(key)
        return get(key, *args, **kwargs)

    catalog.get = get_held
    return catalog
