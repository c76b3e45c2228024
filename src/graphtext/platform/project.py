"""Where a run's configuration and data live. Importing this does not import Kedro."""

import keyword
import logging
import os
import re
import shutil
import sys
import tomllib
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

from platformdirs import user_data_path

from ..core.errors import GraphtextError

log = logging.getLogger(__name__)

KEDRO_TABLE = """\
[tool.kedro]
package_name = "{package}"
project_name = "{package}"
kedro_init_version = "1.7.0"
source_dir = "."
"""
PROJECT_FILE = KEDRO_TABLE.format(package="graphtext")  # the first release's, with no package
PACKAGING = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

# graphtext is not on a package index, so it is not listed. Install it before this package.
[project]
name = "{package}"
version = "0.1.0"

[tool.hatch.build.targets.wheel]
include = ["/{package}", "/*.py"]

[tool.graphtext]
format_version = 2

"""
PACKAGE_FILES = {
    "__init__.py": "",
    "pipelines/__init__.py": "",
    "cli.py": "from graphtext.cli import cli  # noqa: F401\n",
    "settings.py": """\
from graphtext.settings import *  # noqa: F403

HOOKS = ()
""",
    "pipeline_registry.py": """\
from graphtext import pipeline_registry


def register_pipelines():
    # graphtext's pipelines, and those in pipelines/. Add to them or combine them here.
    return pipeline_registry.register_pipelines()
""",
    "__main__.py": """\
from functools import partial

from graphtext import __main__

main = partial(__main__.main, package=__package__)

if __name__ == "__main__":
    main()
""",
}


def packaged_conf() -> Path:
    """Return the `conf` that ships with the code: in the wheel, or at the top of a checkout."""
    package = Path(__file__).parents[1]
    return package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"


def find_project() -> Path | None:
    """Return the graphtext Kedro project that holds the working folder, if one does."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        try:
            tools = tomllib.loads((folder / "pyproject.toml").read_text("utf-8")).get("tool", {})
        except (OSError, ValueError):
            continue
        package = tools.get("kedro", {}).get("package_name")
        if package == "graphtext" or (package and "graphtext" in tools):
            return folder
    return None


def find_root() -> Path:
    """Return the folder whose `data` a run uses: the project, or else graphtext's home."""
    return find_project() or find_home()


def find_home() -> Path:
    """Return the folder whose `data` the commands use outside a project."""
    home = os.environ.get("GRAPHTEXT_HOME") or user_data_path("graphtext")
    return Path(home).expanduser().resolve()


def import_kedro_quietly() -> None:
    """Import Kedro, which would otherwise take over the process's logging and tracebacks."""
    if "kedro.framework.project" in sys.modules or "KEDRO_LOGGING_CONFIG" in os.environ:
        return
    own = Path("conf/logging.yml")
    conf = own if find_project() == Path.cwd() and own.is_file() else packaged_conf() / own.name
    os.environ["KEDRO_LOGGING_CONFIG"] = str(conf)
    try:
        import_module("kedro.framework.project")
    finally:
        del os.environ["KEDRO_LOGGING_CONFIG"]


def create_project(folder: Path) -> None:
    """Make `folder` a Kedro project that uses the installed package, and has one of its own.

    A project of the first release, which has none, gains one and keeps all else.
    """
    if folder.exists() and not folder.is_dir():
        raise GraphtextError(f"{folder} is a file. Name a folder for the project.")
    package, upgrading = _package_for(folder), _lacks_package(folder)
    for name in (package,) if upgrading else ("pyproject.toml", "conf", package):
        if (folder / name).exists():
            raise GraphtextError(f"{folder / name} exists, and is kept. Choose another folder.")
    if not upgrading:
        shutil.copytree(packaged_conf() / "base", folder / "conf" / "base")
        shutil.copy(packaged_conf() / "logging.yml", folder / "conf")
        (folder / "conf" / "local").mkdir()
        (folder / "data").mkdir(exist_ok=True)
        (folder / ".telemetry").write_text("consent: false\n", encoding="utf-8")
    (folder / package / "pipelines").mkdir(parents=True)
    for name, text in PACKAGE_FILES.items():
        (folder / package / name).write_text(text, encoding="utf-8")
    (folder / "pyproject.toml").write_text(
        (PACKAGING + KEDRO_TABLE).format(package=package), "utf-8"
    )


def check_layout(folder: Path) -> None:
    """Warn of settings and pipelines that Kedro will not find."""
    for name in ("settings.py", "graphtext/pipelines"):
        if (folder / name).exists() and find_project() == folder:
            fix = "Run `graphtext init .`, and move" if _lacks_package(folder) else "Move"
            log.warning("%s is not read. %s it into the project's package.", folder / name, fix)


def _lacks_package(folder: Path) -> bool:
    file = folder / "pyproject.toml"
    return file.is_file() and file.read_text("utf-8", "replace") == PROJECT_FILE


def _package_for(folder: Path) -> str:
    """Name it after the folder, unless that would hide a module or one of the project's folders."""
    name = re.sub(r"[^a-z0-9]+", "_", folder.resolve().name.lower()).strip("_")
    libraries = [path for path in sys.path if "-packages" in path]
    taken = {
        *sys.stdlib_module_names,
        *keyword.kwlist,
        "graphtext",
        "conf",
        "data",
        "dist",
        "tests",
    }
    if name.isidentifier() and name not in taken and not PathFinder.find_spec(name, libraries):
        return name
    return f"my_{name or 'project'}"
