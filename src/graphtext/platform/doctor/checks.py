"""The checks. Each returns what it found, or raises. It imports what it tests only when it runs."""

import logging
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...core.errors import GraphtextError
from ..failures import one_message
from ..project import find_project, find_root, import_kedro_quietly, packaged_conf
from .store import check_store

REINSTALL = "In a clone of graphtext, run: pip install -c requirements.txt -e ."
ON_THE_CPU = (
    "Train with device=cpu, or install a build of torch that suits this GPU and its driver."
)
SENTENCE = "The courier left my parcel in the rain."


@dataclass(frozen=True)
class Finding:
    name: str
    passed: bool
    detail: str


def examine(params: list[str]) -> Iterator[Finding]:
    """Check what a run from this folder with these `--params` would use. No failure ends it."""
    parameters = cache(partial(_parameters, params))
    with _quiet():
        yield _finding("Install", check_install, REINSTALL)
        yield (read := _finding("Parameters", lambda: f"recipe={parameters().recipe}", REINSTALL))
        if read.passed:
            yield from check_device(parameters().device)
            fix = "Check the `parsing` parameters, or train with graphs=sequential+semantic."
            yield _finding("Parser", lambda: check_parser(parameters()), fix)
        yield _finding("MLflow", lambda: check_store(find_root() / "data"), REINSTALL)


def check_install() -> str:
    import_kedro_quietly()
    import pandas as pd

    from ...classifier.folder import load, save
    from ...corpus.table import Corpus
    from ..session.in_memory import fit_in_memory

    topics = {"billing": "invoice refund payment", "delivery": "parcel courier driver"}
    rows = [
        {"text": f"my {thing} {ending}", "label": label, "split": "", "origin": "a trial"}
        for label, things in topics.items()
        for thing in things.split()
        for ending in ("is late", "looks wrong", "never came", "is missing")
    ]
    settings: dict[str, Any] = {"graphs": "sequential", "vectors": None, "device": "cpu"}
    settings |= {"tuning.trials": 0, "training.epochs": 30}
    model = fit_in_memory(Corpus("trial", pd.DataFrame(rows)), "tensorgcn", settings)
    with TemporaryDirectory() as scratch:
        save(model, folder := Path(scratch, "model"))
        if load(folder).predict(topics.values()) != list(topics):
            raise GraphtextError(f"A model did not learn two obvious classes. {REINSTALL}")
    return (
        f"graphtext {version('graphtext')}, Python {platform.python_version()}, "
        f"torch {version('torch')}: trained, saved and used a model"
    )


def check_device(name: str) -> Iterator[Finding]:
    """On the CPU each job only has to run. On a GPU it must also give the CPU's result."""
    usable: list[Any] = []

    def describe() -> str:
        import torch

        from ...core.devices import resolve_device
        from .device_jobs import JOBS

        # `auto` would pass over a GPU that fails, which is what the user wants to hear of.
        device = resolve_device("cuda" if name == "auto" and torch.cuda.is_available() else name)
        usable.extend((title, job, device) for title, job in JOBS.items())
        if device.type == "cuda":
            return f"{device}: {torch.cuda.get_device_name(device)}, CUDA {torch.version.cuda}"
        why = "torch sees no GPU" if torch.version.cuda else "this build of torch has no CUDA"
        return f"{device}, as {'asked' if name == 'cpu' else why}"

    yield _finding("Device", describe, REINSTALL)
    for title, job, device in usable:
        fix = ON_THE_CPU if device.type == "cuda" else REINSTALL
        yield _finding(f"  {title}", partial(_compare, job, device), fix)


def check_parser(parameters: Any) -> str:
    from ...text.parsers.nodes import choose_parser
    from ...text.parsers.parsing import parse_corpus

    name, language = parameters.parser, parameters.language
    if "syntactic" not in parameters.built_graphs:
        return f"not run: no graph needs one, or spaCy has no model for '{language}'"
    given = (parameters.parsers, parameters.parsing, language, parameters.device)
    parser = choose_parser(name, *given)
    parser.identity()
    if name == "conllu":  # it knows only the user's own sentences
        list(parser.parse([SENTENCE]))
        return "conllu: read your parses"
    found = parse_corpus([SENTENCE], parser, most_failures=0)
    if found.empty:
        raise GraphtextError(f"{name} found no dependency in '{SENTENCE}' Choose another parser.")
    return f"{name}, for '{language}': {len(found)} dependencies in a sentence"


def _compare(job: Any, device: Any) -> str:
    import torch

    from ...core.devices import CPU

    expected = job.run(CPU)
    if not np.isfinite(expected).all():
        raise GraphtextError(f"Its result on the CPU is not finite. {REINSTALL}")
    if device == CPU:
        return "ran"
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):  # TF32 keeps three digits
        difference = job.difference(job.run(device), expected)
    said = f"differs from the CPU by {difference:.1g}, where {job.tolerance:g} is allowed"
    if not difference <= job.tolerance:
        raise GraphtextError(f"It {said}. {ON_THE_CPU}")
    return said


def _parameters(params: list[str]) -> Any:
    import_kedro_quietly()
    from kedro.framework.project import configure_project
    from kedro.framework.startup import bootstrap_project

    from ...core.nested import merge
    from ..config.loader import ConfigLoader, parse_params

    if project := find_project():
        bootstrap_project(project)
    else:
        configure_project("graphtext")
    conf, overrides = find_root() / "conf", merge(*map(parse_params, params))
    source = conf if conf.is_dir() else packaged_conf()
    return ConfigLoader(source, os.environ.get("KEDRO_ENV"), overrides).parameters


def _finding(name: str, check: Callable[[], str], fix: str) -> Finding:
    """`fix` is for an error that does not give its own."""
    try:
        with one_message():
            return Finding(name, True, check())
    except GraphtextError as error:
        return Finding(name, False, str(error))
    except Exception as error:  # a broken install can raise anything
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        return Finding(name, False, f"{type(error).__name__}: {cause}. {fix}")


@contextmanager
def _quiet() -> Iterator[None]:
    """The jobs' progress would bury the findings."""
    before = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(before)
