"""What is done with a finished run: a notebook's catalog, and the `predict` pipeline."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from kedro.io import DatasetError
from support import graphtext, mlflow_runs, stages, tickets


def test_the_catalog_holds_one_run_whole(kedro, project, catalog, mine):
    def edges(opened):
        counts = (
            opened.load("sequential_graph").weights.nnz,
            opened.load("metrics")["graph"]["edges"]["sequential"],
        )
        assert counts[0] == counts[1]
        return counts[0]

    kedro("run", "--pipelines=tensorgcn", "--params", "sequential.window=2,refit_on_all=true")
    first, narrow = mlflow_runs(project)[1][0].info.run_id, edges(catalog())
    kedro("run", "--pipelines=tensorgcn")
    wide = edges(catalog())
    broken = "sequential.window=4,training.learning_rate=1e30"
    kedro("run", "--params", broken, succeeds=False)
    assert edges(catalog()) == wide != narrow
    assert not catalog().exists("all_rows.sequential_graph")
    with pytest.raises(DatasetError, match="did not write it"):
        catalog().load("all_rows.fits")

    named = catalog(from_run=first)
    assert (edges(named), named.load("params:sequential.window")) == (narrow, 2)
    shutil.move(project / "data/runs", project / "runs")  # as the first release left its folder
    assert edges(catalog(from_run=first)) == narrow
    shutil.move(project / "runs", project / "data/runs")
    graphtext("storage", "--prune")
    assert edges(catalog()) == wide
    kedro("run", "--pipelines=mine")
    assert catalog().load("report").startswith(b"<!")  # from the run before, which agrees


def test_predict_labels_a_file_as_the_command_does(kedro, project):
    graphtext("train", "--model=tensorgcn", "tickets.csv", "--out", "out")
    rows = tickets(9, seed=5).assign(note="=1+1")
    rows.loc[3, "text"] = ""
    rows.to_csv("new.csv", index=False, sep=";")
    graphtext("predict", "out", "new.csv", "-o", "wanted.csv", "--top-k", "2")
    client, runs = mlflow_runs(project)
    client.create_registered_model("tickets")
    client.create_model_version("tickets", f"runs:/{runs[0].info.run_id}/model")

    def predict(*more, **expected):
        given = ",".join(["predict.input=new.csv,predict.top_k=2", *more])
        return kedro("run", "--pipelines=predict", "--params", given, **expected)

    for number, model in enumerate(("null", "out", "models:/tickets/1")):
        output = predict(f"predict.model={model}", f"predict.output={number}.csv")
        assert stages(output) == ({"label_texts"}, set())
        assert Path(f"{number}.csv").read_bytes() == Path("wanted.csv").read_bytes()
    assert "'=1+1" in Path("0.csv").read_text("utf-8")
    assert mlflow_runs(project)[1][0].data.metrics["labelled.rows"] == 9
    assert stages(predict("predict.output=0.csv")) == (set(), {"label_texts"})
    assert "would replace the input" in predict("predict.output=new.csv", succeeds=False)
    assert "not set" in kedro("run", "--pipelines=predict", succeeds=False)

    Path("conf/local/catalog.yml").write_text(
        "new_texts: {type: pandas.CSVDataset, filepath: new.csv, load_args: {sep: ;}}\n"
        "labelled_texts: {type: pandas.ParquetDataset, filepath: labelled.parquet}"
    )
    predict()
    columns = ["predicted_label", "confidence"]
    got, wanted = pd.read_parquet("labelled.parquet"), pd.read_csv("wanted.csv")
    assert got[columns].equals(wanted[columns])


def test_other_parameters_never_come_with_a_runs_outputs(kedro, catalog):
    kedro("run", "--to-nodes=preprocess")
    with pytest.raises(DatasetError, match="add from_run=last"):
        catalog(seeds=2).load("tokens")
    assert "invoice" in catalog(seeds=2, from_run="last").load("tokens").words


def test_a_dataset_whose_library_is_missing_fails_only_when_it_is_loaded(kedro, catalog, mine):
    kedro("run", "--to-nodes=preprocess")
    Path("conf/local/catalog.yml").write_text("unsure: {type: absent.Dataset, filepath: a.json}")
    opened = catalog()
    assert "invoice" in opened.load("tokens").words
    with pytest.raises(DatasetError, match="absent"):
        opened.load("unsure")
