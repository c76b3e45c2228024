"""How long the labelling page takes to show the next text, with 100,000 tweets in the file.

    python benchmarks/page.py [options of `graphtext label`]

A browser labels by keyboard, first while the texts are being embedded and then while the model
learns. Each time runs from the key press to the next text's frame. It needs Chromium on PATH.
"""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from few_labels_data import SHARED
from playwright.sync_api import Page, sync_playwright

LABELS, PAUSE_MS = 200, 150
PRESS = """(key) => new Promise((done) => {
    const start = performance.now();
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => done(performance.now() - start));
    }).observe(document.getElementById("text"), { attributeFilter: ["data-turn"] });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def label(page: Page, title: str) -> None:
    times = []
    for count in range(LABELS):
        times.append(page.evaluate(PRESS, str(1 + count % 9)))
        page.wait_for_timeout(PAUSE_MS)
    median, high = np.percentile(times, (50, 95))
    print(f"{title}: median {median:.0f} ms, 95% within {high:.0f} ms, worst {max(times):.0f} ms")


def main(folder: Path) -> None:
    files = sorted((SHARED / "corpora/tweeteval-emoji").glob("*_text.txt"))
    texts = [line for file in files for line in file.read_text("utf-8").rstrip("\n").split("\n")]
    pd.DataFrame({"text": texts}).to_csv(folder / "pile.csv", index=False)
    (folder / "classes.csv").write_text("".join(f"class {n}\n" for n in range(150)))
    program = Path(sys.executable).with_name("graphtext")
    command = [program, "label", "pile.csv", "--classes=classes.csv", "--no-browser", *sys.argv[1:]]
    started = time.perf_counter()
    server = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    try:
        link = re.search(r"http://\S+", server.stdout.readline())[0]
        with sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(link)
            page.wait_for_function("window.did_handshake")
            print(f"{len(texts):,} rows: open after {time.perf_counter() - started:.0f} s")
            label(page, "while it reads the texts")
            page.locator("#status").wait_for(state="hidden", timeout=1_800_000)
            print(f"themes after {time.perf_counter() - started:.0f} s")
            label(page, "while it learns")
    finally:
        server.kill()


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
