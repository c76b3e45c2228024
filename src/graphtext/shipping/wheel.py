"""Packing an exported model as a wheel, with hatchling. The same files give the same bytes."""

import json
from collections.abc import Mapping, Sequence
from contextlib import chdir
from pathlib import Path

from hatchling.build import build_wheel

from ..core.temporary import libraries_writing_in

PYPROJECT = """
[project]
name = "{name}"
version = "{version}"
description = "A text classifier that graphtext trained"
readme = "README.md"
requires-python = ">=3.11"
classifiers = ["Private :: Do Not Upload"]  # public indexes refuse such a wheel
dependencies = {dependencies}
optional-dependencies = {{ {extras} }}
scripts = {{ {name} = "{package}.__main__:main" }}

[tool.hatch.build.targets.wheel]
core-metadata-version = "2.3"  # older tools may not read later versions
packages = ["src/{package}"]
ignore-vcs = true
"""


def pack(
    project: Path,
    package: str,
    version: str,
    dependencies: Sequence[str],
    extras: Mapping[str, Sequence[str]],
) -> Path:
    """Build a wheel inside the folder `project`, and return its path.

    `project` holds README.md and src/`package`. The distribution and its command are named like
    the package, with hyphens for underscores.
    """
    pyproject = PYPROJECT.format(
        name=package.replace("_", "-"),
        package=package,
        version=version,
        dependencies=json.dumps(dependencies),
        extras=", ".join(f"{extra} = {json.dumps(needs)}" for extra, needs in extras.items()),
    )
    (project / "pyproject.toml").write_text(pyproject, encoding="utf-8")
    with chdir(project), libraries_writing_in(project):
        return project / "dist" / build_wheel("dist")
