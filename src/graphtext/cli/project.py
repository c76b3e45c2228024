"""Making a project, and looking at what it stores."""

from pathlib import Path

import click

from ..platform.project import create_project, find_root, import_kedro_quietly
from .options import PATH, Command


@click.command(cls=Command)
@click.argument("folder", type=PATH)
def init(folder: Path) -> None:
    """Make FOLDER a Kedro project that uses the installed package."""
    create_project(folder)
    click.echo(f"Made {folder}. Inside it, run: kedro run --pipelines=tensorgcn")


@click.command(cls=Command)
@click.option("--prune", is_flag=True, help="Delete old versions and the debris of killed runs.")
@click.option(
    "--keep",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
    help="Most recently used versions of each dataset that --prune keeps.",
)
def storage(prune: bool, keep: int) -> None:
    """List the disk use of intermediates, and prune old versions."""
    import_kedro_quietly()
    from ..platform.cache.storage import Storage
    from ..platform.session.runs import find_run

    store = Storage(find_root() / "data")
    if prune:
        last = find_run(store.data) if keep else None
        click.echo(f"Freed {store.prune(keep, last.versions if last else None) / 1e6:,.1f} MB.")
    usage = store.usage()
    click.echo(f"{'Dataset':<44}{'Versions':>9}{'MB':>11}")
    for line in usage:
        versions = "" if line.versions is None else line.versions
        click.echo(f"{line.name:<44}{versions:>9}{line.size / 1e6:>11,.1f}")
    click.echo(f"{sum(line.size for line in usage) / 1e6:,.1f} MB in {store.data}")


@click.command(cls=Command)
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
def mlflow(port: int) -> None:
    """Serve MLflow's UI over the runs."""
    from ..platform.tracking.mlflow_ui import serve_ui

    serve_ui(find_root() / "data", port, click.echo)
