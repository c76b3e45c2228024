"""CoreNLP behind the `Parser` interface, through Stanza's client."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO
from typing import Any, ClassVar, Self

from graphtext.core.errors import GraphtextError
from graphtext.core.executors import map_in_threads
from graphtext.text.parsers.base import Dependency, Parse, ParserSettings
from graphtext.text.parsers.corenlp_server import find_jars, local_server
from graphtext.text.parsers.parsing import split_text
from graphtext.text.parsers.stanza_models import import_stanza

LANGUAGES = {
    **{"en": "english", "zh": "chinese", "de": "german", "fr": "french"},
    **{"es": "spanish", "it": "italian", "hu": "hungarian"},
}
WITH_MULTI_WORD_TOKENS = ("german", "french", "spanish", "italian")
TOO_LONG = "Request is too long"  # how a server refuses more than its -maxCharLength
FIRST_PAUSE = 0.25  # seconds; it doubles with each retry
SERVE = "java -mx4g -cp '*' edu.stanford.nlp.pipeline.StanfordCoreNLPServer -port 9000"


class BadReplyError(Exception):
    """The client takes a broken reply for an empty or shorter parse."""


@dataclass(frozen=True)
class CoreNlpParser:
    """Each text is a request of its own, so a failure or a time-out costs only that text."""

    settings: ParserSettings
    parallel: ClassVar[bool] = True

    def identity(self) -> object:
        """A running server does not tell its version, so its address stands for it."""
        source = self.settings.server or [[jar.name, jar.stat().st_size] for jar in find_jars()]
        return [self._language, source]

    @contextmanager
    def running(self) -> Iterator[Self]:
        given = self.settings.server
        start = nullcontext(given) if given else local_server(self._language, self._milliseconds)
        with start as address:
            ready = replace(self, settings=replace(self.settings, server=address))
            ready._require_server()
            yield ready

    def parse(self, texts: Sequence[str]) -> Iterator[Parse]:
        if self.settings.server:
            yield from map_in_threads(self._parse, texts)
        else:
            with self.running() as ready:
                yield from list(ready.parse(texts))

    def _parse(self, text: str) -> Parse:
        reply = self._ask(text)
        if not isinstance(reply, Exception):
            if reply.text.strip() != text.strip():
                return BadReplyError("the reply is about another text")
            return _dependencies(reply)
        if TOO_LONG in str(reply) and len(text) > 2:
            parts = [self._parse(part) for part in split_text(text, 2 * len(text) // 3)]
            failure = next((part for part in parts if isinstance(part, Exception)), None)
            return failure or [found for part in parts if isinstance(part, list) for found in part]
        self._require_server()
        return reply

    def _ask(self, text: str) -> Any:
        """Return the server's document, or the error of the last try."""
        client = self._client
        from stanza.server import AnnotationException

        for attempt in range(self.settings.retries + 1):
            time.sleep(attempt and FIRST_PAUSE * 2 ** (attempt - 1))
            try:
                return client.annotate(
                    text,
                    properties={"pipelineLanguage": self._language},
                    hooks={"response": _require_whole},
                )
            except (AnnotationException, BadReplyError) as error:
                failure = error
                if TOO_LONG in str(error):
                    break
        return failure

    def _require_server(self) -> None:
        """Tell a text that cannot be parsed from a server that parses nothing."""
        if isinstance(failure := self._ask("A test."), Exception):
            models = ""
            if self._language != "english":
                models = (
                    ' Its models are added by: python -c "import stanza; stanza.download_corenlp'
                    f"_models('{self._language}', 'main', 'YOUR_CORENLP_FOLDER')\""
                )
            raise GraphtextError(
                f"The CoreNLP server at {self.settings.server} cannot parse {self._language} "
                f"({str(failure)[:200]}). Finished shards are kept. Check parsing.server and "
                f"parsing.timeout, or start a server in CoreNLP's folder with `{SERVE}`.{models}"
            )

    @cached_property
    def _client(self) -> Any:
        import_stanza()
        from stanza.server import CoreNLPClient, StartServer

        address = str(self.settings.server).rstrip("/")
        expand = ["mwt"] if self._language in WITH_MULTI_WORD_TOKENS else []
        return CoreNLPClient(
            start_server=StartServer.DONT_START,
            endpoint=address if "://" in address else f"http://{address}",
            annotators=["tokenize", "ssplit", *expand, "pos", "depparse"],
            timeout=self._milliseconds,
        )

    @property
    def _milliseconds(self) -> int:
        """What the client calls its time-out. It waits twice as long."""
        return max(1, round(self.settings.timeout * 500))

    @property
    def _language(self) -> str:
        code = self.settings.language or "en"
        if code not in (*LANGUAGES, *LANGUAGES.values()):
            raise GraphtextError(
                f"CoreNLP has no dependency parser for the language '{code}', only for "
                f"{', '.join(LANGUAGES)}. Use parser=stanza, or graphs=sequential+semantic."
            )
        return LANGUAGES.get(code, code)


def _require_whole(response: Any, **_: Any) -> None:
    """A reply is one document, after its length."""
    from google.protobuf.message import DecodeError
    from google.protobuf.proto import parse_length_prefixed
    from stanza.protobuf import Document

    if response.ok:
        try:
            whole = parse_length_prefixed(Document, BytesIO(response.content)) is not None
        except (ValueError, DecodeError):
            whole = False
        if not whole:
            raise BadReplyError("the reply is cut short, or is not CoreNLP's")


def _dependencies(document: Any) -> list[Dependency]:
    """Take each token from the text, since CoreNLP rewrites some and expands others.

    Its offsets count UTF-16 units, of which an emoji has two.
    """
    units = document.text.encode("utf-16-le")
    found = []
    for sentence in document.sentence:
        tokens = [
            units[2 * token.beginChar : 2 * token.endChar].decode("utf-16-le", "ignore")
            for token in sentence.token
        ]
        found += [
            Dependency(tokens[edge.source - 1], tokens[edge.target - 1], edge.dep)
            for edge in sentence.basicDependencies.edge
        ]
    return found
