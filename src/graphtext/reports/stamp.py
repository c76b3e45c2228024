"""Writes the time, the run's id and its settings into a finished report.

The stage that writes the report may be reused by a later run, so it cannot add these itself.
"""

from collections.abc import Mapping
from datetime import datetime
from html import escape
from pathlib import Path

from ..core.printing import printable
from .commands import Invocation, with_arguments

RUN_PLACEHOLDER = (
    b"<!-- the run -->"  # marks where they go; users' text is escaped, so it cannot match
)


def stamped(
    page: bytes,
    run_id: str | None,
    changed: Mapping[str, str] | None = None,
    invocation: Invocation | None = None,
) -> bytes:
    """Return `page` with the current time and, if given, the run's id and `changed` settings.

    `invocation` completes the page's commands.
    """
    if invocation:
        page = with_arguments(page, invocation)
    now = datetime.now().astimezone()
    timestamp = now.isoformat(timespec="seconds")
    parts = [f'<time datetime="{timestamp}">{now:%Y-%m-%d %H:%M} UTC{now:%z}</time>']
    if run_id:
        parts.append(f"Run {_code(run_id)}")
    if changed:
        settings = (_code(f"{name}={_hide_folders(value)}") for name, value in changed.items())
        parts.append(f"Settings changed: {', '.join(settings)}")
    elif changed is not None:
        parts.append("Default settings")
    return page.replace(
        RUN_PLACEHOLDER, f'<p id="run" class="quiet">{" · ".join(parts)}</p>'.encode()
    )


def _hide_folders(value: str) -> str:
    """Cut absolute paths to the file's name: reports get forwarded, and paths show user names."""
    parts = value.split("+")  # as in a list of files
    return "+".join(f"…/{Path(part).name}" if Path(part).is_absolute() else part for part in parts)


def _code(text: str) -> str:
    return f"<code>{escape(printable(text))}</code>"
