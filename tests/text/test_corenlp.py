"""The parser against the real CoreNLP, and against a stand-in server that misbehaves."""

import os
import socket
import tempfile
import threading
from pathlib import Path

import corenlp_stand_in
import psutil
import pytest
import requests
from corenlp_stand_in import SENTENCE, corenlp
from joblib import cpu_count
from support import needs_shared

from graphtext.core.errors import GraphtextError
from graphtext.text.parsers import corenlp_parser
from graphtext.text.parsers.base import ParserSettings
from graphtext.text.parsers.corenlp_parser import CoreNlpParser
from graphtext.text.parsers.parsing import parse_corpus

TEXTS = ["first good text", "a bad text", "last good text"]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(corenlp_parser, "FIRST_PAUSE", 0)
    with corenlp() as running:
        yield running


def client(server, **settings):
    return CoreNlpParser(ParserSettings(None, server=server.address, **settings))


@pytest.fixture
def java(tmp_path, monkeypatch):
    home = tmp_path / "Chris's CoreNLP"
    home.mkdir()
    (home / "stanford-corenlp.jar").touch()
    program = home / "java"
    program.write_text("#!/bin/sh\necho Could not find or load main class >&2; exit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("CORENLP_HOME", str(home))
    monkeypatch.setenv("PATH", str(home))
    return program


@needs_shared
def test_the_real_reply_gives_its_eleven_dependencies(server):
    [found] = client(server).parse([SENTENCE])
    assert len(found) == 11
    assert {("wrote", "Chris", "nsubj"), ("CoreNLP", "Stanford", "compound")} <= set(found)


def test_offsets_count_an_emoji_twice(server):
    [found] = client(server, language="de").parse(["😀 😀 Grüße 𝒳 dir"])
    assert [dependent for _, dependent, _ in found] == ["😀", "Grüße", "𝒳", "dir"]
    assert server.properties["pipelineLanguage"] == "german"
    assert server.properties["annotators"] == "tokenize,ssplit,mwt,pos,depparse"


def test_the_server_is_told_the_time_out_and_may_send_control_codes(server):
    assert list(client(server, timeout=90).parse(["ring \a ring"])) == [
        [("ring", "\a", "dep"), ("\a", "ring", "dep")]
    ]
    assert server.properties["timeout"] == "90000"


def test_italian_is_spelt_as_in_the_text_and_hungarian_is_refused(server):
    tokens = [("della", 0, 3), ("della", 3, 6), ("casa", 6, 10)]  # di, la: each one too long
    edges = [(0, 3, "ROOT"), (3, 1, "case"), (3, 2, "det")]
    server.reply_to = lambda text: corenlp_stand_in.as_json(text, tokens, edges)
    [found] = client(server, language="it").parse(["della casa"])
    assert found == [("casa", "della", "case"), ("casa", "della", "det")]
    assert "mwt" not in server.properties["annotators"]
    with pytest.raises(GraphtextError, match=r"language 'hu'.*parser=stanza"):
        client(server, language="hu").identity()


@pytest.mark.parametrize("fault", ["stall", "fail", "drop", "cut"])
def test_a_fault_is_retried_and_then_costs_one_document(server, fault):
    parser = client(server, timeout=0.5 if fault == "stall" else 60)
    server.fault = lambda text: server.asked.count(text) == 1 and "bad" in text and fault
    assert len(parse_corpus(TEXTS, parser)) == 6

    server.asked.clear()
    server.fault = lambda text: "bad" in text and fault
    table = parse_corpus(TEXTS, parser)
    assert (set(table["row"]), table.attrs["failed"]) == ({0, 2}, 1)
    assert server.asked.count("a bad text") == 3


def test_a_reply_about_another_text_is_refused(server):
    server.fault = lambda _: "confuse"
    with pytest.raises(GraphtextError, match=r"3 of 3 documents.*about another text"):
        parse_corpus(TEXTS, client(server))


@pytest.mark.skipif(cpu_count() < 2, reason="needs two cores")
def test_requests_go_in_parallel(server):
    both = threading.Barrier(2, timeout=30)
    server.fault = lambda text: "good" in text and both.wait()
    assert len(parse_corpus(TEXTS[::2], client(server))) == 4
    assert [server.asked.count(text) for text in TEXTS[::2]] == [1, 1]  # neither was retried


def test_requests_keep_under_the_servers_limit(server):
    text = " ".join(f"word{number}" for number in range(15_000))
    table = parse_corpus([text], client(server))
    assert len(text) > server.longest > max(map(len, server.asked))
    server.longest = 1000
    again = parse_corpus([text[:4000]], client(server))
    for found, whole in ((table, text), (again, text[:4000])):
        assert {*found["head"], *found["dependent"]} == set(whole.split())


def test_a_server_that_goes_away_stops_the_run_with_the_command(server):
    server.fault = lambda _: len(server.asked) > 1 and "fail"
    with pytest.raises(GraphtextError, match=r"NullPointer.*mvn -q -f"):
        parse_corpus([f"text {number}" for number in range(500)], client(server))
    assert len(server.asked) < 100
    server.shutdown()
    server.server_close()
    with pytest.raises(GraphtextError, match=r"cannot parse german.*-Dmodels=german"):
        parse_corpus(TEXTS, client(server, language="de"))


@pytest.fixture
def dead_proxy(monkeypatch):
    """Any request that goes through the environment's proxy fails."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        yield


def test_a_server_of_the_users_is_not_reached_through_a_proxy(server, dead_proxy):
    assert len(parse_corpus(TEXTS, client(server))) == 6


def test_the_real_server_parses_for_this_run_alone_and_leaves_nothing(real_corenlp, dead_proxy):
    shared_keys = set(Path(tempfile.gettempdir()).glob("corenlp.shutdown*"))
    with CoreNlpParser(ParserSettings(None)).running() as ready:
        [found] = ready.parse([SENTENCE])
        assert len(found) == 11
        assert {("wrote", "Chris", "nsubj"), ("sentence", "simple", "amod")} <= set(found)

        credentials, _, place = ready.settings.server.rpartition("@")
        with requests.Session() as stranger:
            stranger.trust_env = False
            for path in ("", "shutdown", "tregex"):
                assert stranger.post(f"http://{place}/{path}", "Hello.").status_code == 401
        (java,) = (p for p in psutil.Process().children(recursive=True) if p.name() == "java")
        command = " ".join(java.cmdline())
        assert credentials.rpartition(":")[2] not in command
        private = Path(command.partition("-Djava.io.tmpdir=")[2].partition(" -cp")[0])
        assert (private / "corenlp.shutdown").is_file()
        assert set(Path(tempfile.gettempdir()).glob("corenlp.shutdown*")) == shared_keys
    assert not java.is_running()
    assert not private.exists()


def test_what_is_missing_is_named_with_its_command(java, monkeypatch):
    parser = CoreNlpParser(ParserSettings(None))
    with pytest.raises(GraphtextError, match=r"did not start \(Could not find or load"):
        parse_corpus(TEXTS, parser)
    java.unlink()
    with pytest.raises(GraphtextError, match="apt-get install default-jre"):
        parse_corpus(TEXTS, parser)
    monkeypatch.setenv("CORENLP_HOME", os.curdir)
    with pytest.raises(GraphtextError, match=r"holds no \.jar.*mvn -q -f .*corenlp\.xml"):
        parser.identity()
    with pytest.raises(GraphtextError, match="no dependency parser for the language 'sw'"):
        CoreNlpParser(ParserSettings(None, server="127.0.0.1:1", language="sw")).identity()
