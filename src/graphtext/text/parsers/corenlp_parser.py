"""A `Parser` that sends texts to a CoreNLP server."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import requests

from ...core.errors import GraphtextError
from ...core.executors import map_in_threads
from ...core.remote import redacted
from .base import Dependency, Parse, ParserSettings
from .corenlp_server import FETCH, direct_session, find_jars, local_server
from .parsing import split_text

# CoreNLP has no dependency model for Hungarian, and would use its English one.
LANGUAGES = {
    "en": "english",
    "zh": "chinese",
    "de": "german",
    "fr": "french",
    "es": "spanish",
    "it": "italian",
}
WITH_MULTI_WORD_TOKENS = ("german", "french", "spanish")  # in Italian the tokeniser does it
TOO_LONG = "Request is too long"  # the server's reply to a text over its -maxCharLength
RETRIES = 2
FIRST_PAUSE = 0.25  # seconds; it doubles with each retry


class BadReplyError(Exception):
    """The server answered, but not with the text's parse."""


@dataclass(frozen=True)
class CoreNlpParser:
    """Sends each text as its own request, so that a failure or a time-out loses only that text."""

    settings: ParserSettings
    parallel: ClassVar[bool] = True

    def identity(self) -> object:
        """A running server does not report its version, so its address identifies it."""
        source = self.settings.server or [[jar.name, jar.stat().st_size] for jar in find_jars()]
        return [self._language, source]

    @contextmanager
    def running(self) -> Iterator[Self]:
        server = self.settings.server
        start = nullcontext(server) if server else local_server(self._milliseconds)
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
        reply = self._request_with_retries(text)
        if not isinstance(reply, Exception):
            if reply["text"].strip() != text.strip():
                return BadReplyError("the reply is about another text")
            return _dependencies(reply, by_offsets=self._language != "italian")
        if TOO_LONG in str(reply) and len(text) > 2:
            parts = [self._parse(part) for part in split_text(text, 2 * len(text) // 3)]
            dependencies = []
            for part in parts:
                if isinstance(part, Exception):
                    return part
                dependencies += part
            return dependencies
        self._require_server()
        return reply

    def _request_with_retries(self, text: str) -> Any:
        """Return the server's document, or the error of the last try."""
        for attempt in range(RETRIES + 1):
            if attempt:
                time.sleep(FIRST_PAUSE * 2 ** (attempt - 1))
            try:
                return self._request(text)
            except (requests.RequestException, BadReplyError) as error:
                failure = error
                if TOO_LONG in str(error):
                    break
        return failure

    def _request(self, text: str) -> Any:
        """Request a parse as JSON. CoreNLP's protobuf cannot hold every language's parses."""
        address = str(self.settings.server).rstrip("/")
        mwt = ["mwt"] if self._language in WITH_MULTI_WORD_TOKENS else []
        properties = {
            "annotators": ",".join(["tokenize", "ssplit", *mwt, "pos", "depparse"]),
            "pipelineLanguage": self._language,
            "timeout": str(self._milliseconds),
            "outputFormat": "json",
            "output.includeText": "true",
            "output.prettyPrint": "false",
        }
        with direct_session() as session:
            response = session.post(
                address if "://" in address else f"http://{address}",
                text.encode(),
                params={"properties": json.dumps(properties)},
                headers={"Content-Type": "text/plain; charset=utf-8"},
                # Twice the server's own time-out, which starts only once its models are loaded.
                timeout=2 * self.settings.timeout,
            )
        if not response.ok:
            raise BadReplyError(response.text or response.reason)
        try:
            document = json.loads(response.content, strict=False)  # control codes are not escaped
            return {"text": document["text"], "sentences": document["sentences"]}
        except (ValueError, LookupError, TypeError):
            raise BadReplyError("the reply is cut short, or is not CoreNLP's") from None

    def _require_server(self) -> None:
        """Stop the run if the server cannot parse even a trivial text."""
        if isinstance(failure := self._request_with_retries("A test."), Exception):
            fetch = FETCH + ("" if self._language == "english" else f" -Dmodels={self._language}")
            raise GraphtextError(
                f"The CoreNLP server at {redacted(str(self.settings.server))} cannot parse "
                f"{self._language} ({str(failure)[:200]}). Finished shards are kept. Check "
                "parsing.timeout and parsing.server. Without parsing.server, graphtext starts its "
                f"own server, from the jars and models that `{fetch}` fetches."
            )

    @property
    def _milliseconds(self) -> int:
        return min(max(1, round(self.settings.timeout * 1000)), 2**31 - 1)  # a Java int

    @property
    def _language(self) -> str:
        code = self.settings.language or "en"
        if code not in (*LANGUAGES, *LANGUAGES.values()):
            raise GraphtextError(
                f"CoreNLP has no dependency parser for the language '{code}', only for "
                f"{', '.join(LANGUAGES)}. Use parser=stanza, or graphs=sequential+semantic."
            )
        return LANGUAGES.get(code, code)


def _dependencies(document: Any, by_offsets: bool) -> list[Dependency]:
    """Return the basic dependencies, with each token spelt as in the text.

    CoreNLP rewrites some tokens and expands others, so they are cut from the text by their offsets.
    These count UTF-16 units, of which an emoji has two. In Italian the offsets are wrong for the
    parts of a word such as "della", but each part has the whole word as its `originalText`.
    """
    utf16 = document["text"].encode("utf-16-le")

    def spelling(token: dict[str, Any]) -> str:
        begin, end = token["characterOffsetBegin"], token["characterOffsetEnd"]
        in_text = utf16[2 * begin : 2 * end].decode("utf-16-le", "ignore")
        return in_text if by_offsets else str(token["originalText"])

    found = []
    for sentence in document["sentences"]:
        tokens = list(map(spelling, sentence["tokens"]))
        found += [
            Dependency(tokens[edge["governor"] - 1], tokens[edge["dependent"] - 1], edge["dep"])
            for edge in sentence["basicDependencies"]
            if edge["governor"]
        ]
    return found
