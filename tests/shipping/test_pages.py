"""The server's pages, in a real browser that can reach no other address."""

import socket
from contextlib import contextmanager
from dataclasses import replace
from threading import Thread

import uvicorn
from playwright.sync_api import expect
from support import ROOT

from graphtext import load
from graphtext.models.tasks import MultiLabel
from graphtext.shipping.command import UNROUTED, Routing
from graphtext.shipping.server import create_app

SAVED = ROOT / "tests/fixtures/model-v2-tuned"
MARKUP = "<img src=x onerror=alert(1)>|<b>bills"
PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}

expect.set_options(timeout=30_000)


@contextmanager
def opened(browser, model, routing=UNROUTED):
    server = uvicorn.Server(uvicorn.Config(create_app(model, routing), log_config=None))
    page, problems = browser.new_page(**PHONE), []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.on("request", lambda r: r.url.startswith(address) or problems.append(r.url))
        page.on("pageerror", problems.append)
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            page.goto(address)
            yield page
        finally:
            page.close()
            server.should_exit = True
            thread.join()
    assert problems == []


def test_a_typed_text_gets_its_label_and_words_or_is_withheld(browser):
    model = replace(load(SAVED), labels=[MARKUP, "delivery", "login"])
    with opened(browser, model, Routing(min_confidence=0.6)) as page:
        page.get_by_label("Text").fill("<i>my invoice is unpaid</i>, not the parcel")
        expect(page.locator("#label")).to_have_text(MARKUP)
        expect(page.locator("#for")).to_contain_text("invoice")
        expect(page.locator("#against")).to_contain_text("parcel")
        assert page.locator("img, b, i").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 30)")
        page.get_by_role("button", name="delivery").click()
        expect(page.locator("#for")).to_contain_text("parcel")

        page.get_by_label("Text").fill("zebra")
        page.get_by_role("button", name="Classify").click()
        expect(page.locator("#label")).to_have_text("No answer")
        expect(page.locator("#note")).to_contain_text("Withheld: no known word; below minimum")

        page.get_by_label("Text").fill("parcel " * 3000)
        expect(page.get_by_role("alert")).to_contain_text("at most 20000 characters")
        expect(page.locator("#label")).to_have_text("delivery")

        page.get_by_role("link", name="the API").click()
        expect(page.locator("main")).to_contain_text("reject_unknown (boolean, optional)")
        expect(page.locator("main")).to_contain_text('"prediction_note"')


def test_several_labels_or_none(browser):
    labels = [MARKUP, "delivery", "login"]
    task = MultiLabel((1.0, 0.0, 0.5)).settings(labels)
    model = replace(load(SAVED), labels=labels, task_settings=task, temperature=1.0)
    texts = ["invoice refund parcel courier", "zebra"]
    several, none = model.predict(texts)
    assert (len(several), none) == (2, [])
    with opened(browser, model) as page:
        page.get_by_label("Text").fill(texts[0])
        expect(page.locator("#label")).to_have_text(", ".join(several))
        page.get_by_label("Text").fill(texts[1])
        expect(page.locator("#label")).to_have_text("No label")

    # An empty best guess does not show whether "no label" was withheld or is the answer.
    for threshold, heading in ((1e-6, "No label"), (1.0, "No answer")):
        with opened(browser, model, Routing(min_confidence=threshold)) as page:
            page.get_by_label("Text").fill(texts[1])
            expect(page.locator("#label")).to_have_text(heading)
            expect(page.locator("#note")).to_contain_text("no known word")
