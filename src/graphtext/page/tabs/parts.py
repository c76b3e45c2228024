"""Small pieces that the tabs share. Users' text is only ever set as an element's text."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

from ...core.errors import GraphtextError


def button(
    text: str, on_click: Callable[..., Any] | None = None, main: bool = False
) -> TextElement:
    """A browser's own button, which is quicker to draw than the library's."""
    element = TextElement(tag="button", text=text).classes("plain main" if main else "plain")
    return element.on("click", on_click, []) if on_click else element


def field(label: str, value: str = "", choices: list[str] | None = None) -> ui.input:
    return ui.input(label, value=value, autocomplete=choices).props("outlined dense")


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show a GraphtextError to the person, and skip the rest of the block."""
    try:
        yield
    except GraphtextError as error:
        ui.notify(str(error), type="negative", multi_line=True, close_button=True, timeout=15_000)
