"""kedro viz, MLflow's UI and MLflow's model server, as real processes on loopback."""

import json
import os
import re
import socket
from html import escape

import requests
from support import BIN, graphtext, mlflow_runs, serving, start, tickets

from graphtext import load
from graphtext.core.tether import kill_tree
from graphtext.platform.viz.markup import plain_page


def open_page(browser, address):
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.route(lambda url: "127.0.0.1" not in url, lambda route: route.abort())
    page.goto(address)
    return page


def test_kedro_viz_shows_the_run_and_keeps_users_text_as_text(trained, browser):
    text = "a_b_c **d** *e* [f](http://127.0.0.1/g) <i>h</i> | i | # j"
    with serving("kedro", "viz", "run", "--no-browser", folder=trained.root) as address:
        graph = requests.get(f"{address}/api/main", timeout=60).json()
        assert (graph["layers"][0], graph["layers"][-1]) == ("raw", "reporting")
        ids = {n["name"]: n["id"] for n in graph["nodes"] if n["type"] == "data" and n["layer"]}
        details = {
            name: requests.get(f"{address}/api/nodes/{key}", timeout=60).json()
            for name, key in ids.items()
        }
        assert {"semantic_graph", "dependencies", "word_neighbours"} <= details.keys()
        assert [name for name, found in details.items() if not found.get("preview")] == []
        assert details["confusion_matrix"]["preview_type"] == "ImagePreview"

        # The run's own report, with a row such as a user's file might have given it.
        report = details["report"]
        report["preview"] += plain_page(f"<h3>{escape(text)} `k` `l`</h3>")
        page = open_page(browser, f"{address}/workflow")
        page.route(f"**/api/nodes/{ids['report']}", lambda route: route.fulfill(json=report))
        page.get_by_text("completed successfully").wait_for()
        page.locator(f'.pipeline-node[data-id="{ids["report"]}"]').dispatch_event("click")
        preview = page.locator(".html-renderer")
        assert preview.locator("h3").last.text_content() == f"{text} \u02cbk\u02cb \u02cbl\u02cb"
        assert "tickets" in preview.text_content()
        assert preview.locator("a, em, style").count() == 0
        assert preview.locator("img").first.evaluate("i => i.decode().then(() => i.naturalWidth)")


def test_mlflows_ui_lists_scores_and_compares_two_runs_on_the_headline(trained, browser):
    runs = mlflow_runs(trained.root, nested=True)[1]
    seeds = [run.info for run in runs if run.info.run_name.startswith("seed ")][:2]
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    process = start("graphtext", "mlflow", "--port", port, folder=trained.root)
    try:
        address = next(line for line in process.stdout if "http" in line).split()[1]
        assert requests.get(address, timeout=60).ok  # at the first try
        page = open_page(browser, address)
        page.set_default_timeout(120_000)
        page.locator('.ag-cell[col-id="metrics.`accuracy`"]').first.wait_for()
        page.get_by_role("link", name="tickets.csv").first.wait_for()

        ids = json.dumps([seed.run_id for seed in seeds])
        query = f'runs={ids}&experiments=["{seeds[0].experiment_id}"]'
        page.goto(f"http://127.0.0.1:{port}/#/compare-runs?{query}")
        page.get_by_text("seed 1 · ").first.wait_for()
        page.locator(".parcoords .axis-title", has_text=re.compile("^accuracy$")).wait_for()
    finally:
        kill_tree(process)
        process.communicate()


def test_a_taken_port_is_one_error_and_no_address():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        output = graphtext("mlflow", "--port", port, succeeds=False).output
    assert output.startswith(f"Error: Cannot listen on port {port}: ")
    assert "--port" in output
    assert "http" not in output


def test_the_served_model_gives_the_same_labels_and_refuses_malformed_requests(trained):
    client, runs = mlflow_runs(trained.root)
    model = f"runs:/{runs[-1].info.run_id}/model"
    with serving(
        *("mlflow", "models", "serve", "-m", model, "--env-manager", "local"),
        folder=trained.root,
        ready="ping",
        MLFLOW_TRACKING_URI=client.tracking_uri,
        PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}",
    ) as address:

        def post(**body):
            headers = {"Content-Type": "application/json"}
            return requests.post(f"{address}/invocations", headers=headers, timeout=60, **body)

        texts = [*tickets(9, seed=4)["text"], "", "你好"]
        for body in (
            {"dataframe_records": [{"text": text} for text in texts]},
            {"dataframe_split": {"columns": ["text"], "data": [[text] for text in texts]}},
            {"inputs": {"text": texts}},
            {"inputs": texts},
        ):
            answers = post(json=body).json()["predictions"]
            assert [a["predicted_label"] for a in answers] == load(trained.model).predict(texts)
        for malformed in (
            {"data": "{not json"},
            {"json": {"texts": texts}},
            {"json": {"dataframe_records": [{"body": "wrong column"}]}},
            {"json": {"dataframe_records": [{"text": {"nested": 1}}]}},
        ):
            assert 400 <= post(**malformed).status_code < 500, malformed
