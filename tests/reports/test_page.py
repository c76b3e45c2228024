import pandas as pd
import pytest

from graphtext.models.tasks import SINGLE_LABEL
from graphtext.reports.page import report_page

MARKUP = '<img src=x onerror="document.title=1"></td><script>document.title=2</script>'


def visit(browser, file):
    """Open a report, and check that it stands alone and that every picture shows."""
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return page


def test_a_runs_report_has_every_section(browser, trained):
    page = visit(browser, trained.model / "report.html")
    assert page.locator("h2").all_inner_texts() == [
        *("Scores", "Classes", "Confusion matrix", "Calibration", "Most confident mistakes"),
        *("Learning curves", "A word's neighbours in each graph", "The data and the run"),
    ]
    assert "linear SVM" in page.inner_text("#scores")
    assert "invoice" in page.locator("#classes tr", has_text="billing").inner_text()
    assert "refit on every labelled row" in page.inner_text("body")


@pytest.mark.parametrize("classes", [2, 77])
def test_users_text_stays_text(browser, tmp_path, classes):
    labels = [MARKUP, "$\\frac{$ & \x01 中文", *(f"class {n}" for n in range(classes - 2))]
    rows = pd.DataFrame({"label": labels * 2, "predicted_label": labels + labels[1:] + labels[:1]})
    rows = rows.assign(text=MARKUP + "x" * 900, origin=MARKUP, confidence=0.9)
    metrics = {
        "format_version": 1,
        "model": "tensorgcn",
        "corpus": MARKUP,
        "setting": "inductive",
        "transductive": False,
        "documents": {"test": len(rows)},
        "unseen_labels": {MARKUP: 1},
        "notes": [MARKUP],
        **SINGLE_LABEL.metrics(rows),
    }
    file = tmp_path / "report.html"
    file.write_text(report_page(metrics, rows, {MARKUP: [MARKUP]}), encoding="utf-8")
    page = visit(browser, file)
    assert page.title() == f"{MARKUP}: graphtext report"
    assert page.locator("script, [onerror]").count() == 0
    assert MARKUP in page.inner_text("#mistakes")
    assert page.locator("#classes tr").count() == classes + 1
