"""The command that checks whether this machine can run graphtext."""

import click

from .options import LANGUAGE, Command, show


@click.command(cls=Command)
@LANGUAGE
@click.option(
    "--params", multiple=True, metavar="K=V,...", help="Such as parser=stanza,device=cpu."
)
def doctor(language: str | None, params: tuple[str, ...]) -> None:
    """Check the install, the device, the parser and the MLflow store.

    Each gets a small real job. A check that fails says what to fix.
    """
    from ..platform.doctor import run_checks

    if language:
        params = (*params, f"language={language}")
    failures = 0
    for check in run_checks(list(params)):
        status = "ok" if check.passed else "FAILED"
        show([f"{status:<8}{check.name:<12}{check.detail}"])
        failures += not check.passed
    if failures:
        raise click.ClickException(f"{failures} of the checks failed.")
