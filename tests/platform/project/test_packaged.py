"""`kedro package`, and `python -m` on what it built."""

import shutil
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
from support import QUICK, finish, start


def test_the_packaged_project_runs_elsewhere(kedro, project, mine, tmp_path, monkeypatch):
    from kedro.framework.cli import project as commands

    call = commands.call  # the build tools are installed already, so no index is needed
    monkeypatch.setattr(
        commands,
        "call",
        lambda words, **more: call([*words, *["--no-isolation"] * ("build" in words)], **more),
    )
    kedro("package")
    away = tmp_path / "away"
    shutil.copytree("dist", away)
    shutil.copy("tickets.csv", away)
    with ZipFile(next(away.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    monkeypatch.chdir(away)
    shutil.move(project / "data", away)  # for its MLflow store
    shutil.rmtree(project)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")
    monkeypatch.setenv("NUMBA_OPT", "0")  # the new copy has to compile its kernels
    flags = ("--conf-source", "conf-project.tar.gz", "--pipelines=mine")
    parameters = f"corpus=tickets.csv,mine.below=2,refit_on_all=false,{QUICK}"
    code, output = finish(
        start("python", "-m", "project", *flags, "--params", parameters, folder=away)
    )
    assert code == 0, output
    assert len(pd.read_csv(Path("data/08_reporting/unsure.csv"))) == 30
