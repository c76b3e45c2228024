"""Converting the JSON exports of labelling tools into rows with a text and a label.

A row's label is a list of names, or None if the row is not labelled yet.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..cells import Row, cell_text, counted, quoted
from ..columns.layout import Table

Fields = dict[Any, Any]
Items = list[tuple[int, Fields]]  # each record with its number in the file
Converter = Callable[[Items, set[str], list[str]], Items]

ANSWERS = ("accept", "reject", "ignore")


def converter_for(records: list[Fields]) -> Converter | None:
    """Return the converter for the tool that wrote these records, or None."""
    if any(
        isinstance(r.get("data"), dict) and r.keys() & {"annotations", "completions"}
        for r in records
    ):
        return label_studio
    if any(r.get("answer") in ANSWERS and r.keys() & {"label", "accept"} for r in records):
        return prodigy
    if any("label" not in r and _cats(r) is not None for r in records):
        return spacy
    if any("label" not in r and _document_labels(r) for r in records):
        return doccano
    return None


def _objects(record: Fields, key: str) -> list[Fields]:
    found = record.get(key)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def _without(record: Fields, *keys: object) -> Fields:
    return {key: value for key, value in record.items() if key not in keys}


def label_studio(items: Items, expected: set[str], notes: list[str]) -> Items:
    """Make a column of each control's majority vote, ignoring predictions and skipped tasks."""
    tasks = [(number, task, _votes(task)) for number, task in items]
    controls = list(dict.fromkeys(name for *_, votes in tasks for vote in votes for name in vote))
    has_one_control = len(controls) <= 1 and not any(
        name.casefold() in expected for name in controls
    )
    columns = {"".join(controls): "label"} if has_one_control else {name: name for name in controls}
    rows, ties = [], []
    for number, task, votes in tasks:
        data = task["data"] if isinstance(task.get("data"), dict) else {}
        own = {f"data.{k}" if k in columns.values() else k: value for k, value in data.items()}
        row = {"id": task.get("id"), **own}
        for control, column in columns.items():
            ranked = Counter(vote.get(control, ()) for vote in votes).most_common(2)
            is_tied = len(ranked) > 1 and ranked[0][1] == ranked[1][1]
            row[column] = list(ranked[0][0]) if ranked and not is_tied else None
            if is_tied:
                ties.append(task.get("id", number))
        rows.append((number, row))
    if ties:
        notes.append(
            f"The annotations of {counted(len(ties), 'task')} disagree with no majority, first "
            f"task {quoted(cell_text(ties[0]))}. These are taken as not labelled yet."
        )
    return rows


def _votes(task: Fields) -> list[dict[str, tuple[str, ...]]]:
    """Return each annotation's labels by control. One marked as the truth overrules the others."""
    given = _objects(task, "annotations") or _objects(task, "completions")
    done = [one for one in given if not one.get("was_cancelled") and not one.get("skipped")]
    ground_truth = [one for one in done if one.get("ground_truth")]
    return [
        {
            cell_text(result.get("from_name", "label")): tuple(sorted(names))
            for result in _objects(one, "result")
            if (names := _choices(result.get("value"))) is not None
        }
        for one in ground_truth or done
    ]


def _choices(value: Any) -> list[str] | None:
    match value:
        case {"start": _}:  # the label of a span, not of the document
            return None
        case {"choices": list(names)}:
            return list(map(cell_text, names))
        case {"taxonomy": list(paths)}:
            return [
                "/".join(map(cell_text, p)) if isinstance(p, list) else cell_text(p) for p in paths
            ]
        case {"rating": rating}:
            return [cell_text(rating)]
    return None


def unwrap_choices(table: Table) -> Table:
    """Unwrap the `{"choices": [...]}` cells of Label Studio's CSV and JSON-MIN."""
    if not {"annotation_id", "annotator"} <= set(table.header):
        return table

    def plain(cell: str) -> str:
        with suppress(ValueError, RecursionError):
            if cell.startswith("{") and (names := _choices(json.loads(cell))) is not None:
                return cell_text(names)
        return cell

    def unwrapped(row: Row) -> Row:
        return Row(row.number, list(map(plain, row.cells)))

    return replace(table, sample=[*map(unwrapped, table.sample)], rows=map(unwrapped, table.rows))


