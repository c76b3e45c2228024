"""What `kedro ipython`, notebooks and `kedro viz` see."""

import logging
from typing import Any

import attrs
from kedro.framework.context import KedroContext

from graphtext.core.errors import GraphtextError
from graphtext.platform.runs import LAST, find_run
from graphtext.platform.versions import VersionedFolder

log = logging.getLogger(__name__)


class Context(KedroContext):
    @property
    def catalog(self) -> Any:
        """One run's datasets and parameters: the last that finished, or `from_run`."""
        loader: Any = self.config_loader
        run = find_run(self.project_path / "data", loader.parameters.from_run or LAST)
        if run is None:
            return self._get_catalog()
        try:
            loader = loader.replaying(run.parameters)
        except GraphtextError as error:  # its recipe or its builder may be gone
            log.warning("The parameters are not those of the run %s. %s", run.id, error)
        catalog: Any = attrs.evolve(
            self, config_loader=loader, validated_params_cache=None
        )._get_catalog()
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
