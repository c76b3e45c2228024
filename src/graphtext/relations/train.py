"""The stages that weigh the graphs on held-out rows, and keep them for the saved model.

A model supplies `inputs`, with a row for each document, and `tables`, which turn those into
messages. `tables` is [parts, graphs or 1, inputs, message]. It has an entry for each of
`held_out_parts`, learned without that part's labels. Each stage takes the graphs by their datasets'
names, with the links first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..core.errors import GraphtextError
from ..corpus.table import FOLD
from ..models.label_shift import label_shift, shift_ratios
from ..models.out_of_fold import FOLDS
from ..models.scores import TEXT_ALONE, WITHOUT, Scores
from ..models.targets import Targets, targets_of
from ..models.tasks import task_from
from .column_views import ColumnViews
from .columns import ColumnGraph
from .holdouts import Holdout, RowCells, held_out_parts
from .link_views import LinkViews
from .links import LinkGraph
from .model import Relations, checksums_of
from .views import VIEWS, Known, Views, logits_of
from .weights import HeldOut, Weights

Graph = LinkGraph | ColumnGraph

MAX_WEIGHING_ROWS = 5000
MIN_AGREEMENT = 4  # standard errors, for a graph to be plausible
# The `label_shift` at which the unlabelled rows' class proportions begin to count, and fully do.
SHIFT_BOUNDS = (0.05, 0.15)
MIN_UNLABELLED, MAX_UNLABELLED = 200, 5000  # rows from which those proportions are estimated
SHIFT_STEPS = 3  # of EM; more of them magnify the errors of a model with very few labels


@dataclass(frozen=True)
class GraphViews:
    """What the graphs say of the held-out rows, the test rows and some unlabelled ones."""

    rows: np.ndarray  # [rows]: sorted
    values: np.ndarray
    present: np.ndarray
    messages: np.ndarray  # [rows, classes]: each row's own
    is_links: np.ndarray  # [graphs]
    unlabelled: np.ndarray  # those of `rows` that have no label, and are not test rows

    def at(self, rows: np.ndarray) -> Views:
        return Views(self.values, self.present).at(np.searchsorted(self.rows, rows))

    def is_plausible(self, rows: np.ndarray) -> np.ndarray:
        """Return whether each graph joins these rows to texts like their own. It needs no label."""
        at = np.searchsorted(self.rows, rows)
        plausible = np.zeros(len(self.is_links), bool)
        for graph in range(len(plausible)):
            if len(related := at[self.present[at, graph]]) > MIN_AGREEMENT**2:
                own, theirs = self.messages[related], self.values[related, graph, 0]
                products = ((own - own.mean(0)) * (theirs - theirs.mean(0))).sum(1, dtype=float)
                error = products.std() / np.sqrt(len(products))
                plausible[graph] = products.mean() > MIN_AGREEMENT * error
        return plausible

    def preview(self) -> dict[str, Any]:
        return {"row": self.rows, "graphs that speak": self.present.sum(1)}


def view_held_out_rows(
    inputs: Any, tables: np.ndarray, labels: pd.DataFrame, cells: RowCells, **named: Graph
) -> GraphViews:
    """Read each held-out part as new rows, from graphs that lack it."""
    graphs, targets = list(named.values()), targets_of(labels)
    holdouts = [Holdout.of(part, labels, targets, cells) for part in held_out_parts(labels)]
    if len(holdouts) == 1:
        raise GraphtextError(
            "No row is held out for validation, so nothing shows how far to trust the links and "
            "columns. Label more rows, or raise split.validation_fraction."
        )
    whole, unlabelled = holdouts[-1].known, np.empty(0, int)
    spare = whole.rows[~whole.is_labelled]
    if len(spare) >= MIN_UNLABELLED:
        size = min(MAX_UNLABELLED, max(MIN_UNLABELLED, len(spare) // 5))
        unlabelled = np.random.default_rng(0).choice(spare, size, replace=False)
        holdouts.append(Holdout.of(unlabelled, labels, targets))

    rows = np.sort(np.concatenate([holdout.new for holdout in holdouts]))
    classes = len(targets.classes)
    values = np.zeros((len(rows), len(graphs), len(VIEWS), classes), np.float32)
    present, own = np.zeros(values.shape[:2], bool), np.zeros((len(rows), classes), np.float32)
    for part, holdout in enumerate(holdouts):
        known, at = holdout.known, np.searchsorted(rows, holdout.new)
        messages, _ = _messages(inputs, tables[min(part, len(tables) - 1)], known)
        own[at] = messages[0][holdout.new, :classes]
        for number, graph in enumerate(graphs if len(at) else ()):
            message = messages[number % len(messages)]
            if isinstance(graph, LinkGraph):
                links = LinkViews.fit(graph, known, message[known.rows])
                found = links.views(holdout.edges(graph.adjacency), message[holdout.new])
            else:
                empty = np.nan if graph.column.is_numeric else ""
                written = np.array([*graph.values, empty], float if empty else object)
                column = ColumnViews.fit(graph, known, message[known.rows])
                found = column.views(written[graph.codes[holdout.new]])
            values[at, number], present[at, number] = found
    is_links = np.array([isinstance(graph, LinkGraph) for graph in graphs])
    return GraphViews(rows, values, present, own, is_links, unlabelled)


def _messages(inputs: Any, tables: np.ndarray, known: Known) -> tuple[np.ndarray, np.ndarray]:
    """Return every row's centred messages, [graphs or 1, rows, message], and their centres."""
    messages = np.stack([inputs @ table for table in tables], dtype=np.float32)
    labelled = known.rows[known.is_labelled]
    centres = messages[:, labelled].sum(1) / max(len(labelled), 1)
    return messages - centres[:, None], centres


