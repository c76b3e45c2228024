"""The catalog class, which can hand a node the very inputs that its key was made from."""

from typing import Any

from kedro.io import DataCatalog


class Catalog(DataCatalog):
    """`load` returns a value in `preloaded` without reading its dataset again."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.preloaded: dict[str, Any] = {}

    def load(self, ds_name: str, version: str | None = None) -> Any:
        if version is None and ds_name in self.preloaded:
            return self.preloaded[ds_name]
        return super().load(ds_name, version)
