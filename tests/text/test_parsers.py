"""The contract that every parser must meet, and Stanza's own behaviour."""

import shutil
import threading
from collections import Counter
from functools import partial
from hashlib import md5
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from corenlp_stand_in import SENTENCE, corenlp
from support import SHARED, STANZA_TINY, needs_shared

from graphtext.core.errors import GraphtextError
from graphtext.core.files import read_json, write_json
from graphtext.tensorgcn.graphs.settings import SyntacticSettings
from graphtext.tensorgcn.graphs.syntactic import syntactic_graph
from graphtext.text.parsers import stanza_parser
from graphtext.text.parsers.base import ParserSettings
from graphtext.text.parsers.corenlp_parser import CoreNlpParser
from graphtext.text.parsers.parsing import parse_corpus
from graphtext.text.parsers.spacy_parser import SpacyParser
from graphtext.text.parsers.stanza_models import import_stanza
from graphtext.text.parsers.stanza_parser import StanzaParser
from graphtext.text.vocabulary import TokenSettings, tokenize

TEXTS = ["", SENTENCE, " \n", "😀 We 🎉 like\n crème brûlée 😀 very much", "Go", SENTENCE]


def tiny(folder=STANZA_TINY, **settings):
    return StanzaParser(ParserSettings(None, folder=folder and str(folder), **settings))


@pytest.fixture(
    params=[
        "spacy",
        pytest.param("stanza", marks=needs_shared),
        pytest.param("corenlp", marks=needs_shared),
        "real corenlp",
    ]
)
def parser(request):
    if request.param == "corenlp":
        with corenlp() as server:
            yield CoreNlpParser(ParserSettings(None, server=server.address))
    else:
        if request.param == "real corenlp":
            request.getfixturevalue("real_corenlp")
        yield {
            "spacy": lambda: SpacyParser(ParserSettings("en_core_web_sm")),
            "stanza": tiny,
            "real corenlp": lambda: CoreNlpParser(ParserSettings(None)),
        }[request.param]()


@pytest.mark.slow
def test_the_contract(parser):
    table = parse_corpus(TEXTS, parser)
    assert table.dtypes.astype(str).to_dict() == {
        **{"row": "int32", "head": "str", "dependent": "str", "relation": "str"}
    }
    assert table.attrs == {"documents": 6, "failed": 0}
    assert table["row"].is_monotonic_increasing
    lines = {
        row: part.drop(columns="row").to_numpy().tolist() for row, part in table.groupby("row")
    }
    assert list(lines) == [1, 3, 5]
    assert lines[1] == lines[5]

    # A tree over the sentence's tokens, spelt as in the text: all but the root hang once.
    hanging = Counter(dependent for _, dependent, _ in lines[1])
    assert (Counter([*SENTENCE[:-1].split(), "."]) - hanging).total() == 1 == 12 - hanging.total()
    assert {word for line in lines[3] for word in line[:2]} == set(TEXTS[3].split())
    assert "root" not in set(table["relation"].str.lower())

    tokens = tokenize(TEXTS, np.arange(6), TokenSettings("unicode", False, 1))
    graph = syntactic_graph(tokens, table, SyntacticSettings("ratio"))
    assert graph[tokens.words.index("simple"), tokens.words.index("sentence")] == 1
    assert parser.identity() == parser.identity()


@needs_shared
def test_stanza_gives_what_its_own_pipeline_does():
    own = import_stanza().Pipeline("en", str(STANZA_TINY), download_method=None)
    texts = [f"{SENTENCE} Then he went home.", "My parcel is late again."]
    expected = [
        [(h.text, d.text, r) for s in own(text).sentences for h, r, d in s.dependencies if h.id]
        for text in texts
    ]
    assert list(tiny().parse(texts)) == expected


