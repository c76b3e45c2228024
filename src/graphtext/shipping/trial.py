"""A script that runs an exported model as if only its own dependencies were installed.

    python trial.py FOLDER PACKAGE LIBRARY... < texts.txt

It runs the command `predict` of the PACKAGE in FOLDER. Only the standard library and each LIBRARY
can be imported.
"""

import runpy
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


def restrict_imports(folder: str, *modules: str) -> None:
    """Put `folder` on the import path, and hide all but `modules` and the standard library."""
    allowed = {*modules, *sys.stdlib_module_names, "colorama"}  # click needs colorama on Windows

    class RestrictedFinder(PathFinder):
        @classmethod
        def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
            is_submodule = bool(path)
            # Some standard modules, such as _sysconfigdata, are not in `stdlib_module_names`.
            if is_submodule or name in allowed or name.startswith("_"):
                return super().find_spec(name, path, target)
            return None

    sys.meta_path[sys.meta_path.index(PathFinder)] = RestrictedFinder
    sys.path.insert(0, folder)


if __name__ == "__main__":
    folder, package, *libraries = sys.argv[1:]
    restrict_imports(folder, package, *libraries)
    sys.argv[1:] = ["predict"]
    runpy.run_module(package, run_name="__main__")
