"""Few labels, no labels and `--model auto`, end to end with a real, small encoder."""

import json
import socket
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from support import CHINESE, MINILM, graphtext, stages, tickets
from transformers import AutoModel

from graphtext import GraphTextClassifier, GraphtextError, load
from graphtext.corpus.labels.classes import with_classes
from graphtext.corpus.reading import read_frame
from graphtext.corpus.splits.folds import split_into_folds
from graphtext.corpus.splits.split import SplitSettings
from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.platform.project import packaged_conf
from graphtext.platform.session import auto
from graphtext.reports.predictions import run_baseline
from graphtext.text.encoders.pretrained import PretrainedEncoder

CLASSES = {
    "billing": "an invoice, a payment or a refund",
    "delivery": "a parcel or its courier",
    "login": "a password or an account",
}


def partly(labelled, count=90):
    rows = tickets(count)
    return rows.assign(label=rows["label"].where(rows.index < labelled, ""))


def metrics_of(folder):
    return json.loads(Path(folder, "metrics.json").read_bytes())


def test_few_labels_are_cross_validated_and_all_are_learned_from(project, hub):
    partly(15).to_csv("few.csv", index=False)
    output = graphtext(
        "train", "few.csv", "-o", "out", "--model", "auto", "--encoder", MINILM
    ).output
    assert "auto chose --model blend" in output
    assert "95% interval" in output
    assert "probably" not in output
    assert "build_knn_document_graph" in stages(output)[0]
    metrics, model = metrics_of("out"), load("out")
    assert (metrics["split"], model.about["labelled"]) == ("cross-validation", 15)
    assert metrics["accuracy_interval"] == metrics["cross_validation"]["accuracy_interval"]
    wilson = binomtest(round(15 * metrics["accuracy"]), 15).proportion_ci(method="wilson")
    assert metrics["accuracy_interval"][0] < wilson.low - 0.02
    assert metrics["document_graph"]["documents"] == 90
    rows = pd.read_csv("out/predictions.csv")
    assert (rows["predicted_label"] == rows["label"])[:15].mean() == metrics["accuracy"]
    assert (rows["predicted_label"] == tickets(90)["label"])[15:].mean() > 0.9
    again = model.predict_table(rows["text"][15:])
    np.testing.assert_allclose(again["confidence"], rows["confidence"][15:], atol=2e-4)


def test_a_classes_file_alone_gives_a_first_model(project, hub):
    tickets(60)[["text"]].assign(channel=["web", "mail"] * 30).to_csv("pool.csv", index=False)
    pd.Series(CLASSES, name="description").to_csv("classes.csv", index_label="label")
    flags = ("--classes", "classes.csv", "--encoder", MINILM)
    output = graphtext("train", "pool.csv", "-o", "out", *flags).output
    assert "accuracy is unknown" in output
    assert metrics_of("out")["accuracy"] is None
    assert "not calibrated" in Path("out/README.md").read_text("utf-8")
    assert "What each class was given" in Path("out/report.html").read_text("utf-8")
    rows = pd.read_csv("out/predictions.csv")
    assert rows["label"].isna().all()
    assert (rows["predicted_label"] == tickets(60)["label"]).mean() > 0.9


def test_the_estimator_learns_a_described_class_that_no_row_has(hub):
    rows = partly(6, 60).replace({"label": {"login": ""}})
    model = GraphTextClassifier(model="auto", encoder=MINILM, classes=CLASSES)
    model.fit(rows["text"], rows["label"])
    assert list(model.classes_) == list(CLASSES)
    assert model.score(*tickets(30, seed=4).T.to_numpy()) > 0.9


def test_two_labels_are_enough_for_a_baseline_in_each_fold():
    rows = partly(2, 12)
    texts, labels, *_ = split_into_folds(read_frame(rows, "a"), SplitSettings(0, 0.2, 0.1, None))
    assert run_baseline(texts, labels, None)["predicted_label"].tolist() == ["delivery", "billing"]


