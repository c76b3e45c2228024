"""The interface of a dependency parser, and its settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ...core.settings import within

MAX_FAILURE_SHARE = 0.05


@dataclass(frozen=True)
class ParserSettings:
    """The `parsing` group of parameters. `conf/base/parameters.yml` explains each.

    `model` is for spaCy, `folder` for Stanza, and `server` and `timeout` for CoreNLP. If `language`
    or `device` is not set, the pipeline fills in the run's own.
    """

    model: str | None
    folder: str | None = None
    server: str | None = None
    conllu: tuple[str, ...] = ()
    language: str | None = None
    device: str | None = None
    timeout: float = within(60, gt=0)
    most_failures: float = within(MAX_FAILURE_SHARE, ge=0, le=1)


class Dependency(NamedTuple):
    """An edge of a parse: two tokens, spelt as in the text, and the name of their relation."""

    head: str
    dependent: str
    relation: str


Parse = list[Dependency] | Exception  # an exception says why a text could not be parsed


class Parser(Protocol):
    """A dependency parser. To use your own, set the parameter `parser` to its import path.

    The class is called with one argument, a `ParserSettings`. The instance is then sent to worker
    processes, so it should load its model in `parse`, and not when it is constructed. graphtext
    takes care of sharding, caching and counting failures.

    Attributes:
        parallel: Optional. Set it to True if the parser runs in parallel by itself. It then stays
            in the main process.
        whole_texts: Optional. Set it to True if long texts must not be split into pieces.
        running: Optional. A context manager method that starts what the parser needs, such as a
            server, and yields the parser to use.

    Examples:
        >>> from itertools import pairwise
        >>> class ChainParser:
        ...     def __init__(self, settings):
        ...         self.settings = settings
        ...
        ...     def identity(self):
        ...         return "chain 1.0"
        ...
        ...     def parse(self, texts):
        ...         for text in texts:
        ...             yield [Dependency(a, b, "next") for a, b in pairwise(text.split())]
        >>> list(ChainParser(ParserSettings(model=None)).parse(["Parcel lost"]))
        [[Dependency(head='Parcel', dependent='lost', relation='next')]]
    """

    def identity(self) -> object:
        """Identify the parser's model, for the cache.

        Returns:
            A JSON-serialisable value that changes whenever the parses would.
        """

    def parse(self, texts: Sequence[str]) -> Iterator[Parse]:
        """Parse a batch of texts.

        Args:
            texts: The texts, or pieces of long ones.

        Yields:
            For each text in order, a list of `Dependency`, or an exception that says why it failed.

        Raises:
            GraphtextError: To stop the run. Any other error counts as a failure of the text that
                caused it.
        """


def spell_words(token: str, words: Sequence[str]) -> Sequence[str]:
    """Spell the words of a multi-word token as they are in the text, to match the vocabulary.

    "can't" gives "ca" and "n't", which spell it. "zu" and "dem" do not spell "zum", so each of them
    is written "zum".
    """
    return words if "".join(words) == token else [token] * len(words)