def weigh_graphs(
    scores: Scores,
    calibration: dict[str, Any],
    views: GraphViews,
    labels: pd.DataFrame,
    class_weight: str | None,
    *,
    names: Sequence[str],
) -> tuple[Scores, dict[str, Any], Weights]:
    """Return the scores with the graphs' evidence, their `validation`, and the saved weights.

    The scores keep the text's `calibration`. Their parts are the text's alone, and those without
    each graph. A row that helps to choose the weights is scored by weights that the others chose.
    """
    targets = targets_of(labels)
    all_views, monitored = views.at(scores.rows), np.isin(scores.rows, targets.monitored)
    y = targets.y[scores.rows]
    indicators = targets.task.indicators(y, len(targets.classes))
    exclusive, classes = targets.task.exclusive, len(targets.classes)
    shares = Holdout.of(np.arange(0), labels, targets).known.shares
    neutral = np.zeros(classes) if exclusive else logits_of(shares, exclusive)
    weighing = np.random.default_rng(0).permutation(np.flatnonzero(monitored))[:MAX_WEIGHING_ROWS]
    folds = np.arange(len(weighing)) % FOLDS
    if FOLD in labels:  # they keep copies and groups together
        folds = labels[FOLD].to_numpy()[scores.rows[weighing]] % FOLDS
    variants = [np.ones(len(names), bool), *~np.eye(len(names), dtype=bool)]
    is_plausible = views.is_plausible(np.append(scores.rows[monitored], views.unlabelled))
    # Rows that are held out from the labels are like the labels, and not like the unlabelled rows.
    may_shift = FOLD in labels and exclusive and len(views.unlabelled) and not class_weight

    results, seeds, chosen = [], [], []
    for values, seed in zip(scores.values, calibration["seeds"], strict=True):
        task, temperature = task_from(seed.get("task"), scores.classes), seed["temperature"]
        rows = HeldOut(
            task.logits(values, temperature),
            all_views,
            indicators,
            exclusive,
            neutral,
            views.is_links,
            is_plausible,
        )
        result = np.stack([values] * len(variants))
        # The last fit is the saved one. It scores every row that did not help to choose it.
        for fold in (*np.unique(folds), None):
            evidence = rows.at(weighing[folds != fold])
            used = evidence.select()
            weights, scored = evidence.fit(used), weighing[folds == fold]
            shift = weights.shift
            if fold is None:
                scored = np.setdiff1d(np.arange(len(values)), weighing)
                if used.any() and may_shift:
                    shift = _class_shift(evidence, scores.rows[weighing], used, views, targets)
                chosen.append(replace(weights, shift=shift))
            for number, kept in enumerate(variants):
                variant = weights if kept[used].all() else evidence.fit(used & kept)
                variant = replace(variant, shift=shift)
                changed = scored[variant.speaks(all_views.at(scored))]
                logits = variant.combine(rows.logits[changed], all_views.at(changed))
                result[number, changed] = task.scores_from(logits, temperature)
        results.append(result)
        held_out, truth = result[0, monitored], y[monitored]
        loss = task.log_loss(task.probabilities(held_out, temperature), truth)
        gain = np.mean(task.credit(held_out, truth)) - np.mean(
            task.credit(values[monitored], truth)
        )
        seeds.append(seed | {"accuracy": max(float(seed["accuracy"] + gain), 0), "log_loss": loss})

    by_variant = np.stack(results, 1)
    parts = {WITHOUT + name: part for name, part in zip(names, by_variant[1:], strict=True)}
    parts = scores.parts | {TEXT_ALONE: scores.values} | parts
    means = {key: float(np.mean([seed[key] for seed in seeds])) for key in ("accuracy", "log_loss")}
    validation = calibration | means | {"seeds": seeds}
    return replace(scores, values=by_variant[0], parts=parts), validation, chosen[0]


