"""Checking that this machine can run graphtext."""

import click

from .options import LANGUAGE, Command, show


@click.command(cls=Command)
@LANGUAGE
@click.option(
    "--params", multiple=True, metavar="K=V,...", help="Such as parser=stanza,device=cpu."
)
def doctor(language: str | None, params: tuple[str, ...]) -> None:
    """Try the install, the device, the parser and the MLflow store.

    Each gets a tiny real job. On a GPU, each CUDA path is compared with the CPU's.
    """
    from ..platform.doctor.checks import examine

    failed = 0
    for finding in examine([*params, *([f"language={language}"] if language else [])]):
        show([f"{'ok' if finding.passed else 'FAILED':<8}{finding.name:<28}{finding.detail}"])
        failed += not finding.passed
    if failed:
        raise click.ClickException(f"{failed} of the checks failed.")
