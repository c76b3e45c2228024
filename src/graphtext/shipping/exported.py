"""The `load` function of an exported model. It works only inside a wheel.

PACKAGE/__init__.py    imports `load` from this module
PACKAGE/__main__.py    the command line
PACKAGE/model/         the saved model
PACKAGE/_graphtext/    unchanged copies of graphtext's modules, this one among them
"""

from pathlib import Path

from ..classifier import folder
from ..classifier.model import Classifier

# A wheel has no torch, so ConTextING runs in ONNX Runtime.
KINDS = folder.KINDS | {"contexting": ("..shipping.onnx_contexting", "OnnxContexting")}


def load() -> Classifier:
    """Load the model that is packed in this wheel. It runs on the CPU.

    Returns:
        The model. `predict`, `predict_proba`, `decision_function` and `explain` need no extra.
            `predict_table`, and tables as input, need the wheel's extra `tables`.
    """
    return folder.read_model(Path(__file__).parents[2] / "model", "cpu", kinds=KINDS)
