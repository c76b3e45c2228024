"""The `graphtext` command. Inside a project, Kedro offers the same commands as its own.

Each command imports what it needs when it runs, so that `--help` answers at once.
"""

import click

from graphtext.cli.corpus import inspect
from graphtext.cli.doctor import doctor
from graphtext.cli.experiments import reproduce, sweep
from graphtext.cli.labelling import audit, compare, suggest
from graphtext.cli.options import Command
from graphtext.cli.project import init, mlflow, storage
from graphtext.cli.saved_model import evaluate, explain, predict
from graphtext.cli.shipping import export, serve
from graphtext.cli.training import train
from graphtext.core.version import __version__


@click.group(
    name="graphtext",
    commands=[train, predict, evaluate, explain, inspect, sweep, reproduce, init, storage, mlflow],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def cli() -> None:
    """Turn labelled text into a classifier. Columns are named by header, or by number from 1."""


for command in (suggest, audit, compare, doctor, serve, export):
    cli.add_command(command)
cli.command_class = Command
