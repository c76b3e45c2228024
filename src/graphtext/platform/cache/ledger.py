"""The versions that each stage wrote, by its key. An entry is written after all of them."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import fsspec

from ...core.files import atomic, write_json
from ...core.remote import explaining_remote_errors, is_address


@dataclass(frozen=True)
class Ledger:
    """`place` is a folder, or an fsspec address that takes `options`."""

    place: str
    options: dict[str, Any] = field(default_factory=dict, repr=False)

    def get(self, key: str) -> dict[str, Any] | None:
        with explaining_remote_errors(self.place):
            try:
                with self._open(key, "rb") as file:
                    return dict(json.load(file))
            except (FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError):
                return None

    def put(self, key: str, entry: dict[str, Any]) -> None:
        if is_address(self.place):
            with explaining_remote_errors(self.place), self._open(key, "wb") as file:
                file.write(json.dumps(entry).encode())
        else:
            # Windows cannot replace an entry that another run is reading. That one will do.
            with suppress(PermissionError), atomic(Path(self.place, f"{key}.json")) as partial:
                write_json(partial, entry)

    def _open(self, key: str, mode: str) -> Any:
        if not is_address(self.place):
            return Path(self.place, f"{key}.json").open(mode)
        return fsspec.open(f"{self.place}/{key}.json", mode, **self.options)
