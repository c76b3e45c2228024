import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest
from reports.scored import metrics_of
from support import graphtext, stages, tickets

from graphtext import Classifier
from graphtext.labelling.audit import review_labels
from graphtext.models.tasks import MULTI_LABEL, SINGLE_LABEL
from graphtext.reports.drawing import write_report
from graphtext.reports.stamp import RUN_PLACEHOLDER, stamped

MARKUP = '<img src=x onerror="document.title=1"></td><script>document.title=2</script>'
FITS = "document.documentElement.scrollWidth <= innerWidth"
NARROWEST = """Math.min(...[...document.querySelectorAll('tbody :is(th, td):not(.n)')]
    .filter(cell => cell.innerText.length > 30).map(cell => cell.clientWidth))"""
HIDING = """[...document.querySelectorAll('main *')].filter(box =>
    getComputedStyle(box).overflowY != 'visible' && box.tagName != 'IMG'
    && (box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth))"""


class MarkupModel(Classifier):
    kind, title = "markup", "A model"
    features = scores = None

    def top_words(self):
        return {MARKUP: [MARKUP]}


def visit(browser, file):
    """Open a report. Check that it fetches nothing, and fits a desktop, a phone and paper."""
    page, requests, address = browser.new_page(), [], file.resolve().as_uri()
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")
    assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
    for media, width in (("print", 700), ("screen", 1280), ("screen", 840), ("screen", 390)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FITS), (media, width)
        assert page.evaluate(NARROWEST) > 110, (media, width)
        reachable = "false" if media == "print" else "box.tabIndex == 0"
        assert page.evaluate(f"{HIDING}.every(box => {reachable})"), (media, width)
    return page


def brightness(page, property_):
    colour = page.evaluate(f"getComputedStyle(document.body).{property_}")
    return max(map(int, re.findall(r"\d+", colour)))


def test_a_runs_report_has_every_section(browser, trained):
    page = visit(browser, trained.model / "report.html")
    assert page.locator("h2").all_inner_texts() == [
        *("What to do next", "Scores", "When to trust it", "Labels to re-check"),
        *("Would more labels help?", "Each label", "Labels that get mixed up"),
        *("Most confident mistakes", "How training went", "A word's neighbours in each graph"),
        "The data and the run",
    ]
    assert "linear SVM" in page.inner_text("#scores")
    assert "invoice" in page.locator("#classes tr", has_text="billing").inner_text()
    for said in ("refit on every labelled row", "Their mean accuracy", "Semantic edges"):
        assert said in page.inner_text("body")


