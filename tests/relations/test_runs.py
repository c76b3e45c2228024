"""Whole runs with links and columns, and the models that they save."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import requests
from linked import citations, papers
from support import QUICK, ROOT, finish, graphtext, mlflow_runs, serving, stages, start

from graphtext import GraphTextClassifier, GraphtextError, load
from graphtext.platform.tracking.privacy import without_quotes

pytestmark = pytest.mark.slow

KNOWN, NEW = papers(), papers(90, seed=1, prefix="new-")
NEW_LINKS = citations(NEW, pd.concat([KNOWN, NEW]), seed=1)
NETWORK = ("--model", "tensorgcn", "--params", QUICK)
SETTINGS = {"graphs": "sequential", "tensor.vector_weight": 0, "training.epochs": 40}


def metrics_of(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def accuracy(predicted, rows=NEW):
    return (np.asarray(predicted) == rows["label"].to_numpy()).mean()


def write_files():
    KNOWN.to_csv("papers.csv", index=False)
    NEW.drop(columns="label").to_csv("new.csv", index=False)
    NEW_LINKS.to_csv("new-citations.csv", index=False)
    citations(KNOWN).to_csv("citations.csv", index=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """TensorGCN with two types of link and two columns. One of each is noise."""
    root = tmp_path_factory.mktemp("linked")
    graphtext("init", root)
    with chdir(root):
        write_files()
        types = {"cites": citations(KNOWN), "<b>near": citations(KNOWN, alike=0, seed=2)}
        links = pd.concat([table.assign(type=name) for name, table in types.items()])
        links.iloc[0, 1] = "retracted"
        links.to_csv("typed.csv", index=False)
        flags = ("--links", "typed.csv", "--column", "Rating", "--column", "noise", *NETWORK)
        output = graphtext("train", "papers.csv", *flags, "--out", "model").output
    links = NEW_LINKS.assign(type="cites")
    return SimpleNamespace(root=root, model=root / "model", output=output, flags=flags, links=links)


def test_the_run_reports_what_each_graph_added(run):
    metrics = metrics_of(run.model)
    relations = metrics["relations"]
    used = {facts["name"]: facts["used"] for facts in relations["graphs"].values()}
    assert used == {"<b>near": False, "cites": True, "rating": True, "noise": False}
    assert 0 < relations["gain_interval"][0] < relations["gain"] < relations["gain_interval"][1]
    alone = metrics["classifiers"]["text_alone"]["accuracy"]
    assert metrics["accuracy"] - alone == pytest.approx(relations["gain"])
    assert relations["graphs"]["column_graph_noise"]["gain"] == 0
    assert relations["links"]["unknown_ids"] == ["retracted"]
    assert "'retracted'" in run.output
    assert "retracted" not in json.dumps(without_quotes(metrics))
    page = (run.model / "report.html").read_text()
    assert "What links and columns added" in page
    assert "&lt;b&gt;near" in page
    card = (run.model / "README.md").read_text()
    assert "The ids of 420 rows" in card
    assert "The values of the columns `rating`" in card


def test_each_graph_is_a_stage_in_mlflow_and_in_pyg(run):
    from kedro.framework.project import settings
    from kedro.framework.startup import bootstrap_project

    assert {"build_link_graph_cites", "build_column_graph_rating"} <= stages(run.output)[0]
    logged = mlflow_runs(run.root)[1][-1].data
    assert logged.metrics["link_graph_cites.links"] > 1000
    assert "relations.graphs.column_graph_rating.gain" in logged.metrics
    assert "version.link_graph_cites" in logged.tags
    with chdir(run.root):
        bootstrap_project(run.root)
        with settings.SESSION_CLASS.create(run.root) as session:
            data = session.load_context().catalog.load("tensor").to_pyg()
    assert data.validate()
    labels = KNOWN["label"].to_numpy()[data["document"].row_id]
    first, last = data["document", "link_graph_cites", "document"].edge_index
    assert (labels[first] == labels[last]).mean() > 0.85
    documents, values = data["document", "has", "column_graph_rating"].edge_index
    ratings = KNOWN["rating"].to_numpy()[data["document"].row_id][documents]
    assert np.array(data["column_graph_rating"].names)[values].tolist() == ratings.tolist()


def test_kedro_viz_shows_the_graphs(run):
    with serving("kedro", "viz", "run", "--no-browser", folder=run.root, ready="api/main") as url:
        nodes = {n["name"]: n for n in requests.get(f"{url}/api/main", timeout=60).json()["nodes"]}
        graph = requests.get(f"{url}/api/nodes/{nodes['link_graph_cites']['id']}", timeout=60)
    assert {"column_graph_rating", "train_slices", "weigh_graphs"} <= nodes.keys()
    assert graph.json()["preview"]["columns"] == ["row", "linked row", "weight"]


def test_new_rows_gain_from_links_and_from_columns(run):
    model = load(run.model)
    alone = accuracy(model.predict(NEW["text"]))
    assert accuracy(model.predict(NEW[["id", "text"]], links=run.links)) > alone + 0.15
    assert accuracy(model.predict(NEW)) > alone + 0.15
    among_new = citations(NEW, seed=3).assign(type="cites")
    assert accuracy(model.predict(NEW[["id", "text"]], links=among_new)) > alone + 0.05
    table = model.predict_table(NEW, links=run.links)
    assert table["confidence"].mean() == pytest.approx(accuracy(table["predicted_label"]), abs=0.07)


def test_a_row_without_evidence_gets_the_answer_of_a_model_without_any(run, monkeypatch):
    monkeypatch.chdir(run.root)
    graphtext("train", "papers.csv", *NETWORK, "--out", "plain")
    model, plain = load("model"), load("plain")
    bare = NEW.assign(rating=["", "n/a", None] * 30, noise="unseen")
    unknown = pd.DataFrame({"source": NEW["id"], "target": "nobody", "type": "cites"})
    pd.testing.assert_frame_equal(
        model.predict_table(bare, links=unknown), plain.predict_table(bare)
    )
    routed = [m.predict_table(bare, precision=0.8)["predicted_label"] != "" for m in (model, plain)]
    assert routed[0].any()
    assert not (routed[0] & ~routed[1]).any()
    assert [
        json.loads(Path(m, "model.json").read_text())["format_version"] for m in ("plain", "model")
    ] == [5, 6]

    NEW.to_csv("checked.csv", index=False)
    run.links.to_csv("checked-links.csv", index=False)
    linked = ("checked.csv", "--links", "checked-links.csv", "--json")
    scored = json.loads(graphtext("evaluate", "model", *linked).stdout)["accuracy"]
    assert scored == accuracy(model.predict(NEW, links=run.links))
    assert (
        json.loads(graphtext("compare", "plain", "model", *linked).stdout)["b"]["accuracy"]
        == scored
    )
    refusal = graphtext("predict", "plain", "new.csv", "--links", "typed.csv", succeeds=False)
    assert "trained without links" in refusal.output


def test_a_known_id_keeps_its_links_only_with_its_own_text(run):
    model, rows = load(run.model), KNOWN[["id", "text"]][:20]
    assert not np.allclose(model.predict_proba(rows), model.predict_proba(rows["text"]))
    other = rows.assign(text=NEW["text"][:20])
    np.testing.assert_array_equal(model.predict_proba(other), model.predict_proba(other["text"]))


def test_the_command_and_the_pipeline_agree_with_python(run, monkeypatch):
    monkeypatch.chdir(run.root)
    run.links.to_csv("cites.csv", index=False, sep=";")
    graphtext("predict", "model", "new.csv", "--links", "cites.csv", "-o", "out.csv")
    expected = load("model").predict_table(NEW, links=run.links)["confidence"]
    np.testing.assert_allclose(pd.read_csv("out.csv")["confidence"], expected, atol=1e-4)
    NEW.rename(columns={"id": "Key"}).to_csv("keyed.csv", index=False)
    graphtext(
        "predict", "model", "keyed.csv", "--links", "cites.csv", "--id", "key", "-o", "id.csv"
    )
    np.testing.assert_allclose(pd.read_csv("id.csv")["confidence"], expected, atol=1e-4)
    given = "predict.model=model,predict.input=new.csv,predict.links=cites.csv,predict.output=k.csv"
    code, output = finish(
        start("kedro", "run", "--pipelines=predict", "--params", given, folder=".")
    )
    assert code == 0, output
    np.testing.assert_allclose(pd.read_csv("k.csv")["confidence"], expected, atol=1e-4)


def test_explain_names_the_neighbours_and_the_values(run):
    model, row = load(run.model), {"id": "x", "text": "a simple method", "rating": 3}
    friends = KNOWN[KNOWN["label"] == "vision"]["id"][:2].tolist()
    stranger = KNOWN[KNOWN["label"] == "speech"]["id"].iloc[0]
    links = [{"source": "x", "target": other, "type": "cites"} for other in (*friends, stranger)]
    explanation = model.explain(row, links=links)
    reasons = {reason.value: reason for reason in explanation.reasons}
    assert explanation.label == "vision"
    assert explanation.confidence == model.predict_proba([row], links=links).max()
    assert reasons.keys() == {*friends, stranger, "3"}
    assert reasons[stranger].labels == ["speech"]
    assert reasons[stranger].weight < 0 < min(reasons[value].weight for value in (*friends, "3"))

    def log_odds(row, links):
        chance = model.predict_proba([row], links=links)[0, model.labels.index("vision")]
        return np.log(chance / (1 - chance))

    whole = log_odds(row, links)
    assert reasons["3"].weight == pytest.approx(
        whole - log_odds(row | {"rating": ""}, links), abs=1e-3
    )
    model.relations.links[0].states[model.relations.ids.index(stranger)] = 0
    assert reasons[stranger].weight == pytest.approx(whole - log_odds(row, links), abs=1e-3)


def test_the_server_and_the_wheel_agree_with_python(run, tmp_path):
    rows, model = NEW[:30], load(run.model)
    links = run.links[run.links["source"].isin(rows["id"])]
    expected = model.predict_table(rows, links=links)["confidence"]
    body = {"texts": [*rows["text"]], "ids": [*rows["id"]], "links": links.to_dict("records")}
    body["columns"] = {"rating": rows["rating"].tolist()}
    with serving("graphtext", "serve", run.model, folder=tmp_path, ready="health") as url:

        def post(route, body):
            return requests.post(f"{url}/{route}", json=body, timeout=60)

        answer = post("predict", body).json()
        explained = post("explain", {"text": "a", "id": "new-0", "links": body["links"][:3]}).json()
        bad = [{"ids": ["a"]}, {"ids": ["a"] * 30}, {"ids": None}, {"columns": {"age": [1] * 30}}]
        assert [post("predict", body | change).status_code for change in bad] == [422] * 4
        assert "#/$defs" not in requests.get(f"{url}/openapi.json", timeout=60).text
    np.testing.assert_allclose([row["confidence"] for row in answer["predictions"]], expected)
    assert "no row has the id 'new-" in answer["notes"][0]
    assert {reason["kind"] for reason in explained["reasons"]} == {"link"}

    graphtext("export", run.model, "-o", "dist", "--name", "papers")
    with ZipFile(next(Path("dist").iterdir())) as wheel:
        wheel.extractall("site")
    assert re.search(
        "^Requires-Dist: pandas[^;]*$", next(Path("site").glob("*/METADATA")).read_text(), re.M
    )
    program = (
        "import json, sys; sys.modules['graphtext'] = sys.modules['torch'] = None; import papers;"
        "rows, links = json.load(sys.stdin);"
        "print(papers.load().predict_table(rows, links=links)['confidence'].tolist())"
    )
    given = json.dumps([rows.to_dict("records"), body["links"]])
    done = subprocess.run(
        [sys.executable, "-c", program], input=given, cwd="site", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(json.loads(done.stdout), expected)


def test_mlflows_copy_reads_the_columns(run):
    import mlflow

    from graphtext.platform.serving import export_model

    with export_model(run.model) as folder:
        table = mlflow.pyfunc.load_model(folder).predict(NEW[["text", "rating"]])
    np.testing.assert_allclose(
        table["confidence"], load(run.model).predict_table(NEW)["confidence"]
    )


@pytest.mark.parametrize(
    ("rows", "links", "message"),
    [
        (NEW[["text"]], NEW_LINKS.assign(type="cites"), "no column 'id'"),
        (NEW, NEW_LINKS, "No link of .* has a known type"),
        (pd.concat([NEW, NEW]), NEW_LINKS.assign(type="cites"), "The id 'new-0' is in both"),
        (NEW, "links.csv", "Read a file first"),
    ],
)
def test_bad_new_rows_are_refused(run, rows, links, message):
    with pytest.raises(GraphtextError, match=message):
        load(run.model).predict(rows, links=links)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model linear --links citations.csv", "linear cannot use links or columns"),
        ("--model contexting --column rating", "contexting cannot use links or columns"),
        ("--links citations.csv --params read.link_types=cites", "No link has the type 'cites'"),
        ("--model tensorgcn --links missing.csv", "missing.csv"),
        ("--model tensorgcn --links citations.csv --id product", "is in both"),
        ("--model tensorgcn --links new-citations.csv", "No link of new-citations.csv joins"),
        ("--model tensorgcn --column rating --params split.validation_fraction=0", "held out"),
    ],
)
def test_bad_runs_are_refused(project, flags, message):
    write_files()
    arguments = ("papers.csv", *flags.split(), "--params", QUICK, "--out", "model")
    assert message in graphtext("train", *arguments, succeeds=False).output
    assert not Path("model").exists()


def test_no_test_label_changes_a_prediction(project):
    write_files()
    is_test, confidences = np.arange(len(KNOWN)) % 4 == 0, []
    for labels in (KNOWN["label"], KNOWN["label"].mask(is_test, KNOWN["label"][::-1].to_numpy())):
        KNOWN.assign(label=labels, split=np.where(is_test, "test", "train")).to_csv("papers.csv")
        flags = ("--links", "citations.csv", "--column", "product", *NETWORK)
        graphtext("train", "papers.csv", *flags, "--params", "reuse=false", "--out", "model")
        confidences.append(pd.read_csv("model/predictions.csv")["confidence"].tolist())
    assert confidences[0] == confidences[1]


def test_a_column_that_gives_the_label_away_gets_a_warning(project):
    KNOWN.assign(queue=KNOWN["label"]).to_csv("papers.csv", index=False)
    flags = ("--column=queue", "--column=rating", *NETWORK, "-o", "model")
    assert (
        "The column 'queue' gives the label away" in graphtext("train", "papers.csv", *flags).output
    )
    assert len(metrics_of("model")["warnings"]) == 1


def test_a_column_that_is_also_the_group_gains_nothing(project):
    write_files()
    graphtext("train", "papers.csv", "--column=product", "--group=product", *NETWORK, "-o", "model")
    assert metrics_of("model")["relations"]["gain"] == 0
    assert "g-1" not in Path("model/relations.json").read_text()


@pytest.mark.parametrize(
    "settings", ["recipe=paper", "training.refit=false,refit_on_all=false,seeds=2"]
)
def test_other_recipes_take_links(project, settings):
    write_files()
    given = ("--params", f"{settings},training.min_epochs=30")
    graphtext("train", "papers.csv", "--links", "citations.csv", *NETWORK, *given, "-o", "model")
    model = load("model")
    assert accuracy(model.predict(NEW, links=NEW_LINKS)) > accuracy(model.predict(NEW)) + 0.1


@pytest.mark.parametrize("labelled", [120, 420])
def test_the_blend_takes_several_labels_a_row(project, encoder, labelled):
    write_files()
    tags = KNOWN["label"] + np.where(KNOWN["noise"] == "a", "|award", "")
    KNOWN.assign(label=tags.where(KNOWN.index < labelled, "")).to_csv("papers.csv", index=False)
    flags = ("--links", "citations.csv", "--column", "noise", "--encoder", encoder)
    graphtext(
        "train", "papers.csv", *flags, "--model", "blend", "--task", "multi", "--out", "model"
    )
    assert metrics_of("model")["relations"]["gain"] > 0.1
    predicted = load("model").predict(NEW, links=NEW_LINKS)
    wanted = [{row.label, *["award"] * (row.noise == "a")} for row in NEW.itertuples()]
    assert np.mean([set(p) == w for p, w in zip(predicted, wanted, strict=True)]) > 0.7


def test_unlabelled_rows_are_predicted_from_their_links(project, encoder):
    write_files()
    KNOWN.assign(label=KNOWN["label"].where(KNOWN.index < 90, "")).to_csv("papers.csv", index=False)
    graphtext(
        "train", "papers.csv", "--links", "citations.csv", "--encoder", encoder, "-o", "model"
    )
    predicted = pd.read_csv("model/predictions.csv")["predicted_label"][90:]
    alone = load("model").predict(KNOWN["text"][90:])
    links = citations(NEW[:1], KNOWN, alike=1)
    assert load("model").explain(NEW.iloc[0], NEW["label"][0], links=links).reasons[0].weight > 0
    assert accuracy(predicted, KNOWN[90:]) > accuracy(alone, KNOWN[90:]) + 0.1


@pytest.mark.parametrize("model", ["tensorgcn", "auto"])
def test_a_tiny_corpus_with_one_link_and_a_nearly_empty_column_trains(encoder, model):
    rows = KNOWN[:12].assign(price=[*[""] * 11, "3"])[["id", "text", "price"]]
    options = {"params": SETTINGS} if model == "tensorgcn" else {"encoder": encoder}
    estimator = GraphTextClassifier(model=model, columns=["price"], **options)
    estimator.fit(rows, KNOWN["label"][:12], links=[("p0", "p1")])
    related = estimator.predict_proba(NEW.assign(price=3), links=[("new-0", "p0")])
    np.testing.assert_array_equal(related, estimator.predict_proba(NEW["text"]))


def test_the_estimator_takes_links_and_columns(warnings_shown):
    estimator = GraphTextClassifier(model="tensorgcn", columns="rating", params=SETTINGS)
    rows, new = (table.set_index("id")[["text", "rating"]] for table in (KNOWN, NEW))
    pairs = [*citations(KNOWN).itertuples(index=False), ("p1", "nobody")]
    estimator.fit(rows, KNOWN["label"], links=pairs)
    assert any("'nobody'" in warning for warning in warnings_shown)
    assert estimator.score(new, NEW["label"], links=NEW_LINKS) > 0.9
    assert estimator.score(NEW["text"], NEW["label"]) < 0.8
    with pytest.raises(GraphtextError, match="linear cannot use"):
        estimator.set_params(model="linear").fit(rows, KNOWN["label"])


def test_the_guide(project, encoder):
    write_files()
    KNOWN.drop(columns="id").to_csv("reviews.csv", index=False)
    Path("conf/local/parameters.yml").write_text(f"encoder: {encoder}\n")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/links.md").read_text(), re.S))
    commands = [shlex.split(line)[1:] for line in blocks["sh"].splitlines() if line]
    outputs = [graphtext(*command).output for command in commands]
    assert "looks useful" in outputs[0]
    assert "rating: 2" in outputs[2]
    assert accuracy(pd.read_csv("labelled.csv")["predicted_label"]) > 0.85
    assert "links: p" in outputs[5]
    names = {}
    exec(blocks["python"], names)
    assert accuracy(names["estimator"].predict(NEW, links=NEW_LINKS)) > 0.85
    with serving("graphtext", "serve", "model", folder=project, ready="health") as url:
        answer = requests.post(f"{url}/predict", json=json.loads(blocks["json"]), timeout=60)
    assert answer.json()["notes"] == []
