"""Dependency parsing of a corpus, by any parser."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import pandas as pd
import pyarrow as pa

from graphtext.core.executors import map_in_processes
from graphtext.core.progress import Progress

LONGEST_PIECE = 5_000  # characters; a parser's memory grows with the text that it is given
SHARD_CHARACTERS = 100_000
SHARDS_PER_WORKER = 4  # less work than this does not repay starting a process

SCHEMA = pa.schema(
    [("row", pa.int32())] + [(name, pa.string()) for name in ("head", "dependent", "relation")]
)


@dataclass(frozen=True)
class ParserSettings:
    model: str


class Dependency(NamedTuple):
    """Two tokens, spelt as in the text, and the parser's name for their relation."""

    head: str
    dependent: str
    relation: str


class Parser(Protocol):
    """Made from a `ParserSettings` and sent to worker processes, so it loads its model late."""

    def identity(self) -> object:
        """Return JSON-ready facts that change whenever the parses would."""

    def parse(self, texts: Sequence[str]) -> Iterator[list[Dependency]]:
        """Yield the dependencies of each text, in order."""


def parse_corpus(texts: Sequence[str], parser: Parser) -> pd.DataFrame:
    """Return a line per dependency: the corpus `row`, `head`, `dependent` and `relation`."""
    shards = list(_shards(texts))
    parsed = map_in_processes(
        partial(_parse_shard, parser), shards, most_workers=len(shards) // SHARDS_PER_WORKER
    )
    tables, done = [SCHEMA.empty_table()], 0
    with Progress("Parsing", len(texts), "documents") as progress:
        for table, shard in zip(parsed, shards, strict=True):
            tables.append(table)
            progress.advance(shard[-1][0] + 1 - done)
            done = shard[-1][0] + 1
    return pa.concat_tables(tables).to_pandas()


def pieces(text: str) -> Iterator[str]:
    """Cut a long text at the end of a sentence, or failing that of a word."""
    text = " ".join(text.split())
    start = 0
    while start < len(text):
        end = start + LONGEST_PIECE
        if end < len(text):
            middle = start + LONGEST_PIECE // 2
            end = text.rfind(". ", middle, end) + 1 or text.rfind(" ", middle, end) + 1 or end
        yield text[start:end].strip()
        start = end


def _shards(texts: Sequence[str]) -> Iterator[list[tuple[int, str]]]:
    shard, size = [], 0
    for row, text in enumerate(texts):
        for piece in pieces(text):
            shard.append((row, piece))
            size += len(piece)
            if size >= SHARD_CHARACTERS:
                yield shard
                shard, size = [], 0
    if shard:
        yield shard


def _parse_shard(parser: Parser, shard: list[tuple[int, str]]) -> pa.Table:
    rows, texts = zip(*shard, strict=True)
    lines = [
        (row, *dependency)
        for row, dependencies in zip(rows, parser.parse(texts), strict=True)
        for dependency in dependencies
    ]
    if not lines:
        return SCHEMA.empty_table()
    return pa.table(list(zip(*lines, strict=True)), schema=SCHEMA)
