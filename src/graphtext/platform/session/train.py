"""`graphtext train`: the Kedro run from any folder, with its results copied to one place."""

import shutil
from pathlib import Path
from typing import Any

from kedro.framework.project import configure_project, settings
from kedro.framework.startup import bootstrap_project

from ...classifier.label_file import write_table
from ...classifier.replacement import check_destination, replacing
from ...core.files import write_json
from ...corpus.output.own_columns import without_other_columns
from ..project import find_project, find_root
from .session import Session


def run_pipeline(
    pipeline: str, parameters: dict[str, Any], out: Path | None = None, **slicing: Any
) -> Session:
    """`slicing` is as for Kedro's `run`, such as `to_outputs=["validation"]`."""
    if project := find_project():
        bootstrap_project(project)
    else:
        configure_project("graphtext")
    root = find_root()
    root.mkdir(parents=True, exist_ok=True)
    with settings.SESSION_CLASS.create(root, runtime_params=parameters) as session:
        assert isinstance(session, Session)
        session.names_outputs, session.model_folder = False, out
        session.run(pipeline_names=[pipeline], **slicing)
    return session


def train_into(out: Path, pipeline: str, parameters: dict[str, Any]) -> None:
    check_destination(out)
    outputs = run_pipeline(pipeline, parameters, out).outputs
    with replacing(out) as folder:
        shutil.copytree(outputs["model"].folder, folder, dirs_exist_ok=True)
        write_json(folder / "metrics.json", outputs["metrics"].load())
        (folder / "report.html").write_bytes(outputs["report"].load())
        predictions = without_other_columns(
            outputs["predictions"].load(), outputs["answers"].load()
        )
        write_table(predictions, folder / "predictions.csv")
