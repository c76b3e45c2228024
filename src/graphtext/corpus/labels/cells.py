"""Parsing the user's label cells into one label for each row, or a set of labels for each."""

from collections.abc import Collection, Sequence

from ...core.errors import GraphtextError
from ..cells import counted, listed, quoted
from ..table import MULTI, SINGLE
from .lists import SEPARATORS, Evidence, evidence_for, parse_list, parts_of
from .sets import JOIN, NO_LABEL, set_cell
from .slips import about_placeholders, about_stray_lists
from .spelling import tidy, unify_labels

ESCAPES = {"\\t": "\t", "\\n": "\n"}


def read_labels(
    cells: Sequence[str],
    origins: Sequence[str],
    task: str | None = None,
    separator: str | None = None,
    known: Collection[str] = (),
    kept: Collection[str] = (),
) -> tuple[list[str], list[str]]:
    """Return a corpus's `label` column, and notes on how it was read.

    With no `task`, the data is multi-label if enough rows certainly have several labels. `known`
    are a model's classes, which are never split. Neither they nor `kept` are taken for slips.
    """
    if task == SINGLE and separator:
        raise GraphtextError(
            "--label-separator splits a cell into several labels, but the task is single. "
            "Drop one of the two options."
        )
    tidied = [tidy(cell) for cell in cells]
    first_origins = dict(zip(reversed(tidied), reversed(origins), strict=True))
    distinct = [cell for cell in dict.fromkeys(tidied) if cell]
    lists = _parse_lists([cell for cell in distinct if cell not in known], first_origins)
    plain, notes = [cell for cell in distinct if cell not in lists], list[str]()
    unsplittable = {*known, *(name for names in lists.values() for name in names)}
    separated, used = _split_on_separators(plain, unsplittable, task, separator, notes)
    names: dict[str, list[str]] = lists | separated | {"": []}
    several = [cell for cell in distinct if len({*map(str.casefold, names[cell])}) > 1]

    kept = {*known, *kept}
    slips = [about_placeholders(tidied, origins, kept)]
    if task is None and separator is None and plain:  # a column of lists allows several labels
        slips.append(about_stray_lists(tidied, origins, several))
    if any(slips):
        raise GraphtextError(" ".join(filter(None, slips)))

    if task == SINGLE or (task is None and not several):
        changed = {
            cell: JOIN.join(sorted(set(names[cell]))) for cell in (distinct if used else lists)
        }
        rewritten = [changed.get(key, cell) for key, cell in zip(tidied, cells, strict=True)]
        labels, spelling_notes = unify_labels(rewritten, kept)
        empty_lists = sum(not changed.get(cell, cell) for cell in tidied if cell)
        notes += _single_label_notes(bool(lists), several, empty_lists)
        return labels, notes + spelling_notes

    written = [name for cell in tidied for name in names[cell]]
    unified, spelling_notes = unify_labels(written, kept)
    spelling = dict(zip(written, unified, strict=True))
    sets = {cell: set_cell(filter(None, map(spelling.get, names[cell]))) for cell in distinct}
    labels = [sets.get(cell, "") for cell in tidied]
    example = f", as {first_origins[several[0]]} has {quoted(several[0])}" if several else ""
    about_separators = f" Labels are separated by {listed(map(quoted, used))}." if used else ""
    how_to_overrule = "" if task else " If each cell is one class, use --task single."
    notes.append(f"The data is multi-label{example}.{about_separators}{how_to_overrule}")
    if (empty := labels.count("")) and NO_LABEL not in labels:
        notes.append(
            f"Took {counted(empty, 'row')} with an empty cell as not labelled yet. "
            f"Where no label applies, write {NO_LABEL}, or 0 in every label column."
        )
    return labels, notes + spelling_notes


def _single_label_notes(has_lists: bool, several: list[str], empty_lists: int) -> list[str]:
    notes = []
    if several:
        notes.append(f"Each list of labels, such as {quoted(several[0])}, is taken as one class.")
    elif has_lists:
        notes.append("No row has more than one label, so the data is single-label.")
    if empty_lists:
        notes.append(
            f"Took {counted(empty_lists, 'row')} with an empty list as not labelled yet. "
            "With --task multi, such a row says that no label applies."
        )
    return notes


def _parse_lists(cells: list[str], first_origins: dict[str, str]) -> dict[str, list[str]]:
    """Return the names in each cell that is a list in brackets."""

    def parsed(among_lists: bool) -> dict[str, list[str]]:
        found = {}
        for cell in cells:
            try:
                if (names := parse_list(cell, among_lists)) is not None:
                    found[cell] = names
            except ValueError:
                raise GraphtextError(
                    f"{first_origins[cell]} has {quoted(cell)}, which is not a list of labels. "
                    'Write it as in ["billing", "delivery"], or name another column with --label.'
                ) from None
        return found

    lists = parsed(among_lists=False)
    if any(lists.values()):
        lists = parsed(among_lists=True)
    vectors = [names for names in lists.values() if names]
    is_multi_hot = all(len(v) == len(vectors[0]) > 1 and set(v) <= {"0", "1"} for v in vectors)
    if is_multi_hot and len(vectors) > 1:  # the labels are the positions of the 1s
        return {c: [str(at) for at, on in enumerate(v) if on == "1"] for c, v in lists.items()}
    return lists


def _split_on_separators(
    cells: list[str],
    unsplittable: set[str],
    task: str | None,
    separator: str | None,
    notes: list[str],
) -> tuple[dict[str, list[str]], list[str]]:
    """Return the names in each cell, and the separators that were used."""
    names, used = {cell: [cell] for cell in cells}, []

    def unsplit() -> list[str]:
        return [name for row in names.values() for name in row if name not in unsplittable]

    def split(mark: str) -> None:
        used.append(mark)
        for cell, row in names.items():
            names[cell] = [
                p for n in row for p in ([n] if n in unsplittable else parts_of(n, mark))
            ]

    def example(mark: str) -> str | None:
        return next((name for name in unsplit() if len(parts_of(name, mark)) > 1), None)

    if separator:
        split(ESCAPES.get(separator, separator))
    if separator or task == SINGLE:
        return names, used
    doubtful = []
    for mark in filter(example, SEPARATORS):
        evidence = evidence_for(mark, unsplit(), unsplittable)
        # Once some labels are known, `|` always separates, since graphtext writes sets with it.
        if evidence == Evidence.CERTAIN or (mark == JOIN and unsplittable):
            split(mark)
        elif evidence:
            doubtful.append(mark)
    if task == MULTI and not used:
        present = [] if unsplittable else list(filter(example, SEPARATORS))
        if candidates := doubtful or present:
            split(candidates[0])
    elif doubtful:
        notes.append(
            f"Took {quoted(example(doubtful[0]) or '')} as one label. If it is several, add "
            f"--label-separator {quoted(doubtful[0])}."
        )
    return names, used
