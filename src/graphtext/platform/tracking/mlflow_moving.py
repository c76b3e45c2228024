"""Repairing the paths in a store whose project was moved or copied.

MLflow keeps the absolute path of each run's files in its database, and has no call that changes
it. So this module, and no other, runs SQL on MLflow's tables.
"""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from ...core.files import atomic

PROJECT_URI = re.compile(r"(?P<root>file:/.*/data/mlflow/artifacts)(?P<rest>/.*)?")
URI_COLUMNS = (
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
    ("experiments", "artifact_location"),
)


def follow_move(database: Path) -> None:
    """Point a store at the `artifacts` folder beside it, if it points at another project's.

    All paths change in one transaction. Files that only the old folder has are copied first. The
    old folder is not changed, because this project may be a copy of one that is still in use.
    """
    artifacts = (database.parent / "artifacts").absolute()
    with closing(sqlite3.connect(database, timeout=20)) as store, store:
        old_roots = set()
        for (uri,) in store.execute("SELECT artifact_location FROM experiments").fetchall():
            if (match := PROJECT_URI.fullmatch(uri or "")) and _path(match["root"]) != artifacts:
                old_roots.add(match["root"])
        if not old_roots:
            return
        updates = []  # run after all the copying, so that the database is locked only briefly
        for table, column in URI_COLUMNS:
            for row, uri in store.execute(f"SELECT rowid, {column} FROM {table}").fetchall():
                if (match := PROJECT_URI.fullmatch(uri or "")) and match["root"] in old_roots:
                    rest = match["rest"] or ""
                    if table != "experiments":  # its folder may hold runs that this store lacks
                        _copy_if_missing(_path(uri), artifacts / unquote(rest).lstrip("/"))
                    statement = f"UPDATE {table} SET {column} = ? WHERE rowid = ?"
                    updates.append((statement, (artifacts.as_uri() + rest, row)))
        for statement, values in updates:
            store.execute(statement, values)


def _copy_if_missing(old: Path, new: Path) -> None:
    if old.is_dir() and not new.exists():
        with atomic(new) as partial:
            shutil.copytree(old, partial)


def _path(uri: str) -> Path:
    return Path(url2pathname(urlsplit(uri).path))
