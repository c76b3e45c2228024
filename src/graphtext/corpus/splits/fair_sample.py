"""Which labelled rows may be scored, when `suggest` or the labelling page chose some of them.

A model chooses typical rows at first, and hard ones later, so a score on those says little about
the rest. Only the rows that were drawn at random are held out. All the others still train.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..table import BY_MODEL, BY_PERSON, CHOSEN_BY, RANDOM, TEST

MIN_ROWS = 10
MANY_TIMES = 10  # unmarked labels count as fair if they outnumber the random ones by this much

TOO_FEW_RANDOM = (
    "The score may be far from the truth, as it counts rows that were not drawn at random. A "
    "model or a person chose {chosen:,} of the labelled rows."
)


class FairSample(NamedTuple):
    rows: np.ndarray | None  # [rows]: whether each may be held out. None allows every row
    notes: list[str]
    warnings: list[str]

    def describe(self, summary: dict[str, Any]) -> None:
        summary["notes"] += self.notes
        summary["warnings"] += self.warnings


def was_chosen(rows: pd.DataFrame) -> np.ndarray:
    return np.isin(rows.get(CHOSEN_BY, [""] * len(rows)), (BY_MODEL, BY_PERSON))


def was_drawn(rows: pd.DataFrame) -> np.ndarray:
    return np.isin(rows.get(CHOSEN_BY, [""] * len(rows)), [RANDOM])


def fair_sample(rows: pd.DataFrame, groups: np.ndarray) -> FairSample:
    """Find the fair rows of a corpus. A row is not fair if one of its `groups` was chosen."""
    labelled = ((rows["label"] != "") & (rows["split"] != TEST)).to_numpy()
    chosen, random = labelled & was_chosen(rows), labelled & was_drawn(rows)
    if not chosen.any():
        return FairSample(None, [], [])
    unmarked = labelled & ~chosen & ~random
    trusts_unmarked = random.sum() < MIN_ROWS or unmarked.sum() > MANY_TIMES * random.sum()
    fair = (random | (unmarked & trusts_unmarked)) & ~np.isin(groups, groups[chosen])
    if len(set(groups[fair])) < MIN_ROWS or "date" in rows:  # a split by date takes the latest rows
        return FairSample(None, [], [TOO_FEW_RANDOM.format(chosen=chosen.sum())])
    kind = "that no model chose" if (fair & unmarked).any() else "that were drawn at random"
    what = "The confidences" if (rows["split"] == TEST).any() else "The score and the confidences"
    note = (
        f"{what} rest on the {fair.sum():,} labelled rows {kind}. "
        f"The other {(labelled & ~fair).sum():,} only train the model."
    )
    return FairSample(fair, [note], [])
