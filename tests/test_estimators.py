import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from support import ROOT, tickets

import graphtext

ROWS = tickets(90)
QUICK = graphtext.GraphTextClassifier(
    model="tensorgcn",
    graphs=["sequential"],
    params={"training.epochs": 40, "tuning.trials": 2, "vectors": None},
)


@pytest.mark.slow
def test_it_works_in_scikit_learns_tools():
    linear = clone(QUICK).set_params(model="linear")
    assert cross_val_score(linear, ROWS["text"], ROWS["label"], cv=2).min() > 0.9
    steps = [("pick", FunctionTransformer(lambda table: table[["text"]])), ("model", QUICK)]
    grid = {"model__recipe": ["tuned", "textgcn"], "model__seed": np.arange(1)}
    search = GridSearchCV(Pipeline(steps), grid, cv=2, scoring="neg_log_loss", error_score="raise")
    search.fit(ROWS, ROWS["label"])
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert (search.predict(ROWS) == ROWS["label"]).mean() > 0.9


def test_a_fit_passes_on_no_warning_of_kedros(recwarn):
    clone(QUICK).fit(ROWS["text"], ROWS["label"])
    assert [str(warning.message) for warning in recwarn if "kedro" in warning.filename] == []


def test_labels_keep_their_type_and_order_and_saving_changes_no_prediction():
    y = ROWS["label"].map({"billing": 10, "delivery": 2, "login": -1}).to_numpy()
    model = clone(QUICK).fit(ROWS["text"], y)
    assert model.classes_.tolist() == [-1, 2, 10]
    assert model.predict(["invoice refund", "parcel", "password"]).tolist() == [10, 2, -1]
    assert model.predict_proba(["invoice refund"]).argmax() == 2
    assert model.explain("invoice", 10).words["invoice"] > 0
    model.save("saved")
    assert graphtext.load("saved").predict(ROWS["text"]) == list(
        map(str, model.predict(ROWS["text"]))
    )


def test_unlabelled_texts_join_the_vocabulary_and_no_class():
    model = clone(QUICK).fit([*ROWS["text"], "a zebra"], [*ROWS["label"], None])
    assert model.classes_.tolist() == ["billing", "delivery", "login"]
    assert "zebra" in model.model_.words


def test_labels_that_a_file_would_merge_stay_apart_and_a_table_is_read_by_its_text_column():
    y = ROWS["label"].map({"billing": "A", "delivery": "a", "login": "a "})
    model = clone(QUICK).fit(ROWS.assign(id=range(90)), iter(y))
    assert model.classes_.tolist() == ["A", "a", "a "]
    new = {"label": ["parcel courier"] * 2, "text": ["invoice refund", "password"]}
    assert model.predict(new).tolist() == ["A", "a "]
    assert model.explain("parcel", "a").words["parcel"] > 0


def test_several_labels_come_back_in_the_form_that_they_were_given():
    texts = ROWS["text"] + " " + ROWS["text"][::-1].to_numpy()
    lists = [sorted({*pair}) for pair in zip(ROWS["label"], ROWS["label"][::-1], strict=True)]
    untuned = clone(QUICK).set_params(params=QUICK.params | {"tuning.trials": 0})
    model = clone(untuned).fit(texts, lists)
    assert model.score(texts, lists) > 0.8
    assert model.score(texts, lists[:9] + [None] * 81) == model.score(texts[:9], lists[:9])
    matrix = MultiLabelBinarizer(classes=["login", "never", "billing", "delivery"])
    found = untuned.fit(texts, matrix.fit_transform(lists)).predict(texts)
    assert (found == matrix.transform(lists)).all(axis=1).mean() > 0.8


LINEAR = clone(QUICK).set_params(model="linear", params=QUICK.params | {"tuning.trials": 0})


def test_the_score_leaves_out_unlabelled_texts():
    texts, labels = ROWS["text"], ROWS["label"].tolist()
    model = clone(LINEAR).fit(texts, labels)
    for blank in ("", None, np.nan):
        assert model.score(texts, labels[:45] + [blank] * 45) == 1
    assert model.score(texts[:3], [None, labels[1], labels[1]], [9, 3, 1]) == 0.75
    with pytest.raises(graphtext.GraphtextError, match="nothing to score"):
        model.score(texts[:1], [None])


def test_one_hot_labels_give_one_class_a_text():
    one_hot = pd.get_dummies(ROWS["label"]).astype(int)
    model = clone(LINEAR).fit(ROWS["text"], one_hot)
    assert model.predict(["zebra", "my", "invoice parcel"]).sum(axis=1).tolist() == [1, 1, 1]
    assert model.score(ROWS["text"], one_hot.where(ROWS["label"] != "login")) == 1


def test_two_labels_can_be_ranked_and_scored():
    matrix = pd.get_dummies(ROWS["label"]).to_numpy(int)[:, :2]
    model = clone(LINEAR).fit(ROWS["text"], matrix)
    for scoring in ("roc_auc", "average_precision"):
        assert get_scorer(scoring)(model, ROWS["text"], matrix) > 0.95
    assert model.score(ROWS["text"], [None, *matrix[1:]]) > 0.9


def test_misuse_is_explained():
    with pytest.raises(NotFittedError):
        QUICK.predict(["text"])
    for change, y, message in (
        ({}, ROWS["label"][1:], "one label for each text"),
        ({}, ["same"] * 90, "only one class"),
        ({"params": {"training.epoch": 3}}, ROWS["label"], "Did you mean"),
    ):
        with pytest.raises(graphtext.GraphtextError, match=message):
            clone(QUICK).set_params(**change).fit(ROWS["text"], y)


@pytest.mark.slow
def test_fitting_is_silent_and_leaves_no_file_and_no_logging_behind(tmp_path):
    program = (
        "import logging, sys, graphtext\n"
        "model = graphtext.GraphTextClassifier(model='linear')\n"
        "model.fit(['good', 'fine', 'bad', 'poor'], [True, True, False, False])\n"
        "slow = {'mlflow', 'torch_geometric', 'torch._dynamo'} & set(sys.modules)\n"
        "print(model.predict(['good', 'bad']), logging.root.handlers, sorted(slow))"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("[ True False] [] []\n", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_notebook_runs_to_an_explanation(tmp_path):
    notebook = nbformat.read(ROOT / "notebooks" / "from_table_to_explanation.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert "parcel" in notebook.cells[-1].outputs[-1]["data"]["text/plain"]
