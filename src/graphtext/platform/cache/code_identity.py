"""The code that a stage's result depends on."""

import ast
import os
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from ...core.files import sha256

DISTRIBUTIONS = {"sklearn": "scikit-learn"}
INSTALLED = {"site-packages", "dist-packages"}


def code_identity(code: Callable[..., Any]) -> dict[str, str]:
    """Return a hash or version for each module that `code` imports, directly or not.

    Imports are read from the source, those inside functions included, and nothing is run. A module
    of our own, of the function's package, or that no installer placed counts by its content and
    that of the data files beside it. Any other library counts by its version.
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
        else:
            hashes, imported = (_read_ours if top == "graphtext" else _read)(name)
            identity |= hashes
            waiting += imported
    return identity


def _read(module: str) -> tuple[dict[str, str], list[str]]:
    """Return the hashes of a module and of its data files, and the modules that it leads to."""
    if (file := _source(module)) is None:
        return {}, []
    source = file.read_bytes()
    named = (p for p in file.parent.iterdir() if _is_quoted(p.name, source) and p.is_file())
    hashes = {module: sha256(file)} | {f"{module}:{data.name}": sha256(data) for data in named}
    package = module.split(".") if file.stem == "__init__" else module.split(".")[:-1]
    return hashes, list(_imports(source, package))


_read_ours = cache(_read)  # a user's modules may change while a process lasts


def _source(name: str) -> Path | None:
    search = None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, search)
        if spec is None:
            return None
        search = list(spec.submodule_search_locations or ())
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _imports(source: bytes, package: list[str]) -> Iterator[str]:
    for node in _statements(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) - node.level + 1] if node.level else []
            module = ".".join(filter(None, [*parents, node.module]))
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Walk only the statements of a tree. Expressions are most of it, and hold no import."""
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for statement in getattr(node, block, ()):
            yield statement
            yield from _statements(statement)


def _is_quoted(name: str, source: bytes) -> bool:
    return any(os.fsencode(quote + name + quote) in source for quote in "'\"")


@cache
def _installed(top: str) -> bool:
    spec = PathFinder.find_spec(top)
    if spec is None or spec.origin is None or INSTALLED & set((file := Path(spec.origin)).parts):
        return True
    # `pip install --target` uses any folder, and lists there the files that it placed.
    folder = file.parents[1 if spec.submodule_search_locations else 0]
    line = f"\n{file.relative_to(folder).as_posix()},".encode()
    return any(line in b"\n" + record.read_bytes() for record in folder.glob("*.dist-info/RECORD"))


@cache
def _version(top: str) -> str:
    try:
        return version(DISTRIBUTIONS.get(top, top))
    except PackageNotFoundError:
        return "unknown"