def test_the_report_of_a_users_file_and_of_scoring_that_file_again(project, browser):
    rows = tickets()
    rows.loc[30, "label"] = "login"
    rows.to_csv("tickets.csv", index=False)
    changed = "graphs=sequential,refit_on_all=false,tensor.vector_weight=0"
    command = ("train", "--model=tensorgcn", "tickets.csv", "--params", changed, "--out")
    graphtext(*command, "first")
    began = datetime.now(UTC).replace(microsecond=0)
    output = graphtext(*command, "out").output
    assert not stages(output)[0]

    page = visit(browser, Path("out/report.html"))
    assert re.search(r"MLflow run (\w+)", output)[1] in page.inner_text("#run")
    assert datetime.fromisoformat(page.get_attribute("time", "datetime")) >= began
    assert sorted(page.locator("#run code").all_inner_texts()[1:]) == changed.split(",")
    tested = pd.read_csv("out/predictions.csv")
    right = (tested["label"] == tested["predicted_label"]).sum()
    assert f"right label to {right} of 30 test rows" in page.inner_text(".headline")
    assert "tickets.csv, row 32" in page.locator("#doubts tbody tr").first.inner_text()
    audit = graphtext("audit", "tickets.csv", "--encoder=none").stdout
    assert audit.splitlines()[1].startswith("32,")
    assert page.locator("#curve tbody tr").count() == 4
    assert re.findall(r"\w+(?= edges join)", page.inner_text("body")) == ["Sequential"]

    assert brightness(page, "color") < 80 < 200 < brightness(page, "backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert brightness(page, "backgroundColor") < 80 < 200 < brightness(page, "color")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.evaluate("document.querySelector(':target').tagName") == "H2"
    page.emulate_media(media="print")
    assert brightness(page, "color") < 80

    rows.assign(text=rows["text"].str.upper()).to_csv("again.csv", index=False)
    result = graphtext("evaluate", "out", "again.csv")
    assert result.output.count("leaves out 120 of the 150 rows") == 1
    assert f"Accuracy {right / 30:.2%}" in result.stdout
    page = visit(browser, Path("again-evaluation/report.html"))
    assert f"right label to {right} of 30 labelled rows" in page.inner_text(".headline")
    rows[rows["text"].isin(tested["text"])].to_csv("new.csv", index=False)
    result = graphtext("evaluate", "out", "new.csv", "--json")
    assert (json.loads(result.stdout)["trained_on"], result.stderr) == ({"rows": 0}, "")
    needed = json.loads(Path("out/model.json").read_bytes())["sha256"]
    stored = b"".join(Path("out", name).read_bytes() for name in needed).lower()
    assert not any(text.lower().encode() in stored for text in rows["text"])


@pytest.mark.parametrize(("classes", "task"), [(2, MULTI_LABEL), (77, SINGLE_LABEL)])
def test_users_text_stays_text(browser, tmp_path, classes, task):
    labels = [MARKUP, "$\\frac{$ & \x01 中文", *(f"{'long_' * 20}{n}" for n in range(classes - 2))]
    rows = pd.DataFrame({"label": labels * 2, "predicted_label": labels + labels[1:] + labels[:1]})
    rows = rows.assign(text=MARKUP + "x" * 900, origin=MARKUP, confidence=0.9)
    unbroken = MARKUP + "y" * 200
    facts = {"corpus": unbroken, "unseen_labels": {unbroken: 1}, "notes": [unbroken]}
    doubts = rows.assign(suggested_label=unbroken).to_dict("records")[:3]
    review = {"rows": 9, "doubted": 3, "doubts": doubts}
    inputs = metrics_of(rows, task, **facts), rows, MarkupModel(labels=labels)
    report = write_report(*inputs, review=review)
    assert classes > 2 or report == write_report(*inputs, review=review)
    file = tmp_path / "report.html"
    file.write_bytes(stamped(report, MARKUP, {MARKUP: unbroken}))
    page = visit(browser, file)
    assert page.title() == f"{unbroken}: graphtext report"
    assert page.locator("script, [onerror]").count() == 0
    assert all(MARKUP in page.inner_text(part) for part in ("#mistakes", "#doubts", "#run"))
    assert page.locator("#classes tr").count() == classes + 1
    page.focus("[aria-label='Most confident mistakes']")
    page.keyboard.press("End")
    page.wait_for_function("() => document.activeElement.scrollTop > 0")


def report_on(browser, rows, task, **more):
    rows = rows.assign(text="a text", origin="here", confidence=0.9)
    model = MarkupModel(labels=list(metrics_of(rows, task)["per_class"]))
    Path("report.html").write_bytes(write_report(metrics_of(rows, task), rows, model, **more))
    return visit(browser, Path("report.html"))


def test_a_label_that_is_found_one_time_in_three_looks_so(browser):
    rows = pd.DataFrame({"label": ["a|b"] * 3, "predicted_label": ["a|b", "a", "a"]})
    page = report_on(browser, rows, MULTI_LABEL)
    assert page.locator("#grid thead th").all_inner_texts()[1:] == ["Rows", "a", "b", "(missed)"]
    assert page.locator("#grid tbody tr").last.locator("td").all_inner_texts() == [
        *("3", "", "33%", "67%")
    ]


def test_long_lists_say_what_they_leave_out_and_a_phone_keeps_the_names_in_view(browser):
    labels = [f"label_number_{n}" for n in range(40)]
    rows = pd.DataFrame({"label": labels, "predicted_label": labels[1:] + labels[:1]})
    texts = pd.concat([tickets(13)] * 2, ignore_index=True)
    review = review_labels(texts, texts.assign(label=labels[:26], origin="here"))
    page = report_on(browser, rows, SINGLE_LABEL, review=review)
    assert "of 40 mix-ups. The list leaves out 30." in page.inner_text("body")
    assert "The list leaves out 3 of them." in page.inner_text("body")
    assert page.locator("#conflicts tbody tr").count() == 10
    box = page.locator(".grid")
    assert box.evaluate("box => (box.scrollLeft = 9999, box.scrollLeft)") > 300
    name = page.locator("#grid tbody th").first.bounding_box()
    assert 0 < name["x"] < name["x"] + name["width"] < 200


def test_a_forwarded_report_does_not_say_where_files_are(tmp_path):
    changed = {"read.label_files": f"{tmp_path / 'a.csv'}+more/b.csv"}
    assert "=…/a.csv+more/b.csv<" in stamped(RUN_PLACEHOLDER, None, changed).decode()
    assert b"Default settings" in stamped(RUN_PLACEHOLDER, "id", {})
