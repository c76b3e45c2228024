"""Withholding doubtful labels from a table of predictions, and noting the reason."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.errors import GraphtextError
from ..core.lazy import pd
from ..models.abstention import Abstention
from ..models.scope import MIN_ROWS

UNSURE, OUT_OF_SCOPE = "below minimum confidence", "out of scope"
CUT = "only the start was read"


@dataclass(frozen=True)
class Withholding:
    """When to withhold a label. `has_precision` is true if the caller asked for a precision."""

    min_confidence: Any  # a number, or one for each row
    has_precision: bool
    reject_unknown: bool
    min_text_alone: float = 0.0  # a further minimum, for a row that no link or column informs

    def for_rows(self, is_related: np.ndarray | bool) -> Withholding:
        """Return the rules with a minimum confidence for each row."""
        minimum = np.maximum(self.min_confidence, np.where(is_related, 0, self.min_text_alone))
        return replace(self, min_confidence=minimum) if self.min_text_alone else self

    @property
    def may_withhold(self) -> bool:
        return bool(self.has_precision or self.reject_unknown or self.min_confidence)


def require_held_out(abstention: Abstention | None) -> Abstention:
    if abstention is None:
        raise GraphtextError(
            "This model was saved by an older graphtext, without held-out scores, so it cannot "
            "find the threshold for a precision. Train it again, or give a minimum confidence."
        )
    return abstention


def require_scope(abstention: Abstention | None) -> None:
    if abstention is None:
        raise GraphtextError(
            "This model was saved by an older graphtext, without a record of its scope, so it "
            "cannot reject unknown texts. Train it again."
        )
    if abstention.scope is None:
        raise GraphtextError(
            f"This model was trained on fewer than {MIN_ROWS} labelled texts, so it cannot "
            "tell what is out of scope. Label more rows, and train it again."
        )


def withhold(
    table: pd.DataFrame, notes: list[str], in_scope: np.ndarray | None, rules: Withholding
) -> pd.DataFrame:
    """Add `prediction_note` and `in_scope`, and `best_guess` if any label may be withheld."""
    withheld, columns = judge(table["confidence"].to_numpy(), notes, in_scope, rules)
    if rules.may_withhold:
        labels = table["predicted_label"]
        columns["best_guess"] = labels.where(withheld, "")
        table = table.assign(predicted_label=labels.mask(withheld, ""))
    return table.assign(**columns)


def judge(
    confidence: np.ndarray, notes: list[str], in_scope: np.ndarray | None, rules: Withholding
) -> tuple[np.ndarray, dict[str, Any]]:
    """Return whether each label is withheld, and the columns `prediction_note` and `in_scope`.

    `notes` is not empty for a text that is empty or has no known word. Its label is only a guess,
    so its `in_scope` is 0, and it is always withheld if a precision was asked for. It gets the
    further note `out of scope` only with `reject_unknown`.
    """
    is_guess = np.array(notes, dtype=object) != ""
    is_unsure = confidence < rules.min_confidence
    withheld = is_unsure | (is_guess & rules.has_precision)
    rows_by_note = {}
    columns = {}
    if in_scope is not None:
        columns["in_scope"] = np.where(is_guess, 0.0, in_scope)
        is_outside = columns["in_scope"] < 0.5
        rows_by_note[OUT_OF_SCOPE] = is_outside & (~is_guess | rules.reject_unknown)
        withheld |= is_outside & rules.reject_unknown
    rows_by_note[UNSURE] = is_unsure
    notes = list(notes)
    for note, rows in rows_by_note.items():
        for row in np.flatnonzero(rows).tolist():
            notes[row] = f"{notes[row]}; {note}" if notes[row] else note
    return withheld, {"prediction_note": notes, **columns}


def note_cuts(notes: list[str], is_cut: list[bool]) -> list[str]:
    """Add a note for each text that is too long to be read to its end. It withholds nothing."""
    return [
        "; ".join(filter(None, (note, CUT))) if cut else note
        for note, cut in zip(notes, is_cut, strict=True)
    ]


def count_withheld(counts: Mapping[str, int], has_precision: bool, reject_unknown: bool) -> int:
    """Count the rows whose label was withheld, given how many rows have each `prediction_note`."""

    def is_withheld(note: str) -> bool:
        if note == OUT_OF_SCOPE:
            return reject_unknown
        return note == UNSURE or (has_precision and note != CUT)

    return sum(
        count
        for notes, count in counts.items()
        if notes and any(map(is_withheld, notes.split("; ")))
    )
