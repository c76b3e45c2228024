"""Where a run's configuration and data live. Importing this does not import Kedro."""

import os
import shutil
import sys
import tomllib
from importlib import import_module
from pathlib import Path

from platformdirs import user_data_path

from graphtext.core.errors import GraphtextError

PROJECT_FILE = """\
[tool.kedro]
package_name = "graphtext"
project_name = "graphtext"
kedro_init_version = "1.7.0"
source_dir = "."
"""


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
        if tools.get("kedro", {}).get("package_name") == "graphtext":
            return folder
    return None


def find_root() -> Path:
    """Return the folder whose `data` a run uses: the project, or else graphtext's home."""
    home = os.environ.get("GRAPHTEXT_HOME") or user_data_path("graphtext")
    return find_project() or Path(home).expanduser().resolve()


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
    """Make `folder` a Kedro project that uses the installed package."""
    if folder.exists() and not folder.is_dir():
        raise GraphtextError(f"{folder} is a file. Name a folder for the project.")
    for name in ("pyproject.toml", "conf"):
        if (folder / name).exists():
            raise GraphtextError(f"{folder / name} exists, and is kept. Choose another folder.")
    shutil.copytree(packaged_conf() / "base", folder / "conf" / "base")
    shutil.copy(packaged_conf() / "logging.yml", folder / "conf")
    (folder / "conf" / "local").mkdir()
    (folder / "data").mkdir(exist_ok=True)
    (folder / ".telemetry").write_text("consent: false\n", encoding="utf-8")
    (folder / "pyproject.toml").write_text(PROJECT_FILE, encoding="utf-8")
