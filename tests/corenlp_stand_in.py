"""A loopback server that speaks CoreNLP's protocol. Run as a program, it stands in for `java`."""

import ast
import os
import re
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

REPLY = Path(__file__).parents[2] / "shared" / "parsers" / "corenlp-reply.pb"
SENTENCE = "Chris wrote a simple sentence that he parsed with Stanford CoreNLP."


def reply_to(text):
    """Replay the real reply to its sentence. Otherwise hang each word from the one before it."""
    if text == SENTENCE:
        return REPLY.read_bytes()
    from stanza.protobuf import Document, writeToDelimitedString

    document, words = Document(text=text), list(re.finditer(r"\w+|\S", text))
    sentence = document.sentence.add(tokenOffsetBegin=0, tokenOffsetEnd=len(words))
    for place, word in enumerate(words):
        begin, end = (len(text[:at].encode("utf-16-le")) // 2 for at in word.span())
        sentence.token.add(word="rewritten", beginChar=begin, endChar=end)
        if place:
            sentence.basicDependencies.edge.add(source=place, target=place + 1, dep="dep")
    return writeToDelimitedString(document).getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, b"pong")

    def do_POST(self):
        server = self.server
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        server.properties = ast.literal_eval(parse_qs(urlparse(self.path).query)["properties"][0])
        server.asked.append(text)
        fault, reply = server.fault(text), server.reply_to(text)
        if fault == "stall":
            server.closing.wait(30)
        elif len(text) > server.longest:
            self.answer(400, b"Request is too long to be handled by server")
        elif fault == "fail":
            self.answer(500, b"java.lang.NullPointerException")
        elif fault == "drop":
            self.answer(200, reply[:-9], promised=len(reply))
        elif fault == "cut":  # after the text, where what is left is still a valid document
            self.answer(200, reply[: reply.index(text.encode()) + len(text.encode())])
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


if __name__ == "__main__":
    Path("java.txt").write_text("\n".join([str(os.getpid()), *sys.argv[1:]]))
    replaying = Server(int(sys.argv[sys.argv.index("-port") + 1]))
    replaying.reply_to = lambda _: REPLY.read_bytes()
    replaying.serve_forever()
