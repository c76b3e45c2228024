"""`graphtext doctor`: try each part that a run depends on, with a small real job.

Each check returns a line that says what it found, or raises. It imports its libraries only when it
runs, so that a broken library fails one check and not the whole command.
"""

import logging
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..core.errors import GraphtextError
from ..core.temporary import TemporaryFolder
from .failures import one_message
from .mlflow_store import cause_of, open_store, store_name
from .project import find_project, find_root, import_kedro_quietly, packaged_conf

REINSTALL = "In a clone of graphtext, run: pip install -c requirements.txt -e ."
FIX_DEVICE = "Train with device=cpu, or install a build of torch that suits the GPU and its driver."
FIX_PARSER = "Check the `parsing` parameters, or train with graphs=sequential+semantic."
SENTENCE = "The courier left my parcel in the rain."
EXPERIMENT = "graphtext-doctor"


@dataclass(frozen=True)
class CheckResult:
    name: str
    passed: bool
    detail: str


def run_checks(params: list[str]) -> Iterator[CheckResult]:
    """Check what a run from this folder would use, given these `--params`.

    The other checks still run after one fails.
    """
    parameters = cache(lambda: _load_parameters(params))
    with _without_progress():
        yield _run("Install", _check_install, REINSTALL)
        loaded = _run("Parameters", lambda: f"recipe={parameters().recipe}", REINSTALL)
        yield loaded
        if loaded.passed:
            yield _run("Device", lambda: _check_device(parameters().device), FIX_DEVICE)
            yield _run("Parser", lambda: _check_parser(parameters()), FIX_PARSER)
        yield _run("MLflow", lambda: _check_store(find_root() / "data"), REINSTALL)


def _run(name: str, check: Callable[[], str], fix: str) -> CheckResult:
    """Run one check. `fix` is the advice for an error that gives none of its own."""
    try:
        with one_message():
            return CheckResult(name, True, check())
    except GraphtextError as error:
        return CheckResult(name, False, str(error))
    except Exception as error:  # a broken install can raise anything
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        return CheckResult(name, False, f"{type(error).__name__}: {cause}. {fix}")


@contextmanager
def _without_progress() -> Iterator[None]:
    """Hide the jobs' progress lines, which would bury the results."""
    previous_level = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(previous_level)


def _load_parameters(params: list[str]) -> Any:
    import_kedro_quietly()
    from kedro.framework.project import configure_project
    from kedro.framework.startup import bootstrap_project

    from ..core.nested import merge
    from .config.loader import ConfigLoader, parse_params

    if project := find_project():
        bootstrap_project(project)
    else:
        configure_project("graphtext")
    conf = find_root() / "conf"
    source = conf if conf.is_dir() else packaged_conf()
    overrides = merge(*map(parse_params, params))
    return ConfigLoader(source, os.environ.get("KEDRO_ENV"), overrides).parameters


def _check_install() -> str:
    _train_small_model("cpu")
    return (
        f"graphtext {version('graphtext')}, Python {platform.python_version()}, "
        f"torch {version('torch')}: trained, saved and used a model"
    )


def _check_device(name: str) -> str:
    import torch

    from ..core.devices import resolve_device

    if name == "auto" and torch.cuda.is_available():
        name = "cuda"  # `auto` would fall back to the CPU, and hide a GPU that does not work
    device = resolve_device(name)
    if device.type == "cuda":
        _train_small_model(str(device))
        gpu = torch.cuda.get_device_name(device)
        return f"{device}: trained a model on {gpu}, with CUDA {torch.version.cuda}"
    if name == "cpu":
        return "cpu, as asked"
    reason = "torch sees no GPU" if torch.version.cuda else "this build of torch has no CUDA"
    return f"cpu, as {reason}"


