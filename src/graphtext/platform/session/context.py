"""Kedro's context, whose catalog holds one run for `kedro viz`, `kedro ipython` and notebooks."""

import logging
from typing import Any, Self

import attrs
from kedro.framework.context import KedroContext
from kedro.framework.project import pipelines
from kedro.validation.parameter_validator import ParameterValidator

from ...core.errors import GraphtextError
from ..cache.versions import VersionedFolder
from ..config.loader import ConfigLoader
from ..config.parameters import Parameters
from ..config.registry import create_pipelines
from ..viz.commands import RunFlags, complete_commands
from ..viz.view import show_plan, show_run
from .registered import is_run_going_on
from .runs import LAST, FinishedRun, find_run

log = logging.getLogger(__name__)


class Context(KedroContext):
    config_loader: ConfigLoader

    @property
    def catalog(self) -> Any:
        """The datasets and parameters of one run: the last that finished, or `from_run`.

        The registered pipelines are shaped to match. With `--params` and no `from_run`, it holds
        no run: the parameters and pipelines are those of the run that they would start.
        """
        loader, root = self.config_loader, self.project_path
        wanted = loader.parameters.from_run
        if loader.runtime_params and not wanted:
            run, absent = None, "No run had these --params. For a run's outputs, add from_run=last."
        elif run := find_run(root / "data", wanted or LAST):
            loader = _with_parameters_of(run, loader)
            absent = f"The run {run.id} did not write it. Choose another with from_run=ID."
        else:
            absent = None
        catalog = self.with_loader(loader.without_latest_versions(absent)).configured_catalog()
        for name, version in run.versions.items() if run else ():
            if isinstance(dataset := catalog.get(name), VersionedFolder):
                dataset.hold(version)

        if is_run_going_on():  # a hook is asking
            return catalog
        if run:
            show_run(run, catalog, loader.parameters, root)
        else:
            show_plan(catalog, loader.parameters, root)
        given = self.config_loader.runtime_params or {}
        complete_commands(RunFlags.showing(run, loader.parameters, given, root / "data"))
        return catalog

    @property
    def params(self) -> dict[str, Any]:
        """The parameters, as the types that the nodes of every registered pipeline ask for.

        Kedro would look only at the pipelines that a run names, but a run also takes the stages
        upstream of them.
        """
        validator = ParameterValidator(dict(pipelines))
        return validator.validate_raw_params(self.config_loader["parameters"])

    def configured_catalog(self) -> Any:
        """Return the catalog as the configuration describes it, tied to no run."""
        return super().catalog

    def with_loader(self, loader: ConfigLoader) -> Self:
        return attrs.evolve(self, config_loader=loader)


def _with_parameters_of(run: FinishedRun, loader: ConfigLoader) -> ConfigLoader:
    """Return a loader with the run's parameters. If they no longer work, keep only its corpus."""
    known = {*Parameters.model_fields, *loader.parameters.own}  # a pipeline may since have gone
    for names in (known, {"corpus"}):
        try:
            replayed = loader.replaying({k: v for k, v in run.parameters.items() if k in names})
            create_pipelines(replayed.parameters, *run.shape)
            return replayed
        except GraphtextError as error:  # its recipe or its builder may be gone
            log.warning("The parameters are not those of the run %s. %s", run.id, error)
    return loader
