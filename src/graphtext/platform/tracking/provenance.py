"""Where a run came from: its data, and the command, user and commit that started it."""

import getpass
import json
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
from pandas.util import hash_pandas_object

from ...core.remote import is_address, redacted
from ..cache.versions import digest
from .run_identity import DATA_TAG, LABELS_TAG, corpus_name


def describe_data(corpus: str, outputs: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the fields of MLflow's `Dataset` and the run's tags, from the split stage's outputs.

    The digest covers the texts and their labels, so another split does not change it.
    """
    rows_by_split = outputs["corpus_summary"].load()["documents"]
    labels = outputs["answers"].load()["label"]
    labels_hash = int(hash_pandas_object(labels, categorize=False).sum())
    content = digest([outputs["texts"].content_digest(), labels_hash])[:8]
    location = redacted(corpus)
    kind = urlsplit(location).scheme.replace("https", "http") if is_address(location) else "local"
    if kind == "local" and (path := Path(location).expanduser()).exists():
        location = str(path.absolute())
    fields = {
        "name": corpus_name(location) or location,
        "digest": content,
        "source_type": kind,
        "source": json.dumps({"url" if kind == "http" else "uri": location}),
        "profile": json.dumps({"num_rows": sum(rows_by_split.values())}),
    }
    return fields, {DATA_TAG: content, LABELS_TAG: f"{(labels != '').sum():,}"}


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
            git = ["git", "-C", str(project), "rev-parse", "--verify", "HEAD"]
            commit = subprocess.run(git, capture_output=True, check=True, text=True).stdout
            tags["mlflow.source.git.commit"] = commit.strip()
    return tags
