"""The tab that says how good the model is, trains the real one, and gives the labelled file."""

from nicegui import background_tasks, ui

from ...corpus.cells import counted
from ...labelling.progress import Assessment
from ..desk import Desk
from .parts import button

TOO_EARLY = (
    "There is no score yet. Label about 25 texts, of at least two classes. Some of them are drawn "
    "at random, and the score is measured on those."
)
GREY = "#808a96"  # legible on both backgrounds
STATES = {
    "": "Training takes a minute or more. You can go on labelling meanwhile.",
    "running": "Training. You can go on labelling meanwhile.",
    "done": "The model is saved in {folder}.",
    "failed": "Training failed. {last_line}",
}


class ProgressTab:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._drawn: Assessment | None = None
        ui.label("How good is it?").classes("heading")
        self._score = ui.label().props("id=score")
        self._advice = ui.label().classes("finding").props("id=advice")
        self._chart = ui.echart(_curve_options()).style("height: 15rem")
        self._chart.props("role=img aria-label='The share of right answers, by number of labels'")

        ui.label("Save a model").classes("heading")
        self._state = ui.label().props("id=training role=status")
        with ui.element().classes("line"):
            self._train = button("Train and save the model", self._start, main=True)
            self._report = ui.link("Open the report", "/report", new_tab=True).classes("plain")
        with ui.expansion("Details").props("dense") as self._details:
            self._log = ui.label().classes("log")

        ui.label("Your labels").classes("heading")
        ui.label(f"Each label is saved at once in {desk.store.file}. Your own file is not changed.")
        with ui.element().classes("line"):
            for title, extension in (("Excel", "xlsx"), ("CSV", "csv")):
                link = ui.link(f"Download the labelled file for {title}", f"/labelled.{extension}")
                link.classes("plain").props("download")

    def _start(self) -> None:
        background_tasks.create(self._desk.training.run())

    def refresh(self) -> None:
        found, training = self._desk.learner.assessment, self._desk.training
        self._score.text = self._describe(found) if found else TOO_EARLY
        self._advice.visible = self._chart.visible = found is not None
        if found and found != self._drawn:
            self._advice.text, self._drawn = found.advice, found
            points = [[labels, round(100 * score, 1)] for labels, score in found.curve]
            self._chart.options["series"][0]["data"] = points
            self._chart.update()
        facts = {"folder": training.folder, "last_line": "".join(training.lines[-1:])}
        self._state.text = STATES[training.state].format(**facts)
        self._train.props["disabled"] = training.state == "running"
        self._report.visible = training.state != "running" and training.report.is_file()
        self._log.text, self._details.visible = "\n".join(training.lines), bool(training.lines)

    def _describe(self, found: Assessment) -> str:
        low, high = found.interval
        right = "wholly right" if self._desk.store.has_several else "right"
        skipped = self._desk.skipped_at_random()
        caveat = f" It does not cover texts like the {skipped:,} of those that were skipped."
        return (
            f"A quick model gets about {found.curve[-1][1]:.0%} {right}, and very likely between "
            f"{low:.0%} and {high:.0%}. That is measured on {counted(found.rows, 'text')} that "
            f"no model chose, each hidden from it in turn.{caveat if skipped else ''} The saved "
            "model has its own score in its report."
        )


def _curve_options() -> dict[str, object]:
    axis = {
        "nameLocation": "middle",
        "nameGap": 30,
        "nameTextStyle": {"color": GREY},
        "axisLabel": {"color": GREY},
        "splitLine": {"lineStyle": {"color": GREY, "opacity": 0.25}},
    }
    return {
        "animation": False,
        "grid": {"left": 48, "right": 16, "top": 16, "bottom": 48},
        "xAxis": axis | {"name": "Labels", "minInterval": 1},
        "yAxis": axis | {"name": "Right (%)", "min": 0, "max": 100},
        "series": [{"type": "line", "color": "#4e8fd6", "data": []}],
    }