def test_with_no_network_the_default_is_the_linear_model(project, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(project / "empty"))
    (rows := partly(30)).to_csv("few.csv", index=False)
    output = graphtext("train", "few.csv", "-o", "out", "--params", "vectors=null").output
    assert "auto chose --model linear" in output
    assert metrics_of("out")["model"] == "linear"
    fitted = GraphTextClassifier(params={"vectors": None}).fit(rows["text"], rows["label"])
    assert fitted.model_.kind == "linear"
    with pytest.raises(GraphtextError, match="needs an encoder"):
        choice_for(with_classes(read_frame(partly(0), "a"), CLASSES))


def test_a_downloaded_encoder_loads_without_waiting_for_a_hub_that_is_down(hub, monkeypatch):
    PretrainedEncoder(MINILM).load()
    from_pretrained = Mock(wraps=AutoModel.from_pretrained)
    monkeypatch.setattr(AutoModel, "from_pretrained", from_pretrained)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda name, file: f"{address}/{file}")
        assert PretrainedEncoder(MINILM).load().config.hidden_size == 384
    assert from_pretrained.call_args.kwargs["local_files_only"]


def make_available(monkeypatch, *names):
    """Let only these encoders load, and download none."""

    def load_or_fail(encoder, *_):
        if encoder.name not in names:
            raise GraphtextError(encoder.name)

    monkeypatch.setattr(PretrainedEncoder, "tokenizer", load_or_fail)
    monkeypatch.setattr(PretrainedEncoder, "load", load_or_fail)


def choice_for(corpus, given=""):
    corpus = read_frame(corpus, "a") if isinstance(corpus, pd.DataFrame) else corpus
    return auto.choose(corpus, ConfigLoader(packaged_conf(), "base", parse_params(given)))


def test_the_choice_follows_size_labels_language_and_what_can_be_had(monkeypatch):
    def unreachable(name):
        raise GraphtextError(name)

    make_available(monkeypatch, auto.LARGE, auto.SMALL, auto.MULTILINGUAL)
    monkeypatch.setattr(auto, "find_model", unreachable)
    assert choice_for(partly(15)).overrides == {"blend.encoder": auto.LARGE}
    assert choice_for(tickets()).overrides["split.cross_validate"]
    assert (
        "split.cross_validate" not in choice_for(tickets(), "split.cross_validate=false").overrides
    )

    long = tickets(1200).assign(text=lambda rows: (rows["text"] + " ") * 30)
    # At this speed, one CPU thread takes about the time limit to embed 256 tokens of each text.
    just_enough = len(long) * 256 / (auto.MAX_EMBEDDING_SECONDS * auto.INT8_GAIN)
    monkeypatch.setattr(auto, "LARGE_SPEED", just_enough / 2)
    assert choice_for(long, "device=cpu").overrides == {
        "blend.encoder": auto.SMALL,
        "vectors": None,
    }
    monkeypatch.setattr(auto, "LARGE_SPEED", just_enough / 6)
    assert choice_for(long, "device=cpu").model == "linear"
    monkeypatch.setattr(auto, "LARGE_SPEED", 1e-6)
    assert choice_for(long, f"encoder={auto.LARGE}").model == "blend"
    assert choice_for(with_classes(read_frame(partly(0), "a"), CLASSES)).model == "blend"
    monkeypatch.setattr(auto, "LARGE_SPEED", 1e6)

    chinese = choice_for(CHINESE).overrides
    assert (chinese["language"], chinese["blend.encoder"]) == ("zh", auto.MULTILINGUAL)
    assert "language" not in choice_for(CHINESE, "language=en").overrides
    make_available(monkeypatch, auto.SMALL)
    assert choice_for(partly(15)).overrides["blend.encoder"] == auto.SMALL


@pytest.mark.parametrize(
    ("given", "model"),
    [
        *((given, "tensorgcn") for given in ("recipe=paper", "model.hidden=8", "parser=stanza")),
        ("graphs=sequential+semantic", "tensorgcn"),
        *((given, "blend") for given in ("graphs=sequential", "training.epochs=9", "seeds=2")),
        ("model.hidden=8,encoder=mine", "blend"),
    ],
)
def test_auto_takes_tensorgcn_for_a_setting_that_only_it_reads(given, model, monkeypatch):
    make_available(monkeypatch, auto.LARGE, auto.SMALL, auto.MULTILINGUAL)
    choice = choice_for(tickets(), given)
    assert choice.model == model
    assert (given.partition("=")[0] in choice.reasons[0]) == (model == "tensorgcn")
