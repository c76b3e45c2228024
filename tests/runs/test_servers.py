"""kedro viz, MLflow's UI and MLflow's model server, as real processes on loopback."""

import os

import requests
from support import BIN, mlflow_runs, serving, tickets

from graphtext import load


def open_page(browser, address):
    page = browser.new_page()
    page.route(lambda url: "127.0.0.1" not in url, lambda route: route.abort())
    page.goto(address)
    return page


def test_kedro_viz_shows_layers_and_previews(trained, browser):
    with serving("kedro", "viz", "run", "--no-browser", folder=trained.root) as address:
        graph = requests.get(f"{address}/api/main", timeout=60).json()
        assert graph["layers"][0] == "raw"
        assert {"feature", "models", "reporting"} <= set(graph["layers"])
        previews = {
            node["name"]: requests.get(f"{address}/api/nodes/{node['id']}", timeout=60).json()
            for node in graph["nodes"]
            if node["type"] == "data"
            and node["layer"]
            and node["name"] not in ("report", "word_neighbours")
        }
        assert {"semantic_graph", "dependencies", "confusion_matrix"} <= previews.keys()
        assert [name for name, details in previews.items() if not details.get("preview")] == []
        assert previews["confusion_matrix"]["preview_type"] == "ImagePreview"
        open_page(browser, address).locator(
            ".pipeline-node", has_text="train_lstm"
        ).first.wait_for()


def test_mlflows_ui_compares_two_runs(trained, browser):
    one, other = mlflow_runs(trained.root, nested=True)[1][:2]
    with serving("graphtext", "mlflow", folder=trained.root, ready="health") as address:
        runs = f'["{one.info.run_id}","{other.info.run_id}"]'
        query = f'runs={runs}&experiments=["{one.info.experiment_id}"]'
        page = open_page(browser, f"{address}/#/compare-runs?{query}")
        page.get_by_text("Comparing 2 Runs").wait_for(timeout=120_000)
        page.get_by_text("seed 1 · ").first.wait_for()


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
