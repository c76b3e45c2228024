"""Dependency parsing of a corpus, by any parser."""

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
from .base import MOST_FAILURES, Parse, Parser

log = logging.getLogger(__name__)

LONGEST_PIECE = 5_000  # characters; a parser's memory grows with the text that it is given
SENTENCE_ENDS = (". ", "。", " ")  # in order of preference
SHARD_CHARACTERS = 100_000
SHARDS_PER_WORKER = 4  # less work than this does not repay starting a process
BYTES_PER_CHARACTER = 25  # for the table of dependencies, while it is put together

SCHEMA = pa.schema(
    [("row", pa.int32())] + [(name, pa.string()) for name in ("head", "dependent", "relation")]
)
_DEPENDENCY = pa.struct([(name, pa.large_string()) for name in SCHEMA.names[1:]])
SHARD = pa.schema([("key", text_cache.KEY), ("dependencies", pa.large_list(_DEPENDENCY))])


def parse_corpus(
    texts: Sequence[str], parser: Parser, most_failures: float = MOST_FAILURES
) -> pd.DataFrame:
    """Return a line per dependency: the corpus `row`, `head`, `dependent` and `relation`.

    The table's `attrs` count the `documents`, and those that `failed` in whole or in part.
    """
    rows, keys, waiting = _pieces(texts, getattr(parser, "whole_texts", False))
    fix = "leave the parser out, with graphs=sequential+semantic"
    require_memory("Parsing", {fix: BYTES_PER_CHARACTER * sum(len(waiting[key]) for key in keys)})
    owners, wanted = np.array(rows, np.int32), pa.array(keys, text_cache.KEY)
    tables = [SHARD.empty_table(), *text_cache.find(waiting.keys(), SHARD)]
    for table in tables:
        for key in table["key"].to_pylist():
            waiting.pop(key, None)
    if len(tables) > 1:
        left = len({row for row, key in zip(rows, keys, strict=True) if key in waiting})
        log.info("  %s to parse; the rest are in the cache", counted(left, "document"))

    failures = _Failures(texts, owners, wanted, most_failures)
    for table, reasons in _parse_shards(waiting, parser):
        text_cache.keep(table)
        tables.append(table)
        failures.add(reasons)
    failures.report()

    parsed = pa.concat_tables(tables)
    found = parsed["dependencies"].take(pc.index_in(wanted, parsed["key"])).combine_chunks()
    columns = [owners[found.value_parent_indices().to_numpy()], *found.flatten().flatten()]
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


def split_text(text: str, longest: int = LONGEST_PIECE) -> Iterator[str]:
    """Cut a long text at the end of a sentence, or failing that of a word."""
    text = " ".join(text.split())
    start = 0
    while start < len(text):
        end = start + longest
        if end < len(text):
            cuts = (text.rfind(mark, start + longest // 2, end) + 1 for mark in SENTENCE_ENDS)
            end = next(filter(None, cuts), end)
        yield text[start:end].strip()
        start = end


class _Failures:
    """The documents that have a piece with no parse. Too many of them stop the run."""

    def __init__(
        self, texts: Sequence[str], owners: np.ndarray, keys: pa.Array, share: float
    ) -> None:
        self.texts, self.owners, self.keys, self.share = texts, owners, keys, share
        self.rows: set[int] = set()
        self.first = ""

    def add(self, reasons: dict[bytes, str]) -> None:
        if not reasons:
            return
        hit = pc.is_in(self.keys, pa.array(reasons, text_cache.KEY))
        rows = self.owners[hit.to_numpy(zero_copy_only=False)].tolist()
        start = " ".join(self.texts[rows[0]][:40].split())
        self.first = self.first or f"The first starts '{start}' ({next(iter(reasons.values()))})."
        self.rows.update(rows)
        if len(self.rows) > np.ceil(self.share * len(self.texts)):
            raise GraphtextError(
                f"{len(self.rows):,} of {len(self.texts):,} documents have failed to parse, "
                f"which is over parsing.most_failures={self.share:g}. {self.first} Mend that, "
                "choose another parser, or raise the limit."
            )

    def report(self) -> None:
        if self.rows:
            log.warning(
                "%s of %s failed to parse. They keep their other edges. %s",
                *(f"{len(self.rows):,}", counted(len(self.texts), "document"), self.first),
            )


def _parse_shards(
    texts: dict[bytes, str], parser: Parser
) -> Iterator[tuple[pa.Table, dict[bytes, str]]]:
    shards = list(_shards(texts))
    if not shards:
        return
    in_processes = partial(map_in_processes, most_workers=len(shards) // SHARDS_PER_WORKER)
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
    """Halve a batch that fails, until the texts that cause it stand alone."""
    try:
        return list(parser.parse(texts))
    except GraphtextError:
        raise
    except Exception as error:
        if len(texts) == 1:
            return [error.with_traceback(None)]
    middle = len(texts) // 2
    return _parse_each(parser, texts[:middle]) + _parse_each(parser, texts[middle:])
