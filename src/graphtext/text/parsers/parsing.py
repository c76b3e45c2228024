"""Runs any `Parser` over a corpus, in parallel shards, with a cache and a limit on failures.

Long texts are split into *pieces*, and each distinct piece is parsed once.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...core.errors import GraphtextError
from ...core.executors import map_in_processes, map_shards
from ...core.memory import require_memory
from ...core.progress import Progress
from ...corpus.cells import counted
from .. import text_cache
from .base import MAX_FAILURE_SHARE, Parse, Parser

log = logging.getLogger(__name__)

MAX_PIECE_CHARACTERS = 5_000  # a parser's memory grows with the length of its input
SENTENCE_ENDS = (". ", "。", " ")  # in order of preference
SHARD_CHARACTERS = 100_000
MIN_SHARDS_PER_WORKER = 4  # for less work, starting a process costs more than it saves
BYTES_PER_CHARACTER = 25  # peak memory while the table of dependencies is built

SCHEMA = pa.schema(
    [("row", pa.int32())] + [(name, pa.string()) for name in ("head", "dependent", "relation")]
)
_DEPENDENCY = pa.struct([(name, pa.large_string()) for name in SCHEMA.names[1:]])
SHARD = pa.schema([("key", text_cache.KEY), ("dependencies", pa.large_list(_DEPENDENCY))])


def parse_corpus(
    texts: Sequence[str], parser: Parser, most_failures: float = MAX_FAILURE_SHARE
) -> pd.DataFrame:
    """Return a table with a row for each dependency: `row`, `head`, `dependent` and `relation`.

    `row` is the text's position. The table's `attrs` count the `documents`, and those that `failed`
    in whole or in part. If a larger share than `most_failures` fails, the run stops.
    """
    rows, keys, pending = _pieces(texts, getattr(parser, "whole_texts", False))
    fix = "leave the parser out, with graphs=sequential+semantic"
    require_memory("Parsing", {fix: BYTES_PER_CHARACTER * sum(len(pending[key]) for key in keys)})
    piece_rows, piece_keys = np.array(rows, np.int32), pa.array(keys, text_cache.KEY)
    tables = [SHARD.empty_table(), *text_cache.find(pending.keys(), SHARD)]
    for table in tables:
        for key in table["key"].to_pylist():
            pending.pop(key, None)
    if len(tables) > 1:
        remaining = len({row for row, key in zip(rows, keys, strict=True) if key in pending})
        log.debug("%s to parse; the rest are in the cache", counted(remaining, "document"))

    failures = _Failures(texts, piece_rows, piece_keys, most_failures)
    for table, reasons in _parse_shards(pending, parser):
        text_cache.keep(table)
        tables.append(table)
        failures.add(reasons)
    failures.report()

    parsed = pa.concat_tables(tables)
    found = parsed["dependencies"].take(pc.index_in(piece_keys, parsed["key"])).combine_chunks()
    columns = [piece_rows[found.value_parent_indices().to_numpy()], *found.flatten().flatten()]
    dependencies: pd.DataFrame = pa.table(columns, names=SCHEMA.names).to_pandas()
    dependencies.attrs = {"documents": len(texts), "failed": len(failures.rows)}
    return dependencies


def _pieces(texts: Sequence[str], whole: bool) -> tuple[list[int], list[bytes], dict[bytes, str]]:
    """Return each piece's row and key, and the text of each key."""
    rows, keys = [], []
    distinct: dict[bytes, str] = {}
    for row, text in enumerate(texts):
        for piece in filter(None, [text.strip()] if whole else split_text(text)):
            rows.append(row)
            keys.append(key := text_cache.key_of(piece))
            distinct.setdefault(key, piece)
    return rows, keys, distinct


