"""Whether MLflow may be sent what quotes the user's rows: reports, notes and error messages.

It may if the store is a file on this machine, or if GRAPHTEXT_MLFLOW_TEXTS is 1. A tracking server
or a database server counts as remote even on loopback, where it may be the end of a tunnel.
"""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ..mlflow_store import is_server

VARIABLE = "GRAPHTEXT_MLFLOW_TEXTS"
WITHHELD = f"Not sent, as it may quote texts. To send it, set {VARIABLE}=1."
QUOTING_KEYS = ("notes", "warnings", "unknown_ids")  # of metrics.json


def tags_may_quote() -> bool:
    return _is_asked() or _is_local(os.environ.get("MLFLOW_TRACKING_URI", ""))


def files_may_quote(client: Any, run_id: str) -> bool:
    """A local database may keep its files in a bucket, and a server may read them from a disk."""
    if _is_asked():
        return True
    return _is_local(client.tracking_uri) and _is_local(client.get_run(run_id).info.artifact_uri)


def without_quotes(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Return the contents of metrics.json without the sentences that may quote a row."""
    return {name: _without_quotes(name, value) for name, value in metrics.items()}


def _without_quotes(name: str, value: Any) -> Any:
    if name in ("relations", "links") and value:
        return without_quotes(value)
    return [WITHHELD] if name in QUOTING_KEYS and value else value


def _is_asked() -> bool:
    return os.environ.get(VARIABLE) == "1"


def _is_local(uri: str) -> bool:
    """Return whether `uri` is a path, a file: address or a SQLite file, with no other host."""
    parts = urlsplit(uri.replace("\\", "/"))
    is_path = len(parts.scheme) < 2  # one letter is a Windows drive
    is_file = is_path or parts.scheme.partition("+")[0] in ("file", "sqlite")
    return is_file and parts.netloc in ("", "localhost") and not is_server(uri)
