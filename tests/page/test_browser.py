"""`graphtext label` as a real process, in a real browser that can reach no other address."""

import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import requests
from playwright.sync_api import expect
from support import MINILM, finish, start, tickets

from graphtext import load

MARKUP = "<img src=x onerror=alert(1)> {{ 7 * 7 }} ${1} </script>"
PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
TRUTH = tickets(300).set_index("text")["label"]
TRUTH.index += f" {MARKUP}"

expect.set_options(timeout=120_000)


@contextmanager
def running(*flags, encoder="none"):
    """Yield the link. The process is killed at the end, with no chance to save anything."""
    if not Path("pile.csv").exists():
        pd.DataFrame({"id": range(300), "Body": TRUTH.index}).to_csv("pile.csv", index=False)
    arguments = ("label", "pile.csv", "--no-browser", "--port=0", "--encoder", encoder, *flags)
    process, lines = start("graphtext", *arguments, folder="."), []
    try:
        for line in process.stdout:
            lines.append(line)
            if link := re.search(r"http://\S+", line):
                break
        assert link, lines
        yield link[0]
    finally:
        process.kill()
        assert "Traceback" not in finish(process)[1]


@contextmanager
def visiting(browser, link, **options):
    page, problems, address = browser.new_page(**options), [], link.partition("?")[0]
    page.on("request", lambda r: r.url.startswith((address, "data:")) or problems.append(r.url))
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    page.goto(link)
    page.wait_for_function("window.did_handshake")
    yield page
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()
    assert problems == []


@contextmanager
def next_text(page):
    """Yield the text on the screen, and wait for the page to move on."""
    text = page.locator("#text")
    expect(text).to_have_attribute("data-turn", re.compile(r"\d"))
    turn = text.get_attribute("data-turn")
    yield text.text_content()
    expect(text).not_to_have_attribute("data-turn", turn)


def label_rightly(page):
    """Label by keyboard, and return whether the right class was the first."""
    with next_text(page) as text:
        names = page.locator("#choices button:visible").all_text_contents()
        if TRUTH[text] in names:
            page.keyboard.press(str(names.index(TRUTH[text]) + 1))
        else:
            page.keyboard.type(f"{TRUTH[text]}\n")
    # Every text has the words of MARKUP, so a class of that name may lead while it has no label.
    return [name for name in names if name != MARKUP][:1] == [TRUTH[text]]


def saved():
    table = pd.read_csv("pile.labels.csv", keep_default_na=False)
    return table[table["label"] != ""]


