"""One browser window: the heading, and the four tabs."""

from pathlib import Path

from nicegui import ui

from ..corpus.cells import counted
from .desk import Desk
from .tabs.classes import ClassesTab
from .tabs.labelling import LabellingTab
from .tabs.progress import ProgressTab
from .tabs.themes import ThemesTab

FOLDER = Path(__file__).parent
THEMES, LABEL, CLASSES, PROGRESS = "Themes", "Label", "Classes", "Model"
REFRESH_SECONDS = 0.5


class Window:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        ui.add_css(FOLDER / "page.css")
        ui.add_head_html(f"<script>{(FOLDER / 'keys.js').read_text('utf-8')}</script>")
        ui.colors(primary="#1d5aa0")
        with ui.element("header"):
            ui.label(desk.store.corpus.name).classes("title").props("role=heading aria-level=1")
            self._count = ui.label().classes("quiet").props("id=count")
        self._status = ui.label().classes("finding").props("id=status role=status")
        with ui.tabs().props("no-caps dense align=justify").classes("full-width") as self._tabs:
            for name in (THEMES, LABEL, CLASSES, PROGRESS):
                ui.tab(name)
        first = LABEL if desk.store.classes else THEMES
        with ui.tab_panels(self._tabs, value=first, animated=False) as self._panels:
            with ui.tab_panel(THEMES):
                themes = ThemesTab(desk)
            with ui.tab_panel(LABEL):
                self._labelling = LabellingTab(desk)
            with ui.tab_panel(CLASSES):
                classes = ClassesTab(desk, self._review)
            with ui.tab_panel(PROGRESS):
                progress = ProgressTab(desk)
        self._refreshers = {
            THEMES: themes.refresh,
            LABEL: self._labelling.refresh,
            CLASSES: classes.refresh,
            PROGRESS: progress.refresh,
        }
        self._panels.on_value_change(self._refresh)
        self._refresh()
        ui.timer(REFRESH_SECONDS, self._refresh)

    def _refresh(self) -> None:
        desk = self._desk
        self._count.text = f"{desk.labelled:,} of {counted(desk.total, 'text')} labelled"
        self._status.text = desk.learner.status
        self._status.visible = bool(desk.learner.status)
        self._refreshers[str(self._panels.value)]()

    async def _review(self, name: str | None) -> None:
        if await self._labelling.review(name):
            self._panels.value = LABEL
