"""What a stage's result depends on in the way of code."""

import ast
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from graphtext.core.files import sha256
from graphtext.released import present_modules

DISTRIBUTIONS = {"sklearn": "scikit-learn"}
INSTALLED = {"site-packages", "dist-packages"}


def code_identity(code: Callable[..., Any]) -> dict[str, str]:
    """Identify every module that a function's or class's module imports, directly or not.

    Imports are read from the source, those inside functions included, and nothing is run. A module
    of our own, of the function's package, or outside site-packages counts by its content and that
    of the data files beside it. Any other library counts by its version.
    """
    waiting = [code.__module__, getattr(code, "__wrapped__", code).__module__]
    if function := getattr(code, "__globals__", None):
        waiting.append(function["__name__"])  # a wrapper's own module, which `wraps` hides
    own = {"graphtext", *(name.partition(".")[0] for name in waiting)}
    identity: dict[str, str] = {}
    seen: set[str] = set()
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in seen or top in sys.stdlib_module_names:
            continue
        seen.add(name)
        if top not in own and _installed(top):
            identity[top] = _version(top)
        elif file := (_our_source if top == "graphtext" else _source)(name):
            identity[name] = sha256(file)
            for data in _data_files(file):
                identity[f"{name}:{data.name}"] = sha256(data)
            waiting += _imports(file, name)
        else:
            waiting += present_modules(name)  # a user's code may import a path that has moved
    return identity


def _source(name: str) -> Path | None:
    search = None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, search)
        if spec is None:
            return None
        search = list(spec.submodule_search_locations or ())
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


_our_source = cache(_source)  # a user's modules may come and go while a process lasts


def _imports(file: Path, module: str) -> Iterator[str]:
    package = module.split(".") if file.stem == "__init__" else module.split(".")[:-1]
    for level, name in _import_statements(file.read_bytes()):
        parents = package[: len(package) - level + 1] if level else []
        yield ".".join([*parents, *filter(None, name.split("."))])


@cache
def _import_statements(source: bytes) -> list[tuple[int, str]]:
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            found.append((node.level, module))
            found += [(node.level, f"{module}.{alias.name}") for alias in node.names]
    return found


def _data_files(file: Path) -> list[Path]:
    """Return the files beside a module that its source names, such as a template."""
    source = file.read_text("utf-8", errors="replace")
    beside = (path for path in file.parent.iterdir() if path.is_file())
    return [p for p in beside if f'"{p.name}"' in source or f"'{p.name}'" in source]


@cache
def _installed(top: str) -> bool:
    spec = PathFinder.find_spec(top)
    return spec is None or spec.origin is None or not INSTALLED.isdisjoint(Path(spec.origin).parts)


@cache
def _version(top: str) -> str:
    try:
        return version(DISTRIBUTIONS.get(top, top))
    except PackageNotFoundError:
        return "unknown"
