"""What tells one run from another in a list: its name, its data, and what started it."""

import getpass
import json
import re
import subprocess
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import urlsplit

import click
from pandas.util import hash_pandas_object

from ...core.remote import is_address, redacted
from ..cache.versions import digest
from .mlflow_client import Recorded

CHANGED, DATA, LABELS = "changed", "graphtext.data", "graphtext.labels"  # tags
MOST_SETTINGS, LONGEST_VALUE = 4, 40
BRING_DEFAULTS = ("corpus", "pipeline", "recipe", "language")


@dataclass
class Identity:
    """`parameters` are all of a run's, as text. `changed` are those that are not the defaults."""

    parameters: Mapping[str, str]
    corpus: str
    changed: Mapping[str, str]
    data: dict[str, str] = field(default_factory=dict)  # the tags DATA and LABELS

    @property
    def tags(self) -> dict[str, str]:
        changed = ", ".join(f"{name}={value}" for name, value in self.changed.items())
        return {CHANGED: changed or "nothing", **self.data}

    def name(self, before: Recorded | None = None) -> str:
        """Lead with what differs from the run `before`, then with what differs from the defaults.

        A list cuts a name after some twenty letters, so what runs share comes last.
        """
        model, corpus = self.parameters["pipeline"], corpus_name(self.corpus)
        lead, fresh = [], self._fresh(before) if before else []
        if before:
            if self._differs("corpus", before):
                lead, fresh = [corpus], [name for name in fresh if name in self.changed]
            elif self.data[DATA] != before.tags[DATA]:
                relabelled = self.data[LABELS] != before.tags.get(LABELS)
                lead.append(f"{self.data[LABELS]} labels" if relabelled else "edited data")
            lead += [model] * self._differs("pipeline", before)
            if not (lead or fresh) and self.tags[CHANGED] == before.tags.get(CHANGED):
                return before.name
        values = {**self.parameters, **self.changed}
        settings = shown({name: values[name] for name in (*fresh, *self.changed)}, values)
        return " ".join(dict.fromkeys(filter(None, [*lead, settings, model, corpus])))

    def _fresh(self, before: Recorded) -> list[str]:
        """Name the settings that differ, less those that only follow from another."""
        differing = [name for name in self.parameters if self._differs(name, before)]
        then = re.findall(r"(?:^|, )([^=,]+)=", before.tags.get(CHANGED, ""))
        if named := [name for name in differing if name in self.changed or name in then]:
            return named
        return [] if set(differing) & set(BRING_DEFAULTS) else differing

    def _differs(self, name: str, before: Recorded) -> bool:
        return name in before.parameters and before.parameters[name] != self.parameters.get(name)


def shown(settings: Mapping[str, Any], among: Collection[str] = ()) -> str:
    """Write settings briefly. A name loses its group if none other `among` ends like it.

    The group `training` goes without saying.
    """

    def one(name: str, value: Any) -> str:
        last = name.rpartition(".")[2]
        rivals = [other for other in {*among, *settings} if other.rpartition(".")[2] == last]
        text = corpus_name(str(value)) or str(value)
        short = last if len(rivals) == 1 else name.removeprefix("training.")
        return f"{short}={text[:LONGEST_VALUE]}"

    parts = [one(*pair) for pair in settings.items()]
    rest = len(parts) - MOST_SETTINGS
    return " ".join(parts[:MOST_SETTINGS] + [f"+{rest} more"] * (rest > 0))


def corpus_name(location: str) -> str:
    return PurePath(redacted(location)).name


def model_name(run_name: str) -> str:
    """MLflow refuses dots, slashes, colons, quotes and % in the name of a logged model."""
    return re.sub(r"[^\w=+ -]", "_", run_name)


def describe_data(corpus: str, outputs: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the fields of MLflow's `Dataset`, and the run's tags, from the outputs of the split.

    The digest is of the texts and their labels, so it stays as it is under another split.
    """
    documents, labels = outputs["corpus_summary"].load()["documents"], outputs["answers"].load()
    marks = int(hash_pandas_object(labels["label"], categorize=False).sum())
    content = digest([outputs["texts"].content_digest(), marks])[:8]
    place = redacted(corpus)
    kind = urlsplit(place).scheme.replace("https", "http") if is_address(place) else "local"
    if kind == "local" and (path := Path(place).expanduser()).exists():
        place = str(path.absolute())
    fields = {
        "name": corpus_name(place) or place,
        "digest": content,
        "source_type": kind,
        "source": json.dumps({"url" if kind == "http" else "uri": place}),
        "profile": json.dumps({"num_rows": sum(documents.values())}),
    }
    return fields, {DATA: content, LABELS: f"{(labels['label'] != '').sum():,}"}


def describe_source(project: Path) -> dict[str, str]:
    """Return MLflow's tags for the command, the user and the project's commit."""
    command = click.get_current_context(silent=True)
    tags = {
        "mlflow.source.type": "LOCAL",
        "mlflow.source.name": command.command_path if command else sys.argv[0] or "python",
    }
    with suppress(KeyError, OSError):  # a container's user may have no name
        tags["mlflow.user"] = getpass.getuser()
    if (project / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            head = ["git", "-C", str(project), "rev-parse", "--verify", "HEAD"]
            commit = subprocess.run(head, capture_output=True, check=True, text=True).stdout
            tags["mlflow.source.git.commit"] = commit.strip()
    return tags