def click(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def change_class(page, name):
    page.locator("#classes .item", has_text=name).get_by_role("button", name="Change").click()


def test_from_a_pile_of_texts_to_a_model(browser, project, hub):
    # Timing decides which row is mislabelled below, and only the whole encoder is sure to find it.
    with running(encoder=MINILM) as link, visiting(browser, link) as page:
        expect(page.locator("#map canvas")).to_be_visible()
        page.locator(".q-expansion-item").first.click()
        click(page, "The whole theme")
        page.get_by_label("Name of the class").fill(MARKUP)
        click(page, "Save the class")
        expect(page.get_by_text(f"Class: {MARKUP}").first).to_be_visible()
        assert saved().empty  # naming a theme labels nothing

        click(page, "Label", "tab")
        for count in range(1, 41):
            label_rightly(page)
            assert len(saved()) == count
        click(page, "Model", "tab")
        expect(page.locator("#score")).to_contain_text("very likely between")
        click(page, "Label", "tab")
        assert sum(label_rightly(page) for _ in range(20)) > 12
        assert set(saved()["chosen_by"]) == {"random", "model"}

        with next_text(page) as wrong:
            page.keyboard.type("login\n" if TRUTH[wrong] != "login" else "billing\n")
        click(page, "Classes", "tab")
        click(page, "Go over the doubtful labels")
        expect(page.get_by_text("Going over the doubtful labels")).to_be_visible()
        expect(page.locator("#text")).to_have_text(wrong)
        label_rightly(page)
        assert saved()["label"].tolist() == TRUTH[saved()["Body"]].tolist()

        click(page, "Classes", "tab")
        change_class(page, "login")
        page.get_by_label("Name", exact=True).fill("access")
        page.get_by_label("Description").fill("cannot sign in")
        click(page, "Save")
        expect(page.locator("#classes")).to_contain_text("cannot sign in")
        change_class(page, "<img")
        page.get_by_label("Merge into").click()
        click(page, "billing", "option")
        page.get_by_role("button", name="Merge", exact=True).click()
        expect(page.locator("#classes .item")).to_have_count(3)

        click(page, "Model", "tab")
        click(page, "Train and save")
        expect(page.locator("#training")).to_contain_text(re.compile("is saved|failed"))
        assert load("pile-model").labels == ["access", "billing", "delivery"]
        with page.expect_popup() as report:
            click(page, "Open the report", "link")
        expect(report.value.locator("body")).to_contain_text("that were drawn at random")
        with page.expect_download() as download:
            click(page, "for Excel", "link")
        table = pd.read_excel(download.value.path(), engine="calamine")
        assert (len(table), table["label"].count()) == (300, 61)


def test_two_people_a_reload_and_a_kill_lose_nothing(browser):
    Path("classes.csv").write_text("label\n" + "\n".join(f"class {n}" for n in range(150)))
    with running("--classes=classes.csv") as link:
        with visiting(browser, link) as one, visiting(browser, link, **PHONE) as other:
            for _ in range(3):
                label_rightly(one)
                label_rightly(other)
            assert other.evaluate("getComputedStyle(document.body).color") == "rgb(228, 232, 238)"
            with next_text(one) as skipped:
                one.keyboard.press("ArrowRight")
            with next_text(one) as undone:
                one.keyboard.press("1")
            with next_text(one):
                one.keyboard.press("ArrowLeft")
            expect(one.locator("#text")).to_have_text(undone)
            assert len(saved()) == saved()["id"].nunique() == 6

            one.reload()
            one.wait_for_function("window.did_handshake")
            with next_text(one):  # the second press was for a text that is no longer there
                one.evaluate("['1', '1'].forEach((key) => emitEvent('key', action(key)))")
            one.get_by_role("switch").click()
            expect(one.get_by_role("button", name="No class applies")).to_be_visible()
            one.locator("#text").click()
            with next_text(one):
                for name in ("class 149", "class 77"):
                    one.keyboard.type(f"{name}\n")
                    expect(one.get_by_role("button", name=name, pressed=True)).to_be_visible()
                one.keyboard.press("Enter")
        second = start("graphtext", "label", "pile.csv", "--no-browser", folder=".")
        code, output = finish(second)
        assert (code, "Another `graphtext label`" in output) == (1, True)

    assert saved()["label"].tolist()[7:] == ['["class 149", "class 77"]']
    with running() as link, visiting(browser, link) as page:
        expect(page.locator("#count")).to_have_text("8 of 300 texts labelled")
        assert page.locator("#text").text_content() not in (skipped, *saved()["Body"])
        click(page, "Classes", "tab")
        page.locator("#classes .item", has_text="class 149").get_by_text("Go over").click()
        expect(page.locator("#choices [aria-pressed=true]")).to_have_count(2)


class OtherSite(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()


def test_other_sites_cannot_reach_it(browser):
    with running() as link, HTTPServer(("127.0.0.1", 0), OtherSite) as site:
        assert requests.get(f"{link}labelled.csv", timeout=60).status_code == 200
        for headers in ({"Host": "example.test"}, {"Origin": "http://example.test"}):
            assert (
                requests.get(f"{link}labelled.csv", headers=headers, timeout=60).status_code == 403
            )
        socket = f"{link.replace('http', 'ws')}_nicegui_ws/socket.io/?EIO=4&transport=websocket"
        connect = """(address) => new Promise((done) => Object.assign(new WebSocket(address), {
            onopen: () => done("open"), onerror: () => done("refused")}))"""
        with visiting(browser, link) as page:
            assert page.evaluate(connect, socket) == "open"
        Thread(target=site.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        assert page.evaluate(connect, socket) == "refused"
        page.close()
        site.shutdown()


def test_with_a_host_it_needs_the_token_in_the_link(browser):
    with running("--host=127.0.0.1") as link:
        address = link.partition("?")[0]
        for path in ("", "labelled.csv", "report", "?token=wrong", "_nicegui_ws/socket.io/?EIO=4"):
            assert requests.get(address + path, timeout=60).status_code == 403
        with visiting(browser, link) as page:
            assert page.url == address
            click(page, "Label", "tab")
            label_rightly(page)
        assert len(saved()) == 1
