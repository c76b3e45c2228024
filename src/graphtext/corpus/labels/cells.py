"""A column of labels as the user wrote it, turned into one label a row or into sets of them."""

from collections.abc import Collection, Sequence

from ...core.errors import GraphtextError
from ..cells import counted, listed, quoted
from ..table import MULTI, SINGLE
from .lists import SEPARATORS, Evidence, bracketed, evidence_for, parts_of
from .sets import JOIN, NO_LABEL, set_cell
from .spelling import tidy, unify_labels

ESCAPES = {"\\t": "\t", "\\n": "\n"}


def read_labels(
    cells: Sequence[str],
    origins: Sequence[str],
    task: str | None = None,
    separator: str | None = None,
    known: Collection[str] = (),
) -> tuple[list[str], list[str]]:
    """Return a corpus's `label` column, and notes on how it was read.

    With no `task`, the data is multi-label if some row certainly has several labels. `known` are
    a model's classes, which are never split.
    """
    if task == SINGLE and separator:
        raise GraphtextError(
            "--label-separator parts several labels in a cell, but the task is single. Drop one."
        )
    tidied = [tidy(cell) for cell in cells]
    places = dict(zip(reversed(tidied), reversed(origins), strict=True))  # each cell's first
    distinct = [cell for cell in dict.fromkeys(tidied) if cell]
    lists = _lists([cell for cell in distinct if cell not in known], places)
    plain, notes = [cell for cell in distinct if cell not in lists], list[str]()
    whole = {*known, *(name for names in lists.values() for name in names)}
    parted, used = _separated(plain, whole, task, separator, notes)
    names: dict[str, list[str]] = lists | parted | {"": []}
    several = [cell for cell in distinct if len({*map(str.casefold, names[cell])}) > 1]

    if task == SINGLE or (task is None and not several):
        changed = {
            cell: JOIN.join(sorted(set(names[cell]))) for cell in (distinct if used else lists)
        }
        labels, merged = unify_labels(
            [changed.get(a, b) for a, b in zip(tidied, cells, strict=True)]
        )
        none = sum(not changed.get(cell, cell) for cell in tidied if cell)
        return labels, notes + _single_notes(bool(lists), several, none) + merged

    unified, merged = unify_labels([name for cell in tidied for name in names[cell]])
    spelling = dict(zip((name for cell in tidied for name in names[cell]), unified, strict=True))
    sets = {cell: set_cell(filter(None, map(spelling.get, names[cell]))) for cell in distinct}
    labels = [sets.get(cell, "") for cell in tidied]
    example = f", as {places[several[0]]} has {quoted(several[0])}" if several else ""
    parting = f" Labels are separated by {listed(map(quoted, used))}." if used else ""
    overrule = "" if task else " If each cell is one class, use --task single."
    notes.append(f"The data is multi-label{example}.{parting}{overrule}")
    if (empty := labels.count("")) and NO_LABEL not in labels:
        notes.append(
            f"Took {counted(empty, 'row')} with an empty cell as not labelled yet. "
            f"Where no label applies, write {NO_LABEL}, or 0 in every label column."
        )
    return labels, notes + merged


def _single_notes(has_lists: bool, several: list[str], none: int) -> list[str]:
    notes = []
    if several:
        notes.append(f"Each list of labels, such as {quoted(several[0])}, is taken as one class.")
    elif has_lists:
        notes.append("No row has more than one label, so the data is single-label.")
    if none:
        notes.append(
            f"Took {counted(none, 'row')} with an empty list as not labelled yet. "
            "With --task multi, such a row says that no label applies."
        )
    return notes


def _lists(cells: list[str], places: dict[str, str]) -> dict[str, list[str]]:
    """Return the names in each cell that is a list in brackets."""

    def parsed(among_lists: bool) -> dict[str, list[str]]:
        found = {}
        for cell in cells:
            try:
                if (names := bracketed(cell, among_lists)) is not None:
                    found[cell] = names
            except ValueError:
                raise GraphtextError(
                    f"{places[cell]} has {quoted(cell)}, which is not a list of labels. Write it "
                    'as in ["billing", "delivery"], or name another column with --label.'
                ) from None
        return found

    lists = parsed(among_lists=True) if any(parsed(among_lists=False).values()) else parsed(False)
    vectors = [names for names in lists.values() if names]
    is_hot = all(len(v) == len(vectors[0]) > 1 and set(v) <= {"0", "1"} for v in vectors)
    if is_hot and len(vectors) > 1:  # a 0 or a 1 for each label, which its position names
        return {c: [str(at) for at, on in enumerate(v) if on == "1"] for c, v in lists.items()}
    return lists


def _separated(
    cells: list[str], whole: set[str], task: str | None, separator: str | None, notes: list[str]
) -> tuple[dict[str, list[str]], list[str]]:
    """Return the names in each cell, and the separators that parted them."""
    names, used = {cell: [cell] for cell in cells}, []

    def unsplit() -> list[str]:
        return [name for row in names.values() for name in row if name not in whole]

    def split(by: str) -> None:
        used.append(by)
        for cell, row in names.items():
            names[cell] = [p for n in row for p in ([n] if n in whole else parts_of(n, by))]

    def example(by: str) -> str | None:
        return next((name for name in unsplit() if len(parts_of(name, by)) > 1), None)

    if separator:
        split(ESCAPES.get(separator, separator))
    if separator or task == SINGLE:
        return names, used
    doubtful = []
    for by in filter(example, SEPARATORS):
        evidence = evidence_for(by, unsplit(), whole)
        if evidence == Evidence.CERTAIN or (by == JOIN and whole):  # as graphtext writes them
            split(by)
        elif evidence:
            doubtful.append(by)
    if task == MULTI and not used:
        for by in [*doubtful, *([] if whole else filter(example, SEPARATORS))][:1]:
            split(by)
    elif doubtful:
        notes.append(
            f"Took {quoted(example(doubtful[0]) or '')} as one label. If it is several, add "
            f"--label-separator {quoted(doubtful[0])}."
        )
    return names, used
