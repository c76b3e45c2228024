"""The tab in which a person labels one text at a time, or goes back over earlier labels."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from nicegui import ui

from ...corpus.cells import counted
from ...corpus.labels.spelling import folded
from ..desk import Desk
from ..store import Entry, Names
from .parts import button, showing_errors

CHOICES = 9  # one for each digit
MAX_SHOWN_LENGTH = 20_000  # characters
KEYS = "Keys: 1 to 9 choose a class, typing searches, Enter confirms, → skips and ← undoes."
SEARCH = "Find or add a class"


@dataclass(frozen=True)
class Step:
    """What Undo needs to put back."""

    row: int
    chosen_by: str
    before: Entry | None


class LabellingTab:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._store = desk, desk.store
        self._row: int | None = None
        self._chosen_by, self._turn = "", 0
        self._ranked: Names = ()
        self._listed: list[str] = []  # the class of each button
        self._ticked: list[str] = []
        self._to_review: list[int] | None = None
        self._subject = self._typed = ""
        self._history: list[Step] = []
        with ui.element().classes("stack").props("id=labelling"):
            self._build()
        ui.on("key", lambda event: self._if_current(partial(self._press, event.args["key"]), event))
        ui.context.client.on_delete(lambda: desk.open_rows.pop(self, None))

    def _build(self) -> None:
        with ui.element().classes("line") as self._banner:
            self._reviewing = ui.label().classes("finding grow")
            button("Back to new texts", self._end_review)
        self._text = ui.label().props("id=text dir=auto aria-live=polite")
        search = (
            ui.element("input").classes("plain").props("id=search type=search autocomplete=off")
        )
        search.props.update({"placeholder": SEARCH, "aria-label": SEARCH})
        search.on("input", self._search, js_handler="(event) => emit(event.target.value)")
        with ui.element().props("id=choices"):
            self._buttons = [self._action("", partial(self._choose, n)) for n in range(CHOICES)]
        with ui.element().classes("line"):
            self._confirm = self._action("Confirm", self._save).classes("main")
            self._skip = self._action("Skip", self._pass)
            self._action("Undo", self._undo)
            self._several = ui.switch(
                "A text may have several classes", value=self._store.has_several
            )
            self._several.on_value_change(self._list_choices)
        ui.label(KEYS).classes("quiet keys")

    def _action(self, text: str, act: Callable[[], None]) -> Any:
        return button(text).on(
            "click", lambda e: self._if_current(act, e), js_handler="() => emit(action())"
        )

    def _if_current(self, act: Callable[[], None], event: Any) -> None:
        """The browser empties the search box with each action, so the choices are listed anew."""
        if event.args.get("turn") == str(self._turn):
            with showing_errors():
                act()
        if self._typed:
            self._typed = ""
            self._list_choices()

    def _search(self, event: Any) -> None:
        self._typed = str(event.args).strip()
        self._list_choices()

    def refresh(self) -> None:
        """Show the first text. After that, no class moves, as a key may be on its way down."""
        store = self._store
        if self._row is None:
            self._advance()
        elif set(self._ranked) != set(store.classes):
            self._ticked = list(store.current_names(tuple(self._ticked)))
            self._ranked = tuple(
                dict.fromkeys([*store.current_names(self._ranked), *store.classes])
            )
            self._list_choices()

    async def review(self, name: str | None) -> bool:
        """Go over a class or, for None, the doubtful labels. Return False if there is no row."""
        rows = [row for row, names in self._store.labelled().items() if name in names][::-1]
        with showing_errors():
            if name is None:
                rows = await asyncio.to_thread(self._desk.learner.doubts, self._desk.labels())
            if not rows:
                ui.notify(f"No text is labelled “{name}”." if name else "No label looks doubtful.")
                return False
            self._to_review, self._subject = rows, f"“{name}”" if name else "the doubtful labels"
            self._advance()
            return True
        return False

    def _end_review(self) -> None:
        self._to_review = None
        self._advance()

    def _advance(self) -> None:
        if self._to_review == []:
            ui.notify(f"You have been through {self._subject}.")
            self._to_review = None
        if self._to_review:
            self._show(row := self._to_review.pop(0), self._store.chosen_by(row))
        elif (found := self._desk.next_row(self)) or self._row is not None or not self._turn:
            self._show(*(found or (None, "")))

    def _show(self, row: int | None, chosen_by: str) -> None:
        self._row, self._chosen_by, self._turn = row, chosen_by, self._turn + 1
        text = "Every text has been labelled or skipped." if row is None else self._desk.texts[row]
        self._text.text = text[:MAX_SHOWN_LENGTH] + "…" * (len(text) > MAX_SHOWN_LENGTH)
        self._text.props["data-turn"] = self._turn
        self._ticked = [] if row is None else list(self._store.names_of(row) or ())
        self._banner.visible = self._to_review is not None
        left = counted(len(self._to_review or ()) + 1, "text")
        self._reviewing.text = f"Going over {self._subject}: {left} to go."
        if len(self._ticked) > 1:
            self._several.value = True
        self._rank()

    def _rank(self) -> None:
        ranked = () if self._row is None else self._desk.likeliest(self._row)
        self._ranked = tuple(sorted(ranked, key=lambda name: name not in self._ticked))
        self._list_choices()

    def _list_choices(self) -> None:
        typed, classes = self._typed, self._store.classes
        known = [name for name in dict.fromkeys([*self._ranked, *classes]) if name in classes]
        known = known if self._row is not None else []
        words = folded(typed).split()
        named = [name for name in known if all(word in folded(name) for word in words)]
        named.sort(key=lambda n: (folded(n) != folded(typed), folded(typed) not in folded(n)))
        is_new = bool(typed) and self._store.find_class(typed) is None and self._row is not None
        # Enter takes the first choice, so a match in a description must not come before a new name.
        described = [n for n in known if words and all(w in classes[n].casefold() for w in words)]
        choices = [*named[: CHOICES - is_new], *[typed] * is_new, *described]
        self._listed = list(dict.fromkeys(choices))[:CHOICES]
        for number, element in enumerate(self._buttons):
            name = self._listed[number] if number < len(self._listed) else ""
            element.visible = bool(name)
            element.text = f"Add the class “{name}”" if name and name not in classes else name
            element.props["aria-pressed"] = str(name in self._ticked).lower()
            element.props["title"] = classes.get(name, "")
        self._confirm.visible = self._row is not None and bool(self._several.value or self._ticked)
        self._confirm.text = "Confirm" if self._ticked else "No class applies"
        self._skip.visible = self._row is not None

    def _press(self, key: str) -> None:
        if key.isdecimal():
            self._choose(int(key) - 1)
        elif key == "Enter" and self._typed:
            self._choose(0)
        elif key == "Enter" and self._confirm.visible:
            self._save()
        elif key == "ArrowRight":
            self._pass()
        elif key == "ArrowLeft":
            self._undo()

    def _choose(self, number: int) -> None:
        if self._row is None or number >= len(self._listed):
            return
        listed = self._listed[number]
        is_typed = listed == self._typed
        names: Names = (self._store.add_class(listed),) if is_typed else (listed,)
        if not (names := self._store.current_names(names)):
            self._rank()
        elif not self._several.value:
            self._ticked = list(names)
            self._save()
        else:
            is_ticked = names[0] in self._ticked
            self._ticked = [n for n in self._ticked if n != names[0]] + [*names] * (not is_ticked)
            (self._rank if names[0] not in self._ranked[:CHOICES] else self._list_choices)()

    def _save(self) -> None:
        self._record(Entry(self._store.current_names(tuple(self._ticked)), self._chosen_by))

    def _pass(self) -> None:
        if self._row is not None:
            is_labelled = self._store.names_of(self._row) is not None
            self._record(None if is_labelled else Entry(None, self._chosen_by))

    def _record(self, entry: Entry | None) -> None:
        """Save the row and move on. None leaves it as it is."""
        assert self._row is not None
        step = Step(self._row, self._chosen_by, self._store.entries.get(self._row))
        if entry and (entry.names is None or entry.names != self._store.names_of(self._row)):
            self._store.put(self._row, entry)
        self._history.append(step)
        self._advance()

    def _undo(self) -> None:
        if not self._history:
            ui.notify("There is nothing to undo. To change an older label, use the tab Classes.")
            return
        step, store = self._history[-1], self._store
        before = step.before
        if before and before.names:
            before = Entry(store.current_names(before.names), before.chosen_by)
        if store.entries.get(step.row) != before:
            store.put(step.row, before)
        self._history.pop()
        if self._to_review is not None and self._row is not None:
            self._to_review.insert(0, self._row)
        self._desk.open_rows[self] = step.row
        self._show(step.row, step.chosen_by)
