"""Training one model."""

from pathlib import Path
from typing import Any

import click

from ..platform.project import import_kedro_quietly
from .options import (
    ID,
    LANGUAGE,
    LINKS,
    PATH,
    TEST,
    VERBOSE,
    Command,
    Decorator,
    files,
    reads,
    together,
)


def _model(context: click.Context, _: click.Parameter, name: str) -> str:
    is_default = context.get_parameter_source("model") is click.core.ParameterSource.DEFAULT
    return "auto" if is_default and isinstance(context.params.get("classes"), str) else name


def model_option(default: str) -> Decorator:
    return click.option(
        "--model",
        metavar="NAME",
        default=default,
        show_default=True,
        callback=_model,
        help="auto, linear, tensorgcn, blend, contexting, or a kind that your project adds.",
    )


trains = together(
    click.option(
        "--classes",
        metavar="FILE",
        is_eager=True,  # the default of --model depends on it
        help="A table of label and description. With it, no row needs a label, and the model is "
        "auto unless you name one.",
    ),
    click.option(
        "--encoder", help="For auto, blend or contexting: a Hugging Face name, or a folder."
    ),
    LANGUAGE,
    TEST,
    click.option("--out-of-scope", metavar="FILE", help="Examples of texts that fit no class."),
    LINKS,
    ID,
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="COL",
        help="A column to use as evidence, such as a rating or an author. Repeatable.",
    ),
    reads(),
    click.option("--balanced", is_flag=True, help="Weigh every class equally, whatever its size."),
    click.option(
        "--params", multiple=True, metavar="K=V,...", help="Such as recipe=paper,seeds=3."
    ),
    VERBOSE,
)


@click.command(cls=Command)
@files("corpus")
@click.option("--out", "-o", type=PATH, required=True, help="Folder for the model and its report.")
@model_option("auto")
@trains
def train(out: Path, model: str, **options: Any) -> None:
    """Train and score a model.

    CORPUS is a file, a folder, an address such as s3://bucket/a.csv, or one of: pydocs, mr, r8,
    r52, ohsumed, 20ng.
    """
    import_kedro_quietly()
    from ..platform.session.train import train_into

    check_encoder(model, options["encoder"])
    train_into(out, model, parameters_of(**options))
    click.echo(f"Saved in {out}: the model, report.html, metrics.json and predictions.csv.")


def check_encoder(model: str, encoder: str | None) -> None:
    from ..classifier.folder import built_in_class

    if encoder and (kind := built_in_class(model)) and "encoder" not in kind.files:
        fix = "Add --model contexting or --model blend."
        raise click.UsageError(f"--model {model} has no encoder. {fix}")


def parameters_of(
    corpus: str,
    encoder: str | None,
    language: str | None,
    test: str | None,
    balanced: bool,
    params: tuple[str, ...],
    out_of_scope: str | None = None,
    **read: Any,
) -> dict[str, Any]:
    """Return the parameters that CORPUS and the options in `trains` stand for."""
    from ..core.nested import merge
    from ..platform.config.loader import parse_params

    named = {"test": test, "encoder": encoder, "language": language, "out_of_scope": out_of_scope}
    flags: dict[str, Any] = {
        "corpus": corpus,
        "read": {name: value for name, value in read.items() if value not in (None, ())},
        **{name: value for name, value in named.items() if value},
    }
    if balanced:
        flags["training"] = {"class_weight": "balanced"}
    return merge(*map(parse_params, params), flags)