@needs_shared
def test_stanza_cuts_long_sentences(monkeypatch):
    monkeypatch.setattr(stanza_parser, "MAX_SENTENCE_WORDS", 5)
    [found] = tiny().parse([SENTENCE])
    place = {word: at for at, word in enumerate([*SENTENCE[:-1].split(), "."])}
    assert len(found) == 12 - 3
    assert all(place[head] // 5 == place[dependent] // 5 for head, dependent, _ in found)


def test_stanzas_multi_word_tokens_are_spelt_as_in_the_text():
    def words(first, *forms):
        return [{"id": place, "text": form} for place, form in enumerate(forms, first)]

    sentence = [
        {"id": (1, 2), "text": "zum", "start_char": 0, "end_char": 3},
        *words(1, "zu", "dem"),
        {"id": (3, 4), "text": "can't", "start_char": 4, "end_char": 9},
        *words(3, "ca", "n't"),
    ]
    [found] = stanza_parser.sentences_of(import_stanza().Document([sentence], "zum can't"))
    assert [word.form for word in found] == ["zu", "dem", "ca", "n't"]
    assert [word.spelling for word in found] == ["zum", "zum", "ca", "n't"]


@needs_shared
def test_stanza_downloads_its_models_once(tmp_path, monkeypatch):
    site = tmp_path / "site"
    shutil.copytree(STANZA_TINY / "en", site / "en", copy_function=shutil.copyfile)
    stanza, index = import_stanza(), read_json(STANZA_TINY / "resources.json")
    for model in site.glob("en/*/tiny.pt"):
        index["en"][model.parent.name]["tiny"]["md5"] = md5(model.read_bytes()).hexdigest()
    # As in Stanza's index: Vietnamese has no lemmatiser, and some languages have no parser.
    shutil.copytree(site / "en", site / "vi", ignore=shutil.ignore_patterns("lemma"))
    identity = {"default": index["en"]["packages"]["default"] | {"lemma": "identity"}}
    index["vi"] = {k: v for k, v in index["en"].items() if k != "lemma"} | {"packages": identity}
    index["my"] = {"packages": {"default": {"tokenize": "tiny"}}, "tokenize": {"tiny": {}}}
    index |= {"english": {"alias": "en"}, "sw": {"lang_name": "Swahili"}}
    write_json(site / f"resources_{stanza.__resources_version__}.json", index)

    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        address, source = f"http://127.0.0.1:{server.server_port}", stanza.resources.common
        monkeypatch.setattr(source, "DEFAULT_MODEL_DIR", str(tmp_path / "cache"))
        monkeypatch.setattr(source, "DEFAULT_MODEL_URL", address + "/{lang}/{filename}")
        monkeypatch.setattr(source, "DEFAULT_RESOURCES_URL", f"{address}/missing")
        with pytest.raises(GraphtextError, match=r"download .* failed.*stanza\.download\('en'"):
            tiny(None)
        monkeypatch.setattr(source, "DEFAULT_RESOURCES_URL", address)
        first, without_lemmas = tiny(None), tiny(None, language="vi")
        server.shutdown()
    assert tiny(None, language="english").identity() == first.identity()
    assert list(first.parse([SENTENCE])) == list(tiny().parse([SENTENCE]))
    with pytest.raises(GraphtextError, match="no models for the language 'xx'"):
        tiny(None, language="xx")
    for language in ("my", "sw"):
        with pytest.raises(GraphtextError, match=r"^Stanza has no dependency parser for"):
            tiny(None, language=language)
    assert [len(found) for found in without_lemmas.parse([SENTENCE])] == [11]


@needs_shared
def test_stanzas_missing_models_name_the_command(tmp_path):
    with pytest.raises(GraphtextError, match=r"resources\.json.*stanza\.download\('en'"):
        tiny(SHARED)
    with pytest.raises(GraphtextError, match=r"no dependency parser.*stanza\.download\('de'"):
        tiny(language="de")
    shutil.copytree(STANZA_TINY, tmp_path / "damaged", copy_function=shutil.copyfile)
    (tmp_path / "damaged/en/pos/tiny.pt").write_text("not a model")
    with pytest.raises(GraphtextError, match=r"cannot load.*stanza\.download"):
        parse_corpus([SENTENCE], tiny(tmp_path / "damaged"))


def test_the_german_model_finds_dependencies_and_keeps_umlauts():
    texts = ["Der müde Bäcker schließt die große Tür.", "Wir gehen zum Fußballspiel."]
    table = parse_corpus(texts, SpacyParser(ParserSettings("de_core_news_sm", language="de")))
    assert {
        ("schließt", "Bäcker", "sb"),
        ("schließt", "Tür", "oa"),
        ("Bäcker", "müde", "nk"),
        ("Tür", "große", "nk"),
        ("zum", "Fußballspiel", "nk"),
    } <= set(table.drop(columns="row").itertuples(index=False, name=None))
    tokens = tokenize(texts, np.arange(2), TokenSettings("unicode", False, 1))
    graph = syntactic_graph(tokens, table, SyntacticSettings("ratio"))
    assert graph[tokens.words.index("schließt"), tokens.words.index("bäcker")] == 1