def prodigy(items: Items, expected: set[str], notes: list[str]) -> Items:
    """Keep what was accepted. Yes-or-no questions about one text make one row."""
    asked = {cell_text(task["label"]) for _, task in items if "label" in task}
    is_binary = len(asked) == 1 and not any("accept" in task for _, task in items)
    groups: dict[object, Items] = defaultdict(list)
    for number, task in items:
        is_question = "accept" not in task and isinstance(task.get("text"), str)
        groups[task["text"] if is_question else object()].append((number, task))
    rows, unlabelled = [], 0
    for group in groups.values():
        tasks = [task for _, task in group]
        accepted, rejected = _count_answers(tasks, "accept"), _count_answers(tasks, "reject")
        chose_none = tasks[0].get("accept") == [] and tasks[0].get("answer") == "accept"
        names: list[str] | None = [n for n in accepted if accepted[n] > rejected[n]]
        if is_binary and not names and rejected.total() > accepted.total():
            names = [f"not {name}" for name in asked]
        elif not names and not chose_none:
            names, unlabelled = None, unlabelled + 1
        own = _without(tasks[0], "answer", "accept", "options", "config", "tokens")
        rows.append((group[0][0], own | {"label": names}))
    if is_binary:
        notes.append(f"Prodigy's rejected rows are the class {quoted(f'not {min(asked)}')}.")
    if unlabelled:
        notes.append(
            f"Took {counted(unlabelled, 'text')} whose label was rejected or ignored in Prodigy as "
            "not labelled yet."
        )
    if len(rows) < len(items):
        notes.append(f"Merged Prodigy's {len(items):,} answers about {counted(len(rows), 'text')}.")
    return rows


def _count_answers(tasks: Iterable[Fields], answer: str) -> Counter[str]:
    """Count the labels that got this answer."""
    chosen = (t.get("accept", t.get("label")) for t in tasks if t.get("answer", "accept") == answer)
    names = (name for each in chosen for name in (each if isinstance(each, list) else [each]))
    return Counter(filter(None, map(cell_text, names)))


def spacy(items: Items, expected: set[str], notes: list[str]) -> Items:
    """Read `{"text": ..., "cats": {...}}`, and the pair `[text, {"cats": {...}}]`."""
    column = "cats" if "cats" in expected else "label"

    def row(record: Fields) -> Fields:
        own = {"text": record[0], **_without(record, 0, 1)} if 0 in record else record
        return _without(own, "cats") | {column: positive_cats(_cats(record) or {})}

    return [(number, row(record)) for number, record in items]


def _cats(record: Fields) -> Fields | None:
    holder = record[1] if isinstance(record.get(1), dict) else record
    return holder["cats"] if isinstance(holder.get("cats"), dict) else None


def positive_cats(cats: Fields) -> list[str] | None:
    """Return the categories that score over 0.5. A lone one that does not gives `not NAME`."""
    names = [name for name, score in cats.items() if isinstance(score, int | float) and score > 0.5]
    if len(cats) == 1 and not names:
        return [f"not {name}" for name in cats]
    return names if cats else None


def doccano(items: Items, expected: set[str], notes: list[str]) -> Items:
    """Read the `annotations` of Doccano's early versions. Later ones need no converter."""
    return [(n, _without(r, "annotations") | {"label": _document_labels(r)}) for n, r in items]


def _document_labels(record: Fields) -> list[str] | None:
    annotations = _objects(record, "annotations")
    of_document = (
        one for one in annotations if "label" in one and not one.keys() & {"start", "start_offset"}
    )
    return list(dict.fromkeys(cell_text(one["label"]) for one in of_document)) or None
