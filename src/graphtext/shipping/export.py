"""A saved model as a wheel, with a private copy of the code that scores it.

The copy is graphtext's own source with its imports renamed, so that the wheel can be installed
beside graphtext, or beside another model.
"""

import hashlib
import json
import keyword
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from importlib.metadata import requires
from importlib.metadata import version as installed_version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from ..blend.predict import BlendClassifier
from ..classifier.card import model_card
from ..classifier.folder import KINDS, load, write_model
from ..classifier.manifest import model_files, read_manifest
from ..classifier.model import Classifier
from ..contexting.predict import ContextualClassifier
from ..core.errors import GraphtextError
from ..core.files import checksums, files_under
from ..core.outputs import output_file
from ..tensorgcn.predict import WordClassifier
from .wheel import Distribution, write_wheel

SOURCE = Path(__file__).parents[1]
COPIED = ("core", "corpus", "text", "models", "classifier", "shipping", *KINDS)
NEEDED = ("click", "numpy", "psutil", "regex", "safetensors", "tqdm")
FOR_ENCODERS = ("onnxruntime", "tokenizers")
TABLES = ("pandas", "scipy")
EXTRAS = {"tables": TABLES, "serve": (*TABLES, "fastapi", "pydantic", "starlette", "uvicorn")}
TOLERANCE = 1e-4
FIRST_YEAR = 2000  # a version that starts with a year promises nothing by it

STAND_INS = "from graphtext.shipping import stand_ins"
IMPORTS = {
    r"^( *)import pandas as pd$": rf'\1{STAND_INS}; pd = stand_ins.module("pandas")',
    r"^( *)from ((?:pandas|scipy)\S*) import (\w+(?:, \w+)*)$": (
        rf'\1{STAND_INS}; [\3] = stand_ins.members("\2", "\3")'
    ),
}
INIT = '''"""A text classifier that graphtext trained: `load().predict(["a text"])`."""

from pathlib import Path

from graphtext.classifier import folder
from graphtext.classifier.model import Classifier
from graphtext.core.errors import GraphtextError

__all__ = ["Classifier", "GraphtextError", "load"]

folder.KINDS["contexting"] = ("..shipping.onnx_contexting", "OnnxContexting")


def load() -> Classifier:
    return folder.load(Path(__file__).with_name("model"), device="cpu")
'''
MAIN = """from graphtext.shipping.command import commands_for

from . import load

main = commands_for(load)

if __name__ == "__main__":
    main()
"""
# Makes a process behave as if only the libraries named by its arguments were installed.
ALONE = """
import sys
from importlib.machinery import PathFinder

root, package, *libraries = sys.argv[1:]
allowed = {package, *libraries, *sys.stdlib_module_names, "colorama"}  # click's, on Windows

class Only(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if path or name in allowed or name.startswith("_"):
            return super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = Only
sys.path.insert(0, root)
"""
TRIAL = f"""{ALONE}
import runpy
sys.argv[1:] = ["predict"]
runpy.run_module(package, run_name="__main__")
"""


def export(folder: Path, out: Path, name: str | None = None, version: str | None = None) -> Path:
    """Write a wheel of the model in `folder` into the folder `out`, and return its path.

    The wheel's code is first run, and must give the probabilities that the model gives here.
    """
    package = _package_name(name or f"graphtext-{_words_in(folder.resolve().name) or 'model'}")
    version = version and _version(version)
    if out.suffix == ".whl" or (out.exists() and not out.is_dir()):
        raise GraphtextError(f"{out} is not a folder. Name one for the wheel, such as dist.")
    if (kind := read_manifest(folder).get("model", "tensorgcn")) not in KINDS:
        raise GraphtextError(
            f"The model in {folder} is of the kind '{kind}', and only graphtext's own kinds can "
            "be exported. Use `graphtext serve`."
        )
    model = load(folder, device="cpu")
    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        _write_code(root / package)
        _write_model(model, folder, root / package / "model")
        has_encoder = isinstance(model, BlendClassifier | ContextualClassifier)
        needed = NEEDED + FOR_ENCODERS * has_encoder
        _try_out(root, package, model, needed)
        content = hashlib.sha256(json.dumps(checksums(root)).encode()).hexdigest()
        distribution = Distribution(
            package,
            version or _version(f"1.0+{content[:8]}"),
            _requirements(needed),
            {extra: _requirements(names) for extra, names in EXTRAS.items()},
            model_card(model),
        )
        with output_file(wheel := out / distribution.file_name) as partial:
            write_wheel(root, distribution, partial)
    return wheel