def _train_small_model(device: str) -> None:
    """Train a TensorGCN on two obvious classes, then save it, load it and check its answers."""
    import_kedro_quietly()
    import pandas as pd

    from ..classifier.folder import load, save
    from ..corpus.table import Corpus
    from .session.in_memory import fit_in_memory

    topics = {"billing": "invoice refund payment", "delivery": "parcel courier driver"}
    rows = [
        {"text": f"my {word} {ending}", "label": label, "split": "", "origin": "a trial"}
        for label, words in topics.items()
        for word in words.split()
        for ending in ("is late", "looks wrong", "never came", "is missing")
    ]
    parameters = {
        "device": device,
        "graphs": "sequential",
        "vectors": None,
        "tuning.trials": 0,
        "training.epochs": 30,
    }
    model = fit_in_memory(Corpus("trial", pd.DataFrame(rows)), "tensorgcn", parameters)
    with TemporaryFolder() as scratch:
        folder = Path(scratch, "model")
        save(model, folder)
        if load(folder).predict(topics.values()) != list(topics):
            fix = REINSTALL if device == "cpu" else FIX_DEVICE
            raise GraphtextError(f"A model on {device} did not learn two obvious classes. {fix}")


def _check_parser(parameters: Any) -> str:
    from ..text.parsers.nodes import choose_parser
    from ..text.parsers.parsing import parse_corpus

    name, language = parameters.parser, parameters.language
    if "syntactic" not in parameters.built_graphs:
        return f"not run: no graph needs a parser, or spaCy has no model for '{language}'"
    parser = choose_parser(
        name, parameters.parsers, parameters.parsing, language, parameters.device
    )
    parser.identity()
    if name == "conllu":  # it looks up the user's own sentences, so it cannot parse ours
        list(parser.parse([SENTENCE]))
        return "conllu: read your parses"
    dependencies = parse_corpus([SENTENCE], parser, most_failures=0)
    if dependencies.empty:
        raise GraphtextError(f"{name} found no dependency in '{SENTENCE}' Choose another parser.")
    return f"{name}, for '{language}': {len(dependencies)} dependencies in a sentence"


def _check_store(data: Path) -> str:
    client, experiment_id = open_store(data)
    try:
        _write_and_read_run(client, client.get_experiment(experiment_id).artifact_location)
    except Exception as error:  # MLflow passes on its drivers' errors, which share no base class
        raise GraphtextError(
            f"The {store_name(data)} opens, but does not keep a run: {cause_of(error)}. Check "
            "that you may write to it and to its artifacts, and that its disk is not full."
        ) from None
    return f"wrote, read and deleted a run in the {store_name(data)}"


def _write_and_read_run(client: Any, artifact_location: str) -> None:
    """Use a temporary experiment, with its artifacts in the same place as the user's."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    if experiment := client.get_experiment_by_name(EXPERIMENT):
        experiment_id = experiment.experiment_id
        if experiment.lifecycle_stage == "deleted":  # MLflow keeps a deleted name reserved
            client.restore_experiment(experiment_id)
    else:
        experiment_id = client.create_experiment(EXPERIMENT, artifact_location)
    with TemporaryFolder() as scratch, ExitStack() as cleanup:
        cleanup.callback(_try_to, client.delete_experiment, experiment_id)
        run = client.create_run(experiment_id).info
        cleanup.callback(_try_to, client.set_terminated, run.run_id)
        artifacts = get_artifact_repository(run.artifact_uri, client.tracking_uri)
        cleanup.callback(_try_to, artifacts.delete_artifacts)

        client.log_metric(run.run_id, "trial", 0.5)
        client.log_text(run.run_id, "trial", "trial.txt")
        text = Path(client.download_artifacts(run.run_id, "trial.txt", str(scratch))).read_text(
            "utf-8"
        )
        metrics = client.get_run(run.run_id).data.metrics
        if text != "trial" or metrics != {"trial": 0.5}:
            raise ValueError("it returned other values than those written")


def _try_to(clean_up: Callable[..., object], *arguments: str) -> None:
    """Ignore a failure to clean up: a real run needs no permission to delete."""
    with suppress(Exception):
        clean_up(*arguments)
