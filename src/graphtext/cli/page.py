"""The `label` command."""

from pathlib import Path
from typing import Any

import click

from ..core.errors import GraphtextError
from .labelling import ENCODER, PARAMS, open_workspace
from .options import LANGUAGE, PATH, TEST, Command, files, reads


@click.command(cls=Command)
@files()
@click.option("--out", "-o", type=PATH, help="The file of labels. Default: NAME.labels.csv.")
@click.option("--classes", metavar="FILE", help="A table of label and description to start from.")
@click.option("--host", help="Let others in at this address, by a link with a token.")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8765, or any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@ENCODER
@LANGUAGE
@TEST
@reads()
@PARAMS
def label(
    file: str,
    out: Path | None,
    host: str | None,
    port: int | None,
    no_browser: bool,
    rename: tuple[str, ...],
    **options: Any,
) -> None:
    """Open a page in which to find the classes of FILE, label it, and train a model.

    FILE is never changed. Run the same command again to go on.
    """
    import webbrowser
    from threading import Thread

    from ..classifier.overwriting import check_table_target

    workspace = open_workspace(file, options, wants_unlabelled=True)
    from ..page.desk import Desk
    from ..page.resuming import open_store
    from ..page.server import only_writer, serve
    from ..page.training import Training

    out, sources = out or _beside(file), [file, *options.pop("more_files")]
    if out.suffix.lower() != ".csv":
        raise GraphtextError(f"Labels are saved as CSV, so end the name {out.name} with .csv.")
    inputs = [*sources, *options["label_files"], *filter(None, [options["test"]])]
    check_table_target(out, [Path(name).expanduser() for name in inputs])
    _ = workspace.corpus  # any error in the file comes before the lock is made beside it

    def announce(link: str) -> None:
        click.echo(f"Open {link} to label. Labels are saved in {out}. Press Ctrl+C to stop.")
        if not no_browser:
            Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    with only_writer(out):
        store = open_store(workspace, out, rename)
        serve(Desk(workspace, store, Training(store, sources, options)), host, port, announce)


def _beside(file: str) -> Path:
    """Name the file of labels, beside a local corpus or else in the working folder."""
    path = Path(file).expanduser()
    path = path.resolve() if path.is_dir() else path if path.exists() else Path(path.name)
    return path.with_name(f"{path.stem}.labels.csv")