def split_text(text: str, max_length: int = MAX_PIECE_CHARACTERS) -> Iterator[str]:
    """Split a long text at the ends of sentences or, failing that, between words."""
    text = " ".join(text.split())
    start = 0
    while start < len(text):
        end = start + max_length
        if end < len(text):
            cuts = (text.rfind(mark, start + max_length // 2, end) + 1 for mark in SENTENCE_ENDS)
            end = next(filter(None, cuts), end)
        yield text[start:end].strip()
        start = end


class _Failures:
    """Tracks the documents with a piece that failed to parse, and stops the run if too many do."""

    def __init__(
        self, texts: Sequence[str], piece_rows: np.ndarray, keys: pa.Array, max_share: float
    ) -> None:
        self.texts, self.piece_rows, self.keys, self.max_share = texts, piece_rows, keys, max_share
        self.rows: set[int] = set()
        self.first_failure = ""

    def add(self, reasons: dict[bytes, str]) -> None:
        if not reasons:
            return
        has_failed = pc.is_in(self.keys, pa.array(reasons, text_cache.KEY))
        rows = self.piece_rows[has_failed.to_numpy(zero_copy_only=False)].tolist()
        if not self.first_failure:
            start = " ".join(self.texts[rows[0]][:40].split())
            self.first_failure = f"The first starts '{start}' ({next(iter(reasons.values()))})."
        self.rows.update(rows)
        if len(self.rows) > np.ceil(self.max_share * len(self.texts)):
            raise GraphtextError(
                f"{len(self.rows):,} of {len(self.texts):,} documents have failed to parse, "
                f"which is over parsing.most_failures={self.max_share:g}. {self.first_failure} "
                "Fix the cause, choose another parser, or raise the limit."
            )

    def report(self) -> None:
        if self.rows:
            log.warning(
                "%s of %s failed to parse. The other graphs still use them. %s",
                f"{len(self.rows):,}",
                counted(len(self.texts), "document"),
                self.first_failure,
            )


def _parse_shards(
    texts: dict[bytes, str], parser: Parser
) -> Iterator[tuple[pa.Table, dict[bytes, str]]]:
    shards = list(_shards(texts))
    if not shards:
        return
    in_processes = partial(map_in_processes, max_workers=len(shards) // MIN_SHARDS_PER_WORKER)
    run: Any = (
        map if getattr(parser, "parallel", False) else partial(map_shards, locally=in_processes)
    )
    running = getattr(parser, "running", lambda: nullcontext(parser))
    with running() as ready, Progress("Parsing", len(texts), "texts") as progress:
        for table, reasons in run(partial(_parse_shard, ready), shards):
            yield table, reasons
            progress.advance(len(table) + len(reasons))


def _shards(texts: dict[bytes, str]) -> Iterator[dict[bytes, str]]:
    shard, size = {}, 0
    for key, text in texts.items():
        shard[key] = text
        size += len(text)
        if size >= SHARD_CHARACTERS:
            yield shard
            shard, size = {}, 0
    if shard:
        yield shard


def _parse_shard(parser: Parser, shard: dict[bytes, str]) -> tuple[pa.Table, dict[bytes, str]]:
    """Return the parses in the cache's form, and the reason for each that failed."""
    parses, reasons = {}, {}
    for key, parse in zip(shard, _parse_each(parser, list(shard.values())), strict=True):
        if isinstance(parse, Exception):
            reasons[key] = " ".join(f"{type(parse).__name__}: {parse}"[:300].split())
        else:
            parses[key] = [tuple(dependency) for dependency in parse]
    return pa.table([list(parses), list(parses.values())], schema=SHARD), reasons


def _parse_each(parser: Parser, texts: list[str]) -> list[Parse]:
    """Parse a batch. If it raises, bisect it until the texts that cause the error are alone."""
    try:
        return list(parser.parse(texts))
    except GraphtextError:
        raise
    except Exception as error:
        if len(texts) == 1:
            return [error.with_traceback(None)]
    middle = len(texts) // 2
    return _parse_each(parser, texts[:middle]) + _parse_each(parser, texts[middle:])
