"""The pins, on the systems that the tests do not run on."""

import os
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions
from itertools import product

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import ROOT

SYSTEMS = ("x86_64-manylinux_2_28", "x86_64-pc-windows-msvc", "aarch64-apple-darwin")
PYTHONS = ("3.11", "3.12", "3.13")
# Left to torch, so that any build of it can bring the CUDA libraries that it was made for.
TORCHS_OWN = re.compile("cuda-|nvidia-|triton")


def resolve(*arguments, wanted=None):
    """Resolve as a user's pip would, but from wheels alone, so that nobody needs a compiler."""
    command = (sys.executable, "-m", "uv", "pip", "compile", "--only-binary", ":all:", "--quiet")
    return subprocess.run(
        [*command, "--no-header", "--no-annotate", "--python", sys.executable, *arguments],
        input=wanted,
        cwd=ROOT,
        env={**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0"},  # torch's oldest
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def index():
    """Skip where no package index is in reach, except in CI, where this test must run."""
    if resolve("--no-cache", "-", wanted="six").returncode and not os.environ.get("CI"):
        pytest.skip("needs a package index")


@pytest.mark.slow
def test_the_pins_resolve_and_are_complete_on_every_system(index):
    def resolve_for(target):
        flags = ("--python-platform", target[0], "--python-version", target[1], "--all-extras")
        return resolve("pyproject.toml", "--constraint", "requirements.txt", *flags)

    targets = list(product(SYSTEMS, PYTHONS))
    with ThreadPoolExecutor(len(targets)) as pool:  # they mostly wait for the index
        results = dict(zip(targets, pool.map(resolve_for, targets), strict=True))
    assert {target: r.stderr for target, r in results.items() if r.returncode} == {}
    needed = {line for result in results.values() for line in result.stdout.split()}
    pins = re.findall(r"^[\w.-]+==[^;\s]+", (ROOT / "requirements.txt").read_text("utf-8"), re.M)
    assert {line for line in needed if not TORCHS_OWN.match(line)} == set(pins)


def test_every_library_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = (*project["dependencies"], *project["optional-dependencies"]["ray"])
    declared = {canonicalize_name(Requirement(line).name) for line in wanted}
    source = "\n".join(file.read_text("utf-8") for file in (ROOT / "src").rglob("*.py"))
    found = re.findall(r"^ *(?:import (\w+)(?:$|\.\w| as )|from (\w+)[\w.]* import )", source, re.M)
    modules = {"".join(names) for names in found} - {"graphtext", *sys.stdlib_module_names}
    assert {"numpy", "usearch"} <= modules
    homes = packages_distributions()
    missing = {m for m in modules if declared.isdisjoint(map(canonicalize_name, homes.get(m, [m])))}
    assert missing == set()
