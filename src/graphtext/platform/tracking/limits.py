"""Names and values, changed where needed so that MLflow accepts them."""

import hashlib
import posixpath
import re
from collections.abc import Mapping
from typing import Any

from ...core.nested import flatten
from ..mlflow_store import without_credentials

MAX_NAME_LENGTH = 250
MAX_VALUE_LENGTH = 5000


def as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """Flatten nested parameters or tags into dotted names and text values."""
    return {valid_name(name): valid_value(value) for name, value in flatten(values)}


def valid_name(name: str) -> str:
    """Replace the characters that MLflow refuses. A hash keeps two changed names distinct."""
    is_relative_path = posixpath.normpath(name) == name and not name.startswith((".", "/"))
    if is_relative_path and re.fullmatch(rf"[\w.\- /]{{1,{MAX_NAME_LENGTH}}}", name):
        return name
    suffix = "-" + hashlib.sha256(ascii(name).encode()).hexdigest()[:6]
    return re.sub(r"^\.|[^\w.\- ]", "_", name)[: MAX_NAME_LENGTH - len(suffix)] + suffix


def valid_value(value: Any) -> str:
    """Return a value as text, without credentials. A list is written `a+b`, as in `--params`."""
    text = "+".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    text = text.replace("\0", " ").encode(errors="backslashreplace").decode()
    return without_credentials(text)[:MAX_VALUE_LENGTH]


def valid_run_name(name: str) -> str:
    return valid_value(name)[:MAX_NAME_LENGTH]
