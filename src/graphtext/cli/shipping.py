"""The commands that deploy a saved model: `serve` and `export`."""

from pathlib import Path
from typing import Any

import click

from ..shipping.command import HOST, PORT, Routing, routes
from .options import PATH, Command, show
from .saved_model import loads_model


@click.command(cls=Command)
@loads_model
@HOST
@PORT
@routes
def serve(model: Any, host: str, port: int, routing: Routing) -> None:
    """Answer HTTP requests with the saved MODEL, and show a page to try it on."""
    from ..shipping import server

    server.serve(model, host, port, routing, click.echo)


@click.command(cls=Command)
@click.argument("model", type=PATH)
@click.option(
    "--out", "-o", type=PATH, default="dist", show_default=True, help="Folder for the wheel."
)
@click.option("--name", help="Name of the package and its command. Default: graphtext-MODEL.")
@click.option("--version", help="Version of the package. Default: 1.0+CHECKSUM.")
def export(model: Path, out: Path, name: str | None, version: str | None) -> None:
    """Write the saved MODEL as a wheel that predicts without graphtext."""
    from ..shipping.export import export

    held: list[str] = []
    wheel = export(model, out, name, version, held.extend)
    package = wheel.name.partition("-")[0]
    show(
        [
            f"Wrote {wheel} ({wheel.stat().st_size / 1e6:.1f} MB). Once it is installed:",
            f"  {package.replace('_', '-')} predict texts.txt",
            f'  import {package}; {package}.load().predict(["a text"])',
            "It holds code, and this much of your data:",
            *(f"  - {line}" for line in held),
        ]
    )
