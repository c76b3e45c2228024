"""The `graphtext` command. Inside a project, Kedro offers the same commands as its own.

Each command imports what it needs when it runs, so that `--help` answers at once.
"""

import click

from ..core.version import __version__
from .corpus import inspect
from .doctor import doctor
from .experiments import reproduce, sweep
from .labelling import audit, compare, suggest
from .options import Command
from .page import label
from .project import init, mlflow, storage
from .saved_model import evaluate, explain, predict
from .shipping import export, serve
from .themes import discover
from .training import train


@click.group(
    name="graphtext",
    commands=[train, predict, evaluate, explain, inspect, sweep, reproduce, init, storage, mlflow],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def cli() -> None:
    """Turn labelled text into a classifier. Columns are named by header, or by number from 1."""


for command in (discover, label, suggest, audit, compare, doctor, serve, export):
    cli.add_command(command)
cli.command_class = Command