def _words_in(name: str) -> str:
    return "-".join(re.findall(r"[A-Za-z0-9]+", name))


def _package_name(name: str) -> str:
    package = re.sub(r"[-_.]+", "_", name.lower())
    if not re.fullmatch(r"[a-z]([a-z0-9_]*[a-z0-9])?", package) or keyword.iskeyword(package):
        raise GraphtextError(
            f"'{name}' cannot name a package. Start with a letter, and use letters, digits and "
            "hyphens, as in --name ticket-router."
        )
    if package in {*sys.stdlib_module_names, "graphtext", *NEEDED, *FOR_ENCODERS, *EXTRAS["serve"]}:
        raise GraphtextError(f"'{name}' would hide the module {package}. Choose another --name.")
    return package


def _version(version: str) -> str:
    try:
        return str(Version(version))
    except InvalidVersion:
        raise GraphtextError(f"'{version}' is not a version. Write one such as 1.2.0.") from None


def _requirements(names: Iterable[str]) -> list[str]:
    """Ask for what graphtext asks for, short of a major version that the wheel was not tried on."""
    stated = {r.name: r.specifier for r in map(Requirement, requires("graphtext") or ())}
    wanted = []
    for name in names:
        major = Version(installed_version(name)).major
        limit = f"<{major + 1}" if major < FIRST_YEAR else ""
        wanted.append(f"{name}{stated.get(name, SpecifierSet()) & limit}")
    return wanted


def _write_code(package: Path) -> None:
    sources = {"__init__.py": INIT, "__main__.py": MAIN, "_graphtext/__init__.py": ""}
    for file in (file for layer in COPIED for file in files_under(SOURCE / layer)):
        if file.suffix in (".py", ".txt"):
            sources[f"_graphtext/{file.relative_to(SOURCE)}"] = file.read_text("utf-8")
    renamed = IMPORTS | {r"^( *)from graphtext\.": rf"\1from {package.name}._graphtext."}
    for name, source in sources.items():
        for old, new in renamed.items():
            source = re.sub(old, new, source, flags=re.MULTILINE)
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_bytes(source.encode())


def _write_model(model: Classifier, folder: Path, target: Path) -> None:
    if isinstance(model, BlendClassifier) and not model.graph:
        from .tracing import with_graph

        target.mkdir()
        write_model(with_graph(model), target)
        return
    for file in model_files(folder):
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / file, target / file)
    if isinstance(model, ContextualClassifier):
        from .tracing import graph_of

        graph_of(model).write(target)


def _try_out(root: Path, package: str, model: Classifier, needed: Iterable[str]) -> None:
    words = model.words if isinstance(model, WordClassifier) else model_card(model).split()
    random = np.random.default_rng(0)
    picks = (random.integers(len(words), size=size) for size in (0, 1, 3, 10, 30, 300))
    texts = [" ".join(words[word] for word in picked) for picked in picks]
    done = subprocess.run(
        [sys.executable, "-B", "-P", "-c", TRIAL, str(root), package, *needed],
        input="".join(f"{text}\n" for text in texts).encode(),
        capture_output=True,
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise GraphtextError(
            f"The exported model does not run by itself ({cause}), so no wheel was written. Use "
            "`graphtext serve`."
        )
    found = [list(json.loads(line)["probabilities"].values()) for line in done.stdout.splitlines()]
    if not (gap := np.abs(model.predict_proba(texts) - found).max()) <= TOLERANCE:
        raise GraphtextError(
            f"The exported model's probabilities differ by {gap:.1g}, so no wheel was written. Use "
            "`graphtext serve`."
        )
