"""Finding label cells that would change the task or add a class, and are probably slips."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median

from ..cells import counted, listed, listed_rows, quoted
from .spelling import label_key

PLACEHOLDER = re.compile(
    r"[-?¿—_.*/]+|#(n/a|ref|value|name|div/0)|<na>|\\n|tb[acd]|idk"
    r"|(un|not )(sure|labell?ed)|do( no|n'?)t know|no label"
)
# These are classes in some corpora, so they count as placeholders only where they are rare.
SOMETIMES_PLACEHOLDER = re.compile(
    r"skip(ped)?|ignore|unknown|unclear|to ?do|n/a|none|null|nan|xx+"
)
RARE_SHARE = 0.05  # of labelled rows. If no more have several labels, they may be slips
FEW_ROWS, FEW_ROWS_SHARE = 2, 0.2  # and so may this many, in a small file


def about_placeholders(cells: Sequence[str], origins: Sequence[str], kept: Collection[str]) -> str:
    """Name the rows with a label such as `?` or `skip`, unless it is in `kept`. Or return ""."""
    spellings = Counter(filter(None, cells))
    keys = {cell: label_key(cell) for cell in spellings}
    sizes: Counter[str] = Counter()
    for cell, count in spellings.items():
        sizes[keys[cell]] += count
    sure = set(filter(PLACEHOLDER.fullmatch, sizes))
    possible = set(filter(SOMETIMES_PLACEHOLDER.fullmatch, sizes))
    classes = {key: size for key, size in sizes.items() if key not in sure | possible}
    if not any(character.isalnum() for key in classes for character in key) or "+" in classes:
        return ""  # the classes are signs, such as + and -
    usual = median(classes.values())
    found = (sure | {key for key in possible if 2 * sizes[key] < usual}) - {*map(label_key, kept)}
    if not found:
        return ""
    names = list({key: cell for cell, key in keys.items() if key in found}.values())
    rows = [origin for cell, origin in zip(cells, origins, strict=True) if keys.get(cell) in found]
    unlabelled = " ".join(f"--unlabelled {shlex.quote(name[:40])}" for name in names[:10])
    return (
        f"The label of {counted(len(rows), 'row')} looks like a placeholder "
        f"({listed(map(quoted, names), 10)}): {listed_rows(rows)}. If those rows have no label "
        f"yet, empty the cells or add {unlabelled}. If one is a class, add "
        f"--keep-label {shlex.quote(names[0][:40])} or the like."
    )


def about_stray_lists(cells: Sequence[str], origins: Sequence[str], several: Sequence[str]) -> str:
    """Name the rows with `several` labels, if they are too few to decide the task. Or return ""."""
    lists, labelled = set(several), sum(map(bool, cells))
    rows = [origin for cell, origin in zip(cells, origins, strict=True) if cell in lists]
    if not 0 < len(rows) <= max(RARE_SHARE * labelled, min(FEW_ROWS, FEW_ROWS_SHARE * labelled)):
        return ""
    return (
        f"Several labels, such as {quoted(several[0])}, are in only {len(rows):,} of "
        f"{counted(labelled, 'labelled row')}: {listed_rows(rows)}. Leave one label in each. Or "
        "add --task multi if a row may have several, or --task single if each cell is one class."
    )
