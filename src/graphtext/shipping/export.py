"""Exporting a saved model as a wheel that predicts without graphtext.

The wheel holds the model, and unchanged copies of the modules that predicting and serving import.
Their imports are relative, so they work under the wheel's own package name. Several models and
graphtext can therefore share an environment. `exported.py` shows the wheel's layout.
"""

import hashlib
import json
import keyword
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib import import_module, metadata
from inspect import getfile
from pathlib import Path

import numpy as np
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from ..blend.predict import BlendClassifier
from ..classifier.card import contents, model_card
from ..classifier.folder import KINDS, load, remove_text_checksums, write_model
from ..classifier.manifest import model_files, read_manifest
from ..classifier.model import Classifier
from ..contexting.predict import ContextualClassifier
from ..core.errors import GraphtextError
from ..core.files import checksums
from ..core.outputs import output_file
from ..core.temporary import TemporaryFolder
from ..tensorgcn.predict import WordClassifier
from . import command, exported, trial
from .sources import PACKAGE, files_needed_by
from .wheel import pack

LIBRARIES = ("click", "numpy", "psutil", "regex", "safetensors", "scipy", "tqdm")
ENCODER_LIBRARIES = ("onnxruntime", "tokenizers")
EXTRAS = {"tables": ("pandas",), "serve": command.SERVER_LIBRARIES}
TOLERANCE = 1e-4  # between the probabilities of the exported model and the saved one
MIN_CALENDAR_VERSION = 2000  # a major version this large is a year, as in regex 2024.11

# The only files of the wheel's package that are not copies.
ENTRY_FILES = {
    "__init__.py": '''\
"""A text classifier that graphtext trained: `load().predict(["a text"])`."""

from ._graphtext.classifier.model import Classifier
from ._graphtext.core.errors import GraphtextError
from ._graphtext.shipping.exported import load

__all__ = ["Classifier", "GraphtextError", "load"]
''',
    "__main__.py": """\
from . import load
from ._graphtext.shipping.command import commands_for

main = commands_for(load)

if __name__ == "__main__":
    main()
""",
    "_graphtext/__init__.py": "",
}


def export(
    folder: Path,
    out: Path,
    name: str | None = None,
    version: str | None = None,
    show_contents: Callable[[list[str]], None] | None = None,
) -> Path:
    """Write a wheel of the model in `folder` into the folder `out`, and return its path.

    The wheel's code is run first, and must give the same probabilities as the saved model.
    `show_contents` is told what the wheel holds of the training data.
    """
    package = _package_name(name or _default_name(folder))
    version = version and _normalised_version(version)
    if out.suffix == ".whl" or (out.exists() and not out.is_dir()):
        raise GraphtextError(f"{out} is not a folder. Name one for the wheel, such as dist.")
    kind = read_manifest(folder).get("model")
    if isinstance(kind, str) and kind not in KINDS:
        raise GraphtextError(
            f"The model in {folder} is of the kind '{kind}', and only graphtext's own kinds can "
            "be exported. Use `graphtext serve`."
        )
    model = replace(load(folder, device="cpu"), text_checksums=None)
    has_encoder = isinstance(model, BlendClassifier | ContextualClassifier)
    libraries = LIBRARIES + ENCODER_LIBRARIES if has_encoder else LIBRARIES
    with TemporaryFolder() as project:
        src = project / "src"
        _copy_code(model, src / package)
        _copy_model(model, folder, src / package / "model")
        remove_text_checksums(src / package / "model")
        _check_predictions(model, src, package, libraries)
        (project / "README.md").write_text(model_card(model), encoding="utf-8")
        extras = {extra: _requirements(names) for extra, names in EXTRAS.items()}
        version = version or _default_version(src)
        required = libraries + EXTRAS["tables"] if model.relations else libraries
        wheel = pack(project, package, version, _requirements(required), extras)
        with output_file(out / wheel.name) as partial:
            shutil.copyfile(wheel, partial)
    if show_contents:
        show_contents(contents(model))
    return out / wheel.name


def _default_name(folder: Path) -> str:
    words = re.findall(r"[A-Za-z0-9]+", folder.resolve().name) or ["model"]
    return "-".join(["graphtext", *words])


