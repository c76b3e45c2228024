"""Finding the source files that an exported model needs, by following relative imports."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
DATA = ("*.txt", "web/*")  # the stop words, and the server's pages


def files_needed_by(modules: Iterable[Path]) -> set[Path]:
    """Return the files `modules`, and all of graphtext's files that they import, at any depth.

    Imports inside functions count too, and so does the `DATA` beside a module. The package's own
    `__init__.py` is left out, because it refers to all of graphtext.
    """
    # Compared as strings: where file names ignore case, the class `Task` would match task.py.
    sources = set(map(str, PACKAGE.rglob("*.py"))) - {str(PACKAGE / "__init__.py")}
    needed: set[Path] = set()
    pending = list(modules)
    while pending:
        file = pending.pop()
        if str(file) not in sources or file in needed:
            continue
        needed.add(file)
        folder = file.parent.parent if file.name == "__init__.py" else file.parent
        pending += [folder / "__init__.py", *_possible_imports(file)]
    return needed | {data for file in needed for kind in DATA for data in file.parent.glob(kind)}


def _possible_imports(file: Path) -> Iterator[Path]:
    """Yield each file that a relative import may refer to. Most of them do not exist."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for module in (source, *(source / alias.name for alias in node.names)):
                yield module.with_suffix(".py")
                yield module / "__init__.py"
