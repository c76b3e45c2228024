"""A corpus that needs no download: the standard library's docstrings, labelled by package."""

import ast
import sysconfig
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from .table import duplicate_key

DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
MIN_WORDS = 9


def read_docstrings(packages: Sequence[str]) -> pd.DataFrame:
    """Return a row for each distinct docstring of `MIN_WORDS` or more. No module is imported."""
    library = Path(sysconfig.get_path("stdlib"))
    rows: dict[str, tuple[str, str, str, str]] = {}
    for package in packages:
        for file in sorted((library / package).rglob("*.py")):
            name = file.relative_to(library)
            if "test" in name.parts:
                continue
            for node in ast.walk(ast.parse(file.read_bytes())):
                text = ast.get_docstring(node) if isinstance(node, DOCUMENTED) else None
                if text and len(text.split()) >= MIN_WORDS:
                    origin = f"{name.as_posix()}, line {getattr(node, 'lineno', 1)}"
                    rows.setdefault(duplicate_key(text), (text, package, "", origin))
    return pd.DataFrame(list(rows.values()), columns=["text", "label", "split", "origin"])