def _package_name(name: str) -> str:
    """Return the name to import, such as ticket_router for Ticket-Router."""
    package = re.sub(r"[-_.]+", "_", name.lower())
    if not re.fullmatch(r"[a-z]([a-z0-9_]*[a-z0-9])?", package) or keyword.iskeyword(package):
        raise GraphtextError(
            f"'{name}' cannot name a package. Start with a letter, and use letters, digits and "
            "hyphens, as in --name ticket-router."
        )
    libraries = ("graphtext", *LIBRARIES, *ENCODER_LIBRARIES, *EXTRAS["serve"])
    if package in libraries or package in sys.stdlib_module_names:
        raise GraphtextError(f"'{name}' would hide the module {package}. Choose another --name.")
    return package


def _default_version(src: Path) -> str:
    """The version changes with the content, so pip installs a retrained model over the old one."""
    digest = hashlib.sha256(json.dumps(checksums(src)).encode()).hexdigest()
    return _normalised_version(f"1.0+{digest[:8]}")


def _normalised_version(version: str) -> str:
    try:
        return str(Version(version))
    except InvalidVersion:
        raise GraphtextError(f"'{version}' is not a version. Write one such as 1.2.0.") from None


def _requirements(names: Iterable[str]) -> list[str]:
    """Return graphtext's requirement for each library, capped at the installed major version."""
    ours = {r.name: r.specifier for r in map(Requirement, metadata.requires("graphtext") or ())}
    requirements = []
    for name in names:
        major = Version(metadata.version(name)).major
        cap = f"<{major + 1}" if major < MIN_CALENDAR_VERSION else ""
        requirements.append(f"{name}{ours.get(name, SpecifierSet()) & cap}")
    return requirements


def _copy_code(model: Classifier, package: Path) -> None:
    # `load` imports the model's module by name, so no import statement leads to it.
    predictor = import_module(exported.KINDS[model.kind][0], __package__)
    for file in files_needed_by(Path(getfile(m)) for m in (exported, command, predictor)):
        _copy_file(file, package / "_graphtext" / file.relative_to(PACKAGE))
    for name, source in ENTRY_FILES.items():
        (package / name).write_bytes(source.encode())


def _copy_model(model: Classifier, folder: Path, target: Path) -> None:
    """Copy the files that predicting needs, and add an ONNX graph where torch would be needed."""
    if isinstance(model, BlendClassifier) and not model.graph:
        from .tracing import with_onnx_graph

        target.mkdir()
        write_model(with_onnx_graph(model), target)
        return
    for name in model_files(folder):
        _copy_file(folder / name, target / name)
    if isinstance(model, ContextualClassifier):
        from .tracing import trace_contexting

        trace_contexting(model).write(target)


def _copy_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _check_predictions(
    model: Classifier, src: Path, package: str, libraries: Iterable[str]
) -> None:
    """Run the exported package with only `libraries`, and compare it with the saved model."""
    texts = _trial_texts(model)
    done = subprocess.run(
        # -B keeps bytecode out of the wheel. -P keeps the script's folder off the import path.
        [sys.executable, "-B", "-P", trial.__file__, src, package, *libraries],
        input="".join(f"{text}\n" for text in texts).encode(),
        capture_output=True,
    )
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise GraphtextError(
            f"The exported model does not run by itself ({last_line}), so no wheel was written. "
            "Use `graphtext serve`."
        )
    found = [list(json.loads(line)["probabilities"].values()) for line in done.stdout.splitlines()]
    difference = np.abs(model.predict_proba(texts) - found).max()
    if np.isnan(difference) or difference > TOLERANCE:
        raise GraphtextError(
            f"The exported model's probabilities differ by {difference:.1g}, so no wheel was "
            "written. Use `graphtext serve`."
        )


def _trial_texts(model: Classifier) -> list[str]:
    """Return random texts of several lengths, made of words that the model is likely to know."""
    words = model.words if isinstance(model, WordClassifier) else model_card(model).split()
    random = np.random.default_rng(0)
    samples = (random.integers(len(words), size=length) for length in (0, 1, 3, 10, 30, 300))
    return [" ".join(words[index] for index in sample) for sample in samples]
