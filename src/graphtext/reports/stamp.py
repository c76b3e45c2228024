"""Which run a report is of. A stage that is reused cannot know, so this is added afterwards."""

from collections.abc import Mapping
from datetime import datetime
from html import escape
from pathlib import Path

from ..core.printing import printable

PLACE = b"<!-- the run -->"  # users' text is escaped, so it never holds this


def stamped(page: bytes, run_id: str | None, changed: Mapping[str, str] | None = None) -> bytes:
    """Write the present time into `page`, and the run's id and `changed` settings if it has any."""
    now = datetime.now().astimezone()
    moment = now.isoformat(timespec="seconds")
    parts = [f'<time datetime="{moment}">{now:%Y-%m-%d %H:%M} UTC{now:%z}</time>']
    if run_id:
        parts.append(f"Run {_code(run_id)}")
    if changed:
        settings = (_code(f"{name}={_placeless(value)}") for name, value in changed.items())
        parts.append(f"Settings changed: {', '.join(settings)}")
    elif changed is not None:
        parts.append("Default settings")
    return page.replace(PLACE, f'<p id="run" class="quiet">{" · ".join(parts)}</p>'.encode())


def _placeless(value: str) -> str:
    """A report gets forwarded, and a whole path would show its author's name and folders."""
    paths = ((part, Path(part)) for part in value.split("+"))
    return "+".join(f"…/{path.name}" if path.is_absolute() else part for part, path in paths)


def _code(text: str) -> str:
    return f"<code>{escape(printable(text))}</code>"
