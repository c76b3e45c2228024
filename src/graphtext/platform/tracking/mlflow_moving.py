"""A store whose folder was moved or copied.

MLflow keeps the absolute address of each run's files in its database, and has no call to change it.
"""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from ...core.files import atomic

OURS = re.compile(r"(?P<root>file:/.*/data/mlflow/artifacts)(?P<rest>/.*)?")
ADDRESSES = (  # the tables and columns that lead to files
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def follow_move(database: Path) -> None:
    """Point a store at the `artifacts` folder beside it, if it points at another project's.

    All addresses change or none does. Files that only the old place has are copied first, and
    nothing there is changed: it may be the project of which this is a copy.
    """
    here = (database.parent / "artifacts").absolute()
    with closing(sqlite3.connect(database, timeout=20)) as store, store:
        places = store.execute("SELECT DISTINCT artifact_location FROM experiments").fetchall()
        found = (OURS.fullmatch(place or "") for (place,) in places)
        old = {match["root"] for match in found if match and _path(match["root"]) != here}
        if not old:
            return
        changes = []
        for table, column in (*ADDRESSES, ("experiments", "artifact_location")):
            for row, place in store.execute(f"SELECT rowid, {column} FROM {table}").fetchall():
                if (match := OURS.fullmatch(place or "")) and match["root"] in old:
                    rest = match["rest"] or ""
                    if table != "experiments":
                        _bring(_path(place), here / unquote(rest).lstrip("/"))
                    update = f"UPDATE {table} SET {column} = ? WHERE rowid = ?"
                    changes.append((update, (here.as_uri() + rest, row)))
        for change in changes:
            store.execute(*change)


def _bring(old: Path, new: Path) -> None:
    if old.is_dir() and not new.exists():
        with atomic(new) as partial:
            shutil.copytree(old, partial)


def _path(address: str) -> Path:
    return Path(url2pathname(urlsplit(address).path))
