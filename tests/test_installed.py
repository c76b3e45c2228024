"""The package, installed away from the checkout. Its dependencies come from this environment."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from support import QUICK, ROOT, tickets


def run(*command, folder="."):
    result = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def install(package, env):
    """Return the installed package's files, by name."""
    venv.create(env)
    (site,) = Path(env).resolve().glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    flags = ("--no-deps", "--no-build-isolation", "--ignore-installed", "--no-index")
    run(f"{env}/bin/python", "-m", "pip", "install", "--no-compile", *flags, package)
    files = (path for path in (site / "graphtext").rglob("*") if path.is_file())
    return {path.relative_to(site): path.read_bytes() for path in files}


@pytest.mark.slow
def test_a_wheel_and_git_install_the_same_working_package(tmp_path, monkeypatch, empty_store):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("NUMBA_OPT", "0")  # the new copy has to compile its kernels
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shutil.copy(empty_store, tmp_path)}")
    copy = tmp_path / "source"
    for name in ("src", "conf/base"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "conf/logging.yml"):
        shutil.copy(ROOT / name, copy / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *command, folder=copy)
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", copy)
    (wheel,) = tmp_path.glob("dist/*.whl")
    assert install(wheel, ".venv") == install(f"git+{copy.as_uri()}", "from-git")
    shutil.rmtree(copy)

    python = tmp_path / ".venv/bin/python"  # hidden, as most environments are
    where = run(python, "-c", "import graphtext; print(graphtext.__file__)")
    assert str(tmp_path / ".venv") in where
    tickets().to_csv("tickets.csv", index=False)
    parameters = f"{QUICK},refit_on_all=false"
    run(
        ".venv/bin/graphtext",
        "train",
        "--model=tensorgcn",
        "tickets.csv",
        "--out",
        "out",
        "--params",
        parameters,
    )
    assert json.loads(Path("out/metrics.json").read_bytes())["accuracy"] > 0.9
    run(".venv/bin/graphtext", "init", "project")
    kedro = (python, "-m", "kedro", "run", "--pipeline=tensorgcn")
    output = run(*kedro, "--params", f"corpus=../tickets.csv,{parameters}", folder="project")
    assert "Accuracy" in output
    assert "telemetry" not in output.lower()
