"""`graphtext inspect`: a summary of a corpus, and warnings about what looks wrong in it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.errors import GraphtextError
from ..core.printing import printable
from .cells import counted, listed, quoted
from .labels.lookalikes import check_test_labels
from .labels.sets import NO_LABEL, format_set, has_sets, names_by_row
from .labels.spelling import check_trainable
from .splits.copies import copy_ids
from .table import MULTI, SINGLE, TEST, Corpus

FORMAT_VERSION = 1
MIN_CLASS_ROWS = 5  # a class with fewer rows is tiny
EXAMPLES = 5
CLASSES_SHOWN = 100


def inspect_corpus(corpus: Corpus, copies: np.ndarray | None = None) -> dict[str, Any]:
    """Summarise a corpus for JSON. Every count includes duplicates, which are near-copies.

    `copies` are the rows' `copy_ids`, if the caller has them already.
    """
    texts, labels, splits, origins = (
        corpus.rows[column].tolist() for column in ("text", "label", "split", "origin")
    )
    is_multi_label = has_sets(labels)
    shown = format_set if is_multi_label else str
    copies = copy_ids(corpus.rows) if copies is None else copies
    empty = [row for row, text in enumerate(texts) if not text.strip()]
    by_text = defaultdict(list)
    for row in np.flatnonzero(np.bincount(copies)[copies] > 1).tolist():
        by_text[copies[row]].append(row)
    repeated = list(by_text.values())
    conflicts = [rows for rows in repeated if len({labels[row] for row in rows} - {""}) > 1]
    shared = [rows for rows in repeated if len({splits[row] == TEST for row in rows}) > 1]

    def finding(count: int, groups: Sequence[list[int]]) -> dict[str, Any]:
        examples = [
            {
                "text": texts[rows[0]][:200],
                "labels": list(dict.fromkeys(shown(labels[row]) for row in rows if labels[row])),
                "origins": [origins[row] for row in (*rows[:-1][: EXAMPLES - 1], rows[-1])],
            }
            for rows in groups[:EXAMPLES]
        ]
        return {"count": count, "examples": examples}

    counts = dict(Counter(name for row in names_by_row(labels) for name in row).most_common())
    lengths = sorted(map(len, texts)) or [0]
    return {
        "format_version": FORMAT_VERSION,
        "name": corpus.name,
        "rows": len(texts),
        "labels": counts,
        "task": MULTI if is_multi_label else SINGLE,
        "unlabelled": labels.count(""),
        "no_label_applies": labels.count(NO_LABEL),
        "splits": dict(Counter(filter(None, splits))),
        "text_columns": list(corpus.text_columns),
        "label_column": corpus.label_column,
        "characters": {"median": lengths[len(lengths) // 2], "longest": lengths[-1]},
        "first_rows": [
            {"origin": origins[row], "label": shown(labels[row]), "text": text[:200]}
            for row, text in enumerate(texts[:3])
        ],
        "notes": list(corpus.notes),
        "empty_texts": finding(len(empty), [[row] for row in empty[:EXAMPLES]]),
        "duplicates": finding(sum(len(rows) - 1 for rows in repeated), repeated),
        "conflicting_labels": finding(len(conflicts), conflicts),
        "shared_with_test": finding(
            sum(splits[row] == TEST for rows in shared for row in rows), shared
        ),
        "tiny_classes": {label: count for label, count in counts.items() if count < MIN_CLASS_ROWS},
        "test_only_classes": _classes_only_in_test(labels, splits),
        "cannot_train": _why_untrainable(labels, corpus),
    }


def _classes_only_in_test(labels: list[str], splits: list[str]) -> list[str]:
    rows = list(zip(names_by_row(labels), splits, strict=True))
    trained = {name for names, split in rows if split != TEST for name in names}
    return sorted({name for names, _ in rows for name in names} - trained)


def _why_untrainable(labels: list[str], corpus: Corpus) -> str | None:
    try:
        check_trainable(labels)
        check_test_labels(corpus)
    except GraphtextError as error:
        return str(error)
    return None


def corpus_warnings(summary: dict[str, Any]) -> list[str]:
    """Return a printable warning for each problem in a summary from `inspect_corpus`."""
    warnings = [summary["cannot_train"]] if summary["cannot_train"] else []
    warnings += summary.get("language_warnings", ())
    for key, noun, problem in (
        ("empty_texts", "row", "with no text"),
        ("duplicates", "row", "repeating an earlier text, or nearly so"),
        ("conflicting_labels", "text", "with conflicting labels"),
        ("shared_with_test", "test row", "with text that is also in the training data"),
    ):
        if count := summary[key]["count"]:
            origins = summary[key]["examples"][0]["origins"]
            places = " and ".join(dict.fromkeys((origins[0], origins[-1])))
            warnings.append(f"{counted(count, noun)} {problem}: see {places}.")
    if tiny := summary["tiny_classes"]:
        sizes = listed(f"{quoted(label)} ({count})" for label, count in tiny.items())
        warnings.append(
            f"{counted(len(tiny), 'class')} with under {MIN_CLASS_ROWS} examples: {sizes}."
        )
    if unseen := summary["test_only_classes"]:
        warnings.append(
            f"{counted(len(unseen), 'class')} found only in the test set, and so never "
            f"predicted: {listed(map(quoted, unseen))}."
        )
    return [printable(warning) for warning in warnings]


def describe(summary: dict[str, Any], other_columns: Sequence[str] = ()) -> str:
    """Format a summary from `inspect_corpus` for the terminal."""
    labels, characters = summary["labels"], summary["characters"]
    facts = {
        "Text": listed(map(quoted, summary["text_columns"])),
        "Label": quoted(summary["label_column"]) if summary["label_column"] else "",
        "Length": f"median {characters['median']:,} characters, longest {characters['longest']:,}",
        "Splits": ", ".join(f"{count:,} {split}" for split, count in summary["splits"].items()),
        "Unlabelled": counted(summary["unlabelled"], "row") if summary["unlabelled"] else "",
    }
    if summary.get("task") == MULTI:
        given = sum(labels.values()) / (summary["rows"] - summary["unlabelled"])
        none = counted(summary["no_label_applies"], "row")
        facts["Task"] = f"multi-label: {given:.2f} labels a row, and {none} to which none applies"
    classes = [f"{count:>7,}  {label[:80]}" for label, count in labels.items()]
    if len(classes) > CLASSES_SHOWN:
        classes[CLASSES_SHOWN:] = [f"and {len(labels) - CLASSES_SHOWN:,} more; --json lists all"]
    size = f"{counted(summary['rows'], 'row')}, {counted(len(labels), 'class')}"
    sections = {
        f"{summary['name']}: {size}": [f"{k + ':':<12}{v}" for k, v in facts.items() if v],
        "First rows": [
            f"{row['origin']}: {quoted(row['text'], 60)} -> {row['label'][:40] or '(no label)'}"
            for row in summary["first_rows"]
        ],
        "Classes": classes,
        "Other columns": list(other_columns),
        "Notes": summary["notes"],
        "Warnings": corpus_warnings(summary) or ["Nothing looks wrong."],
    }
    return "\n\n".join(
        "\n  ".join(map(printable, (title, *lines))) for title, lines in sections.items() if lines
    )
