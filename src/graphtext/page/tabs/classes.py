"""The tab that lists the classes, to add, rename, merge, describe or go over them."""

from collections.abc import Awaitable, Callable
from functools import partial

from nicegui import ui

from ...core.errors import GraphtextError
from ...corpus.cells import counted
from ..desk import Desk
from .parts import button, field, showing_errors


class ClassesTab:
    """`review` opens a class's texts in the labelling tab or, given None, the doubtful ones."""

    def __init__(self, desk: Desk, review: Callable[[str | None], Awaitable[None]]) -> None:
        self._desk, self._store, self._review = desk, desk.store, review
        self._shown: dict[str, str] | None = None
        self._sizes: dict[str, ui.label] = {}
        self._dialog = ui.dialog()
        with ui.element().classes("line"):
            button("Add a class", partial(self._edit, None), main=True)
            button("Go over the doubtful labels", partial(review, None))
        self._list = ui.element().props("id=classes")

    def refresh(self) -> None:
        if self._shown != self._store.classes:
            self._shown, self._sizes = dict(self._store.classes), {}
            with self._list.clear():
                for name in sorted(self._shown, key=str.casefold):
                    self._add_line(name)
        for name, label in self._sizes.items():
            label.text = counted(self._desk.sizes[name], "text")

    def _add_line(self, name: str) -> None:
        with ui.element().classes("line item"):
            with ui.element().classes("grow"):
                ui.label(name).classes("text-weight-bold")
                ui.label(self._store.classes[name]).classes("quiet")
            self._sizes[name] = ui.label().classes("quiet")
            button("Go over", partial(self._review, name))
            button("Change", partial(self._edit, name))

    def _edit(self, old: str | None) -> None:
        store = self._store

        def save() -> None:
            with showing_errors():
                if (same := store.find_class(name.value or "")) not in (None, old):
                    raise GraphtextError(f"There is already a class “{same}”. You can merge them.")
                now = old or store.add_class(name.value or "")
                store.describe(now, description.value or "")
                store.rename(now, name.value or "")
                self._dialog.close()

        def merge() -> None:
            with showing_errors():
                if target.value not in store.classes:
                    raise GraphtextError("Choose the class to merge it into.")
                store.rename(str(old), target.value)
                self._dialog.close()

        def remove() -> None:
            with showing_errors():
                store.remove_class(str(old))
                self._dialog.close()

        with self._dialog.clear(), ui.card():
            name = field("Name", old or "").props("autofocus").on("keydown.enter", save, [])
            description = field("Description", store.classes.get(old or "", ""))
            with ui.element().classes("line"):
                button("Save", save, main=True)
                button("Cancel", self._dialog.close)
                if old and not store.sizes()[old]:
                    button("Remove the class", remove)
            if old and (others := sorted(store.classes.keys() - {old}, key=str.casefold)):
                ui.label("Merging gives its texts another class. It cannot be undone.").classes(
                    "quiet"
                )
                with ui.element().classes("line"):
                    target = ui.select(others, label="Merge into", with_input=True)
                    target.props("outlined dense").classes("grow")
                    button("Merge", merge)
        self._dialog.open()
