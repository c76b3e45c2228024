"""Other languages, parsers and vectors, through the commands."""

import json
from pathlib import Path

import pytest
from corenlp_stand_in import corenlp
from support import (
    CHINESE,
    GERMAN,
    QUICK,
    SMALL_LSTM,
    STANZA_TINY,
    conllu,
    graphtext,
    mlflow_runs,
    needs_shared,
    stages,
    tickets,
)

from graphtext import GraphTextClassifier, GraphtextError, load
from graphtext.core.nested import nest
from graphtext.corpus.language import other_language
from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.project import packaged_conf

BRIEF = f"{SMALL_LSTM},training.epochs=40,tuning.trials=1,refit_on_all=false"
PARSED = f"{BRIEF},graphs=syntactic"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def train(corpus, parameters, *flags):
    output = graphtext(
        "train", "--model=tensorgcn", corpus, "--out", "out", "--params", parameters, *flags
    ).output
    return output, json.loads(Path("out/metrics.json").read_bytes())


def parameters(conf=None, **given):
    return ConfigLoader(conf or packaged_conf(), None, nest(given)).parameters


def test_the_language_changes_only_english_defaults(project):
    german = parameters(language="de-AT")
    assert (german.language, german.parsing.model) == ("de", "de_core_news_sm")
    assert (german.vectors, german.encoder) == ("de_core_news_md", MULTILINGUAL)
    assert parameters(language="ZH").tokens.cleaning == "pairs"
    assert {parameters(language=code).tokens.cleaning for code in ("tr", "az")} == {"turkic"}
    assert parameters(language="de", vectors="en_core_web_md").vectors == "en_core_web_md"
    assert parameters(language=False).language == "no"
    assert parameters(language="sw").built_graphs == ("sequential", "semantic")
    assert "syntactic" in parameters(language="sw", parser="stanza").built_graphs

    base = project / "conf/base/parameters.yml"
    base.write_text(
        base.read_text("utf-8").replace("vectors: en_core_web_lg", "vectors: mine.vec"), "utf-8"
    )
    assert parameters(project / "conf", language="de").vectors == "mine.vec"
    with pytest.raises(GraphtextError, match="de for German"):
        parameters(language="German")
    with pytest.raises(GraphtextError, match="Add parser=corenlp"):
        parameters(**{"parsing.server": "127.0.0.1:9000"})


def test_only_a_plain_difference_of_language_counts():
    english, german = tickets()["text"].tolist(), GERMAN["text"].tolist()
    assert other_language(english, "en") is None
    assert other_language(german, "en") == "de"
    assert other_language(english[:75] + german, "en") is None
    assert other_language(["", "12 345", "!!!"], "zh") is None


def test_plain_english_needs_no_model_but_a_little_english_hides_nothing(monkeypatch):
    english, german = ["This is the card that I have lost"], GERMAN["text"].tolist()
    assert other_language(english * (len(german) // 20) + german, "en") == "de"
    assert other_language(english, "de") == "en"
    monkeypatch.setattr("py3langid.classify", None)
    assert other_language(english, "en") is None


def test_chinese_from_the_warning_to_an_explanation(project):
    CHINESE.to_csv("zh.csv", index=False)
    assert "--language zh" in graphtext("inspect", "zh.csv").stdout
    for _ in ("computed", "reused"):
        output, metrics = train("zh.csv", f"{QUICK},refit_on_all=false")
        assert "Warning: The text looks like the language 'zh'" in output
    assert "--language zh" in Path("out/report.html").read_text("utf-8")

    output, metrics = train("zh.csv", BRIEF, "--language", "zh")
    assert "Warning" not in output
    assert metrics["accuracy"] > 0.9
    assert min(metrics["graph"]["edges"].values()) > 100
    assert metrics["vectors"]["token_coverage"] > 0.5
    assert load("out").language == metrics["language"] == "zh"
    assert graphtext("predict", "out", "zh.csv").stdout.count("物流,") > 40
    why = json.loads(graphtext("explain", "out", "包裹在哪里", "--json").stdout)
    assert (why["label"], set(list(why["words"])[:3])) == ("物流", {"包", "裹", "包裹"})


@pytest.mark.slow
def test_german_through_the_estimator(warnings_shown):
    settings = {"lstm.hidden": 16, "training.epochs": 40, "training.graph_weights": [1]}
    fitted = GraphTextClassifier(model="tensorgcn", language="de", params=settings)
    fitted.fit(GERMAN["text"], GERMAN["label"]).save("model")
    model = load("model")
    assert (model.language, len(model.about["graphs"]), warnings_shown) == ("de", 3, [])
    why = model.explain("Wo bleibt mein Päckchen?")
    assert (why.label, next(iter(why.words))) == ("Lieferung", "päckchen")
    assert "größe" in model.words


def test_a_language_with_no_parser_trains_on_the_other_graphs(project):
    Path("own.vec").write_text("2 4\nparcel 1 0 0 1\ninvoice 0 1 1 0\n")
    output, metrics = train("tickets.csv", f"{BRIEF},vectors=own.vec", "--language", "sw")
    assert list(metrics["graph"]["edges"]) == ["sequential", "semantic"]
    assert "Warning: There is no spaCy parser for the language 'sw'" in output
    assert "no syntactic graph" in Path("out/report.html").read_text("utf-8")
    assert "are 4 wide" in output
    assert "of the running words have a vector in own.vec" in output
    assert metrics["vectors"]["word_coverage"] == 2 / metrics["graph"]["words"]


@needs_shared
def test_the_parsers_runs_compare_in_mlflow_and_share_the_other_stages(project):
    with corenlp() as server:
        server.fault = lambda text: text == tickets()["text"][0] and "fail"
        chosen = f"{PARSED},parser=corenlp,parsing.server={server.address}"
        output, metrics = train("tickets.csv", chosen)
        assert "Warning: 1 of 150 documents failed to parse" in output
        assert metrics["parsing"]["failed"] == 1

        server.asked.clear()
        server.fault = lambda _: None
        tickets(152).to_csv("tickets.csv", index=False)
        train("tickets.csv", chosen)
        assert set(server.asked) == {"A test.", *tickets(152)["text"][[0, 150, 151]]}

    output, _ = train("tickets.csv", f"{PARSED},parser=stanza,parsing.folder={STANZA_TINY}")
    computed, reused = stages(output)
    assert "parse" in computed
    assert "preprocess" in reused
    runs = [run.data for run in mlflow_runs(project)[1][:2]]
    assert [run.params["parser"] for run in runs] == ["stanza", "corenlp"]
    assert runs[0].metrics.keys() == runs[1].metrics.keys() > {"parsing.failed", "accuracy"}

    assert "cache" in graphtext("storage", "--prune").stdout
    assert len(list(project.glob("data/cache/parse/*"))) == 1
    graphtext("storage", "--prune", "--keep", 0)
    assert not list(project.glob("data/cache/parse/*"))


def test_a_corpus_in_conllu_brings_its_parses(project):
    documents = (f"# label = {label}\n{conllu(text)}" for text, label in tickets().to_numpy())
    Path("own.conllu").write_text("".join(documents))
    _, metrics = train("own.conllu", PARSED)
    words = sum(len(text.split()) for text in tickets()["text"])
    assert metrics["parsing"] == {
        **{"parser": "conllu", "documents": 150, "failed": 0, "dependencies": words - 150}
    }
    assert len(graphtext("predict", "out", "own.conllu").stdout.splitlines()) == 151
    assert parameters(corpus="own.conllu", parser="spacy").parser == "spacy"
