"""Scored rows and their metrics, made with no model."""

import numpy as np
import pandas as pd

from graphtext.models.tasks import SINGLE_LABEL


def answered(confidence, right):
    """Rows of two labels, with these confidences and these answers right."""
    labels = np.resize(["a", "b", "b"], len(right))
    predicted = np.where(right, labels, np.where(labels == "a", "b", "a"))
    rows = pd.DataFrame({"label": labels, "predicted_label": predicted, "confidence": confidence})
    return rows.assign(text="a text", origin="here")


def metrics_of(rows, task=SINGLE_LABEL, **more):
    return {
        "format_version": 1,
        "model": "tensorgcn",
        "corpus": "tickets",
        "setting": "inductive",
        "transductive": False,
        "documents": {"test": len(rows)},
        "unseen_labels": {},
        "notes": [],
        **task.metrics(rows),
        **more,
    }
