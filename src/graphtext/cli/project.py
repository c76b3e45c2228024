"""Making a project, and looking at what it stores."""

from pathlib import Path

import click
from platformdirs import user_cache_path

from ..platform.project import create_project, find_home, find_root, import_kedro_quietly
from .options import PATH, Command


@click.command(cls=Command)
@click.argument("folder", type=PATH)
def init(folder: Path) -> None:
    """Make FOLDER a Kedro project that uses the installed package."""
    create_project(folder)
    click.echo(f"Made {folder}. Inside it, run: kedro run --pipelines=tensorgcn")


@click.command(cls=Command)
@click.option("--prune", is_flag=True, help="Delete old runs, models, versions and caches.")
@click.option(
    "--keep",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
    help="How many recent runs, and versions of each dataset, --prune keeps.",
)
def storage(prune: bool, keep: int) -> None:
    """List what graphtext stores, and prune what is old.

    Pruning keeps registered models, runs that are still going or have the tag `keep`, and
    everything in a remote store.
    """
    import_kedro_quietly()
    from ..corpus.cells import counted
    from ..platform.cache.storage import Storage, size_of
    from ..platform.session import pruning

    store = Storage(find_root() / "data")
    if prune:
        before = size_of(store.data)
        runs = pruning.prune(store, keep)
        click.echo(f"Freed {max(0, before - size_of(store.data)) / 1e6:,.1f} MB.")
        if runs:
            click.echo(f"MLflow lists the scores of {counted(runs, 'pruned run')} under Deleted.")
    usage = store.usage()
    click.echo(f"{'Dataset':<44}{'Versions':>9}{'MB':>11}")
    for line in usage:
        versions = "" if line.versions is None else line.versions
        click.echo(f"{line.name:<44}{versions:>9}{line.size / 1e6:>11,.1f}")
    click.echo(f"{sum(line.size for line in usage) / 1e6:,.1f} MB in {store.data}")
    elsewhere = {
        find_home() / "data": "from commands run outside a project. Prune it from outside one",
        user_cache_path("graphtext"): "of downloads and converted encoders, which pruning keeps",
    }
    for folder, advice in elsewhere.items():
        if folder != store.data and (size := size_of(folder)):
            click.echo(f"{size / 1e6:,.1f} MB in {folder}, {advice}.")


@click.command(cls=Command)
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
def mlflow(port: int) -> None:
    """Serve MLflow's UI over the runs."""
    from ..platform.tracking.mlflow_ui import serve_ui

    serve_ui(find_root() / "data", port, click.echo)
