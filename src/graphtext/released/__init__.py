"""Keeps released import paths working after the code has moved. `table.py` says what went where.

Users' catalogs and programs name these paths. Nothing is imported until one of them is used.
"""

import sys
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from graphtext.released.table import MOVED

PREFIX = "graphtext."


def present_modules(path: str) -> list[str]:
    """Return the modules that hold what has left `path`, without importing any.

    `path` is a module, or a name in one. The list is empty if nothing has left it. A name in a
    module that moved whole cannot be told from a submodule, so it comes back with its new prefix.
    """
    module, _, name = path.rpartition(".")
    if target := _moved_names(module).get(name):
        return [_home(target)]
    return sorted({_present(path), *map(_home, _moved_names(path).values())} - {path})


def _home(target: str) -> str:
    module, _, attribute = target.partition(":")
    further = _moved_names(module).get(attribute.partition(".")[0])
    return _home(further) if further else _present(module)


def _present(module: str) -> str:
    """Follow the moves of whole modules and packages."""
    package = module
    while package.startswith(PREFIX):
        if new := MOVED.get(package.removeprefix(PREFIX)):
            return _present(PREFIX + new + module.removeprefix(package))
        package = package.rpartition(".")[0]
    return module


@cache
def _names_by_module() -> dict[str, dict[str, str]]:
    modules: dict[str, dict[str, str]] = {}
    for old, new in MOVED.items():
        module, _, names = old.partition(":")
        for name in names.split():
            target = PREFIX + (new if ":" in new else f"{new}:{name}")
            modules.setdefault(_present(PREFIX + module), {})[name] = target
    return modules


def _moved_names(module: str) -> dict[str, str]:
    return _names_by_module().get(_present(module), {})


def _attribute(module: str, name: str) -> Any:
    if target := _moved_names(module).get(name):
        return resolve_name(target)
    raise AttributeError(f"module '{module}' has no attribute '{name}'")


class OldPaths:
    """The import hook, and the loader of modules that no longer have a file."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(PREFIX):
            return None
        if (present := _present(name)) != name:
            return find_spec(present) and ModuleSpec(name, self)  # type: ignore[arg-type]
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:  # the latter is a folder left with only its cache
            inside = (f"{name}.", f"{name}:")
            if any((PREFIX + old).startswith(inside) for old in MOVED):
                return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
            return None
        if not _moved_names(name):
            return None
        execute = spec.loader.exec_module

        def with_moved_names(module: ModuleType) -> None:
            self.exec_module(module)
            execute(module)

        spec.loader.exec_module = with_moved_names  # type: ignore[method-assign]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if (present := _present(name)) != name:
            sys.modules[name] = import_module(present)  # the same object, so patching it works
        else:
            vars(module)["__getattr__"] = partial(_attribute, name)
