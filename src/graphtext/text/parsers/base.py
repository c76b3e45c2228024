"""What a parser is given, and what it must do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ...core.settings import within

MOST_FAILURES = 0.05


@dataclass(frozen=True)
class ParserSettings:
    """`model` is spaCy's, `folder` Stanza's, and `server` and `timeout` CoreNLP's.

    The pipeline fills an unset `language` or `device` with the run's.
    """

    model: str | None
    folder: str | None = None
    server: str | None = None
    conllu: tuple[str, ...] = ()
    language: str | None = None
    device: str | None = None
    timeout: float = within(60, gt=0)
    most_failures: float = within(MOST_FAILURES, ge=0, le=1)


class Dependency(NamedTuple):
    """Two tokens, spelt as in the text, and the parser's name for their relation."""

    head: str
    dependent: str
    relation: str


Parse = list[Dependency] | Exception  # the latter says why a text has none


class Parser(Protocol):
    """Made from a `ParserSettings` and sent to worker processes, so it loads its model late.

    A parser may also have:

    - `parallel = True`, if it runs in parallel by itself and so stays in this process.
    - `whole_texts = True`, if long texts must not be cut.
    - `running()`, a context manager that starts what it needs and yields the parser to use.
    """

    def identity(self) -> object:
        """Return JSON-ready facts that change whenever the parses would."""

    def parse(self, texts: Sequence[str]) -> Iterator[Parse]:
        """Yield the dependencies of each text, in order. A `GraphtextError` stops the run."""


def spell_words(token: str, words: Sequence[str]) -> Sequence[str]:
    """Spell the words of a multi-word token so that the vocabulary has them.

    "can't" holds "ca" and "n't". "zum" holds neither "zu" nor "dem", so it stands for both.
    """
    return words if "".join(words) == token else [token] * len(words)
