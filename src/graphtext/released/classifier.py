"""Released names that took every kind of model to be built in."""

from pathlib import Path

from graphtext.classifier.folder import KINDS, MANIFEST
from graphtext.classifier.model import Classifier
from graphtext.core.files import read_json

NAMES = {name: kind.title for name, kind in KINDS.items()}


def kind_in(folder: Path) -> type[Classifier]:
    return KINDS[read_json(folder / MANIFEST)["model"]]
