"""Completes the commands in a report with the run's model, file and flags, so that they run.

The stage that writes the report may be reused by a run with other paths, so it writes only
`graphtext predict --precision 0.9`.
"""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from html import escape
from itertools import chain
from pathlib import Path
from subprocess import list2cmdline
from typing import Any

from ..core.outputs import other_names
from ..core.printing import printable
from ..core.remote import is_address, redacted
from ..corpus.table import ReadOptions

# Users' text is escaped, so it cannot match.
_COMMAND = re.compile(r"<code>graphtext (predict|suggest|audit|train)((?: [^<]*)?)</code>")
OUTPUTS = {"predict": "answers.csv", "suggest": "to-label.csv", "audit": "audit.csv"}
PREDICT_FLAGS = ("text", "sheet", "separator", "encoding", "header", "links")
# `suggest` and `audit` have none of these.
TRAIN_FLAGS = ("classes", "out_of_scope", "balanced", "params", "links", "id", "column")
PATH_FLAGS = ("test", "labels", "classes", "out_of_scope", "links")


@dataclass(frozen=True)
class Invocation:
    """What a run was given. `flags` are its other options, such as {"test": "new.csv"}."""

    model: str
    file: str
    read: ReadOptions
    flags: Mapping[str, Any] = field(default_factory=dict)


def with_arguments(page: bytes, run: Invocation) -> bytes:
    """Return `page` with each command complete."""

    def complete(match: re.Match[str]) -> str:
        command = printable(_command(match[1], match[2].split(), run))
        return f'<code class="command">{escape(command)}</code>'

    return _COMMAND.sub(complete, page.decode()).encode()


def _command(name: str, own_flags: list[str], run: Invocation) -> str:
    flags = {**asdict(run.read), **run.flags}
    flags["labels"] = flags.pop("label_files")
    start, file = ["graphtext", name], " ".join(map(_path, (run.file, *flags.pop("more_files"))))
    flags["keep_label"] = flags.pop("keep_labels")
    flags["column"] = flags.pop("columns")
    del flags["link_types"]
    if name == "predict":
        start.append(_path(run.model))
        wanted: Collection[str] = PREDICT_FLAGS
        if not (is_address(run.file) or Path(run.file).expanduser().exists()):  # it is built in
            return " ".join(['echo "a new text" |', *start, "-", *own_flags])
    else:
        wanted = [flag for flag in flags if name == "train" or flag not in TRAIN_FLAGS]
    given = chain.from_iterable(_flag(flag, flags[flag]) for flag in wanted)
    out = _unused_name(OUTPUTS.get(name, "new-model"))
    return " ".join([*start, file, *given, *own_flags, "-o", out])


def _flag(name: str, value: Any) -> Iterator[str]:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        yield f"--{flag}" if value else f"--no-{flag}"
    elif value:
        for one in [value] if isinstance(value, str) else value:
            yield f"--{flag} {_path(one) if name in PATH_FLAGS else _quote(one)}"


def _path(location: str) -> str:
    """Quote a path or an address. Reports get forwarded, so leave out passwords and user names."""
    if is_address(location):
        return _quote(redacted(location))
    path = Path(location).expanduser()
    if path.is_relative_to(Path.cwd()):
        location = str(path.relative_to(Path.cwd()))
    elif path.is_relative_to(Path.home()):
        return f"~/{_quote(path.relative_to(Path.home()).as_posix())}"
    return _quote(f"./{location}" if location.startswith("-") else location)


def _quote(argument: str) -> str:
    return list2cmdline([argument]) if os.name == "nt" else shlex.quote(argument)


def _unused_name(name: str) -> str:
    return next(free for free in chain([name], other_names(name, "new")) if not Path(free).exists())
