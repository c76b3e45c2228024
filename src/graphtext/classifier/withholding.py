"""Which labels are withheld, and the columns that say so."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..core.errors import GraphtextError
from ..core.lazy import pd
from ..models.abstention import Abstention
from ..models.scope import FEWEST_ROWS

UNSURE, OUT_OF_SCOPE = "below minimum confidence", "out of scope"


@dataclass(frozen=True)
class Withholding:
    """The rules by which a model abstains. It is `routed` if a precision was asked for."""

    min_confidence: float
    routed: bool
    reject_unknown: bool


def require_held_out(abstention: Abstention | None) -> Abstention:
    if abstention is None:
        raise GraphtextError(
            "This model was saved without held-out scores, as graphtext once did, so it cannot "
            "choose a confidence for a precision. Train it again, or give a minimum confidence."
        )
    return abstention


def require_scope(abstention: Abstention | None) -> None:
    if abstention is None:
        raise GraphtextError(
            "This model was saved without a record of its scope, as graphtext once did, so it "
            "cannot reject unknown texts. Train it again."
        )
    if abstention.scope is None:
        raise GraphtextError(
            f"This model was trained on fewer than {FEWEST_ROWS} labelled texts, so it cannot "
            "tell what is out of scope. Label more rows, and train it again."
        )


def withhold(
    table: pd.DataFrame, guesses: list[str], in_scope: np.ndarray | None, rules: Withholding
) -> pd.DataFrame:
    """Add `prediction_note` and `in_scope`, and `best_guess` if any label may be withheld.

    `guesses` has a note for each text of which the model knows nothing. Such a text is out of
    scope, though its own note is enough unless it is rejected, and it has no place in a route.
    """
    guessed = np.array(guesses, dtype=object) != ""
    unsure = table["confidence"].to_numpy() < rules.min_confidence
    withheld = unsure | (guessed & rules.routed)
    marks, columns = {UNSURE: unsure}, {}
    if in_scope is not None:
        columns["in_scope"] = np.where(guessed, 0.0, in_scope)
        outside = columns["in_scope"] < 0.5
        marks = {OUT_OF_SCOPE: outside & (~guessed | rules.reject_unknown), **marks}
        withheld |= outside & rules.reject_unknown
    notes = list(guesses)
    for note, marked in marks.items():
        for row in np.flatnonzero(marked).tolist():
            notes[row] = f"{notes[row]}; {note}" if notes[row] else note
    if rules.min_confidence or rules.routed or rules.reject_unknown:
        labels = table["predicted_label"]
        columns["best_guess"] = labels.where(withheld, "")
        table = table.assign(predicted_label=labels.mask(withheld, ""))
    return table.assign(prediction_note=notes, **columns)


def count_withheld(notes: Mapping[str, int], routed: bool, reject_unknown: bool) -> int:
    """Count, from how many rows have each note, those whose label `withhold` took."""

    def withholds(note: str) -> bool:
        return reject_unknown if note == OUT_OF_SCOPE else note == UNSURE or routed

    return sum(n for note, n in notes.items() if note and any(map(withholds, note.split("; "))))