def _class_shift(
    evidence: HeldOut, rows: np.ndarray, used: np.ndarray, views: GraphViews, targets: Targets
) -> np.ndarray:
    """Return the logits that move answers from the labels' class proportions to the corpus's.

    The unlabelled rows have no text scores here, so each row's own message stands in for them.
    """
    held_out, unlabelled = (
        views.messages[np.searchsorted(views.rows, part)] for part in (rows, views.unlabelled)
    )
    temperature = targets.task.calibrate(held_out, targets.y[rows])
    weights = replace(evidence, logits=held_out / temperature).fit(used)
    before, after = (
        targets.task.probabilities(weights.combine(messages / temperature, part), 1)
        for messages, part in ((held_out, evidence.views), (unlabelled, views.at(views.unlabelled)))
    )
    shares = before.mean(0).clip(min=1e-9)
    ratios = shift_ratios(after, shares, SHIFT_STEPS)
    return np.interp(label_shift(ratios, shares), SHIFT_BOUNDS, (0, 1)) * np.log(ratios)


def pack_relations(
    inputs: Any,
    tables: np.ndarray,
    labels: pd.DataFrame,
    cells: RowCells,
    texts: pd.DataFrame,
    weights: Weights,
    **named: Graph,
) -> Relations:
    """Fit the graphs that are used to every row but the test set's, and to all of their labels."""
    graphs, targets = list(named.values()), targets_of(labels)
    known = Holdout.of(np.arange(0), labels, targets).known
    messages, centres = _messages(inputs, tables[-1], known)
    links, columns, link_tables = [], [], []
    for number in np.flatnonzero(weights.used):
        graph, table = graphs[number], number % len(messages)
        if isinstance(graph, LinkGraph):
            links.append(LinkViews.fit(graph, known, messages[table][known.rows]))
            link_tables.append(table)
        else:
            columns.append(ColumnViews.fit(graph, known, messages[table][known.rows]))
    if len(weights.neutral) != len(
        targets.classes
    ):  # a refit met a class that only the test set has
        neutral = logits_of(known.shares, False) * (not known.exclusive)
        weights = replace(weights, neutral=neutral, shift=0 * neutral)
    rows, link_tables = known.rows if links else known.rows[:0], list(dict.fromkeys(link_tables))
    return Relations(
        id_column=cells.id_column,
        link_types=[graph.name for graph in graphs if isinstance(graph, LinkGraph)],
        column_names=[graph.name for graph in graphs if isinstance(graph, ColumnGraph)],
        ids=[cells.ids[row] for row in rows.tolist()],
        checksums=checksums_of(texts["text"].iloc[rows].tolist()),
        labels=csr_array(known.indicators[: len(rows)]),
        links=links,
        columns=columns,
        tables=tables[-1][link_tables],
        centres=centres[link_tables],
        weights=weights.only_used(),
    )
