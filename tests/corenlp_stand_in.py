"""A loopback server that speaks CoreNLP's protocol. Tests make it misbehave."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

REPLY = Path(__file__).parents[2] / "shared" / "parsers" / "corenlp-reply.pb"
SENTENCE = "Chris wrote a simple sentence that he parsed with Stanford CoreNLP."


def as_json(text, tokens, edges):
    """Lay out one sentence as CoreNLP's JSONOutputter does."""
    token_keys = ("originalText", "characterOffsetBegin", "characterOffsetEnd")
    sentence = {
        "tokens": [dict(zip(token_keys, t, strict=True), word="rewritten") for t in tokens],
        "basicDependencies": [{"dep": d, "governor": g, "dependent": n} for g, n, d in edges],
    }
    reply = json.dumps({"text": text, "sentences": [sentence]}, ensure_ascii=False)
    return reply.replace("\\u0007", "\a").encode()


@cache
def recorded():
    from stanza.protobuf import Document, parseFromDelimitedString

    parseFromDelimitedString(document := Document(), REPLY.read_bytes())
    (sentence,) = document.sentence
    tree = sentence.basicDependencies
    edges = [(0, tree.root[0], "ROOT"), *((e.source, e.target, e.dep) for e in tree.edge)]
    tokens = [(token.originalText, token.beginChar, token.endChar) for token in sentence.token]
    return as_json(document.text, tokens, edges)


def reply_to(text):
    """Replay the real parse of its sentence. Otherwise hang each word from the one before it."""
    if text == SENTENCE:
        return recorded()
    tokens = [
        (word[0], *(len(text[:at].encode("utf-16-le")) // 2 for at in word.span()))
        for word in re.finditer(r"\w+|\S", text)
    ]
    return as_json(text, tokens, [(n, n + 1, "dep" if n else "ROOT") for n in range(len(tokens))])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, b"pong")

    def do_POST(self):
        server = self.server
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        server.properties = json.loads(parse_qs(urlparse(self.path).query)["properties"][0])
        server.asked.append(text)
        fault, reply = server.fault(text), server.reply_to(text)
        if fault == "stall":
            server.closing.wait(30)
        elif len(text) > server.longest:
            self.answer(400, b"Request is too long to be handled by server")
        elif fault == "fail" or server.properties["outputFormat"] != "json":
            self.answer(500, b"java.lang.NullPointerException")
        elif fault == "drop":
            self.answer(200, reply[:-9], promised=len(reply))
        elif fault == "cut":
            self.answer(200, reply[:-9])
        else:
            self.answer(200, server.reply_to("Another text") if fault == "confuse" else reply)

    def answer(self, status, body, promised=None):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(promised or len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    longest, fault, reply_to = 100_000, staticmethod(lambda _: None), staticmethod(reply_to)

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.asked, self.closing = [], threading.Event()
        self.address = f"http://127.0.0.1:{self.server_port}"


@contextmanager
def corenlp():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
