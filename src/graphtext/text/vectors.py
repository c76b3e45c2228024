"""Pretrained word vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphtext.core.errors import GraphtextError
from graphtext.text.spacy_models import find_model, model_identity


@dataclass(frozen=True)
class SpacyVectors:
    model: str

    def identity(self) -> object:
        return model_identity(find_model(self.model))

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """Return a row for each word, of zeros where the model has no vector for it."""
        from spacy.vectors import Vectors

        table = Vectors().from_disk(find_model(self.model) / "vocab")
        if not table.size:
            raise GraphtextError(
                f"vectors={self.model} has no word vectors. Use a model whose name ends in _md "
                "or _lg, such as en_core_web_md."
            )
        rows = np.asarray(table.find(keys=list(words)))
        return np.where(rows[:, None] >= 0, table.data[rows], 0).astype(np.float32)
