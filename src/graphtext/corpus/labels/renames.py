"""`--rename OLD=NEW`: renaming classes as they are read, or merging two into one."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from ...core.errors import GraphtextError
from ..cells import listed, quoted
from .sets import has_sets, names_by_row, set_cell
from .spelling import label_key, tidy


def new_names(classes: Iterable[str], rules: Sequence[str]) -> dict[str, str]:
    """Return each class's name once the `rules` have been applied, in their order."""
    names = {name: name for name in classes}
    for rule in rules:
        old, new = parse_rename(rule, names.values())
        keys = label_key(old), label_key(new)  # a class that is merged into takes NEW's spelling
        names = {first: new if label_key(now) in keys else now for first, now in names.items()}
    return names


def renamed(labels: list[str], rules: Sequence[str]) -> list[str]:
    """Apply the `rules` to a corpus's `label` column."""
    if not rules:
        return labels
    cells = [cell for cell in dict.fromkeys(labels) if cell]
    rows = names_by_row(cells)
    names = new_names((name for row in rows for name in row), rules)
    join = set_cell if has_sets(cells) else next
    changed = {
        cell: join(map(names.__getitem__, row)) for cell, row in zip(cells, rows, strict=True)
    }
    return [changed.get(cell, "") for cell in labels]


def old_names(rules: Iterable[str]) -> list[str]:
    return [parse_rename(rule, ())[0] for rule in rules]


def check_renames(rules: Sequence[str], classes: Collection[str]) -> None:
    """Refuse a rule that is probably a mistake. One whose work is already done is allowed."""
    done = set()
    for number, rule in enumerate(rules if classes else ()):
        present = {label_key(name): name for name in new_names(classes, rules[:number]).values()}
        old, new = map(label_key, written := parse_rename(rule, present))
        if old != new and (new, old) in done:
            raise GraphtextError(
                f"--rename {rule} would merge two classes that an earlier --rename has just "
                "joined. To swap two names, go through a third, as in a=x, b=a, x=b."
            )
        done.add((old, new))
        close = get_close_matches(old, present.keys() - {new}, n=1, cutoff=0.8)
        if old not in present and (close or new not in present):
            choices = listed(map(quoted, present.values()), 8)
            fix = f"Did you mean {quoted(present[close[0]])}?" if close else f"They are {choices}."
            raise GraphtextError(f"--rename {rule}: no label is {quoted(written[0])}. {fix}")


def parse_rename(rule: str, classes: Iterable[str]) -> tuple[str, str]:
    """A name may itself hold `=`, so prefer the place where the left side is a class."""
    sides = [(tidy(rule[:at]), tidy(rule[at + 1 :])) for at, sign in enumerate(rule) if sign == "="]
    if not (sides := [pair for pair in sides if all(pair)]):
        raise GraphtextError(
            f"--rename {quoted(rule)} needs two names. Write OLD=NEW, as in --rename bills=billing."
        )
    keys = set(map(label_key, classes)) if sides[1:] else set()
    return next((pair for pair in sides if label_key(pair[0]) in keys), sides[0])
