"""Which test documents a run got right, kept so that two rows can be compared in pairs."""

import zlib
from base64 import b64decode, b64encode
from typing import Any

import numpy as np
import pandas as pd

from ...models.paired import Paired, paired_test
from ...models.tasks import Task
from ...reports.metrics import with_answers


def pack_answers(predictions: pd.DataFrame, answers: pd.DataFrame, task: Task) -> dict[str, Any]:
    """Return a bit for each seed and document, for the model and for each part of a mix."""
    by_seed = [with_answers(lines, answers) for _, lines in predictions.groupby("seed")]
    columns = {
        part.removeprefix("label_by_"): part for part in predictions.filter(like="label_by_")
    }
    packed = {
        name: [_pack(task.matches(r.assign(predicted_label=r[column]))) for r in by_seed]
        for name, column in {"accuracy": "predicted_label", **columns}.items()
    }
    return {"documents": len(by_seed[0]), **packed}


def unpack_answers(record: dict[str, Any], shows: str) -> list[np.ndarray]:
    """Return an array for each seed, or none if the record lacks them."""
    right = record.get("right", {})
    bits = (np.frombuffer(zlib.decompress(b64decode(s)), np.uint8) for s in right.get(shows, ()))
    return [np.unpackbits(seed, count=right["documents"]).astype(bool) for seed in bits]


def compare(pairs: list[tuple[np.ndarray, np.ndarray]]) -> Paired | None:
    """None if there is no pair, or if they were not scored on as many documents."""
    if len({len(right) for pair in pairs for right in pair}) != 1:
        return None
    return paired_test(*np.stack(pairs, axis=1))


def _pack(right: np.ndarray) -> str:
    return b64encode(zlib.compress(np.packbits(right).tobytes())).decode()
