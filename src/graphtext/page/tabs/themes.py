"""The tab that shows the themes and their map, and turns a theme into a class."""

from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from nicegui import ui

from ...corpus.cells import counted
from ...corpus.table import BY_PERSON
from ..desk import Desk
from ..learner import ThemeMap
from ..store import Entry
from .parts import button, field, showing_errors

COLOURS = (
    *("#4e79a7", "#f28e2b", "#e15759", "#59a14f", "#b07aa1", "#3fb0ac"),
    *("#d4ae1f", "#ff9da7", "#9c755f", "#8c8fe0", "#8cd17d", "#8d8d8d"),
)
MAX_SHOWN_LENGTH = 500


class ThemesTab:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._classes: dict[str, str] | None = None
        self._names: list[tuple[dict[str, Any], ui.label]] = []
        self._dialog = ui.dialog()
        with ui.element().classes("stack") as self._content:
            ui.label("The themes will appear here. Meanwhile, you can start in the tab Label.")

    def refresh(self) -> None:
        if (found := self._desk.learner.themes) is None:
            return
        if self._classes is None:
            with self._content.clear():
                self._build(found)
        if self._classes != self._desk.store.classes:
            self._classes = dict(self._desk.store.classes)
            for theme, label in self._names:
                named = [name for name, text in self._classes.items() if _words(theme) in text]
                label.text = f"Class: {named[0]}" if named and theme["keywords"] else ""

    def _build(self, found: ThemeMap) -> None:
        broad, total = found.summary["broad_themes"], found.summary["rows"]
        sample = f"a sample of {total:,}" if total < self._desk.total else "your"
        ui.label(
            f"These are the themes of {sample} texts. Open one, or a dot on the map, to read its "
            "typical texts and name it as a class. Then go to the tab Label."
        )
        self._draw_map(found)
        for parent, colour in zip(broad, cycle(COLOURS)):
            with ui.expansion().props("dense").classes("item") as expansion:
                with expansion.add_slot("header"), ui.element().classes("line grow no-wrap"):
                    ui.element().classes("dot").style(f"background: {colour}")
                    ui.label(_title(parent)).classes("grow")
                    ui.label(f"{parent['rows'] / total:.0%}").classes("quiet text-no-wrap")
                for theme in [parent, *parent["themes"]] if parent["themes"][1:] else [parent]:
                    with ui.element().classes("line q-my-xs"):
                        title = "The whole theme" if theme is parent else _title(theme)
                        button(title, partial(self._open, theme)).classes("grow")
                        self._names.append((theme, ui.label()))
                        ui.label(counted(theme["rows"], "text")).classes("quiet")

    def _draw_map(self, found: ThemeMap) -> None:
        broad = found.summary["broad_themes"]
        fine = [theme for parent in broad for theme in parent["themes"]]
        parents = np.repeat(range(len(broad)), [len(parent["themes"]) for parent in broad])
        dots = [np.flatnonzero(parents[found.fine] == number) for number in range(len(broad))]
        places, axis = found.places.astype(float).round(2), {"show": False, "scale": True}
        options = {
            "animation": False,
            "color": COLOURS,
            "grid": dict.fromkeys(("left", "right", "top", "bottom"), 8),
            "xAxis": axis | {"min": "dataMin", "max": "dataMax"},
            "yAxis": axis | {"min": "dataMin", "max": "dataMax"},
            "series": [
                {"type": "scatter", "symbolSize": 6, "data": places[own].tolist()} for own in dots
            ],
        }

        def open_dot(event: Any) -> None:
            dot = dots[event.series_index][event.data_index]
            self._open(fine[found.fine[dot]], int(found.rows[dot]))

        chart = ui.echart(options, on_point_click=open_dot).style("height: min(22rem, 45vh)")
        chart.props("id=map role=img aria-label='A map on which similar texts lie together'")

    def _open(self, theme: dict[str, Any], clicked: int | None = None) -> None:
        desk, store = self._desk, self._desk.store
        typical = desk.learner.rows[theme["typical_rows"]].tolist()
        rows = dict.fromkeys([clicked] * (clicked is not None) + typical)

        def save() -> None:
            with showing_errors():
                label = store.add_class(name.value or "", _words(theme))
                if _words(theme) not in store.classes[label]:
                    store.describe(label, f"{store.classes[label]} {_words(theme)}")
                for row, box in boxes.items():
                    if box.value and store.names_of(row) is None:
                        store.put(row, Entry((label,), BY_PERSON))
                self._dialog.close()

        with self._dialog.clear(), ui.card():
            ui.label(_title(theme)).classes("heading")
            name = field("Name of the class, new or existing", choices=list(store.classes))
            name.props("autofocus").on("keydown.enter", save, [])
            ui.label("Tick any text that you have read and that belongs to it:").classes("quiet")
            boxes = {row: ui.checkbox(desk.texts[row][:MAX_SHOWN_LENGTH]) for row in rows}
            for row, box in boxes.items():
                box.enabled = store.names_of(row) is None
            with ui.element().classes("line"):
                button("Save the class", save, main=True)
                button("Cancel", self._dialog.close)
        self._dialog.open()


def _words(theme: dict[str, Any]) -> str:
    return ", ".join(theme["keywords"][:6])


def _title(theme: dict[str, Any]) -> str:
    return f"{theme['name'].partition(' ')[0]} {_words(theme)}"
