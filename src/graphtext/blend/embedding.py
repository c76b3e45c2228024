"""The stages that embed a corpus, with a cache keyed by text. This does not import torch."""

import heapq
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any
from weakref import WeakSet

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.errors import GraphtextError
from ..core.memory import falls_back_to_cpu, require_memory
from ..core.progress import Progress
from ..corpus.cells import counted
from ..models.scores import rows_to_score
from ..text import text_cache
from ..text.encoders.pretrained import PretrainedEncoder
from ..text.encoders.runtime import Graph, Session
from ..text.encoders.sentence_settings import Pooling
from ..text.encoders.subwords import MAX_TOKENS, SubwordReader
from ..text.encoders.weights import Weights
from .passages import (
    PASSAGE_TOKENS,
    Embedder,
    PassagePooling,
    Passages,
    embed_passages,
    needs_sentences,
)

log = logging.getLogger(__name__)

# `auto` compares int8 with float32 on this many texts. A text's error is the squared distance
# between its two embeddings, as a share of the variance among the texts.
CHECKED_TEXTS = 32
MAX_MEAN_ERROR = 0.02
MAX_ERROR = 0.1
SHARD_TEXTS = 256
POOLING_SAMPLE = 1024  # the texts that the pooling of passages is fitted to
SHARD = pa.schema(
    [
        ("key", text_cache.KEY),
        ("embeddings", pa.binary()),
        ("lengths", pa.list_(pa.int32())),
        ("cut", pa.bool_()),
    ]
)

_unconvertible: WeakSet[PretrainedEncoder] = WeakSet()  # so that a run tries and warns once


def sentence_reader(encoder: PretrainedEncoder, max_length: int) -> SubwordReader:
    """Return a reader that follows the encoder's own prompt, letter case and length limit."""
    settings = encoder.sentence_settings
    tokenizer, limit = encoder.tokenizer(settings.lowercase)
    max_length = min(limit, max_length, settings.max_length or limit)
    reader = SubwordReader(tokenizer, max_length, "subword", None, False, settings.prompt)
    if settings.prompt and reader.read(["a"]).cut[0]:
        raise GraphtextError(
            f"The encoder's prompt fills all {max_length} tokens that it reads, and leaves no room "
            "for the text. Raise blend.longest."
        )
    return replace(reader, max_tokens=max(MAX_TOKENS, max_length), passage_tokens=PASSAGE_TOKENS)


def with_passages(reader: SubwordReader, by_sentence: bool) -> SubwordReader:
    return reader if by_sentence else replace(reader, passage_tokens=None)


def pooling_of(encoder: PretrainedEncoder, reader: SubwordReader) -> Pooling:
    settings = encoder.sentence_settings
    if settings.pools_prompt or not settings.prompt:
        return Pooling(settings.modes)
    return Pooling(settings.modes, skipped=reader.prompt_length)


def freeze(
    encoder: PretrainedEncoder, max_length: int, precision: str
) -> tuple[SubwordReader, Weights, Graph | None]:
    """Return the encoder as a saved model keeps it. The graph is None if conversion fails."""
    from .converted import weights_of
    from .layers import load_with_layers

    reader, network = sentence_reader(encoder, max_length), load_with_layers(encoder)
    graph, weights = _try_to_convert(encoder, network, reader, precision) or (
        None,
        weights_of(network),
    )
    return reader, Weights(network.config.to_json_string(), weights, {}), graph


def known_rows(
    texts: pd.DataFrame, labels: pd.DataFrame, encoder: PretrainedEncoder, max_length: int
) -> np.ndarray:
    """Return, for each of `rows_to_score`, whether the encoder knows any token of its text."""
    chosen = texts["text"].iloc[np.concatenate(rows_to_score(labels))]
    return sentence_reader(encoder, max_length).read(chosen.tolist()).known


def choose_precision(
    texts: pd.DataFrame, encoder: PretrainedEncoder, max_length: int, precision: str, device: str
) -> str:
    """Resolve `auto` to `int8` on a CPU if it is accurate on `texts`, and else to `float32`."""
    from ..core.devices import resolve_device
    from .layers import load_with_layers

    if precision != "auto":
        return precision
    if resolve_device(device).type != "cpu":
        return "float32"
    # Sampling by hash gives the same texts after a change of order, and after most additions.
    sample = heapq.nsmallest(CHECKED_TEXTS, set(texts["text"]), key=text_cache.key_of)
    reader, network = sentence_reader(encoder, max_length), load_with_layers(encoder)
    subwords, embeddings = replace(reader, max_tokens=None).read(sample), []
    for candidate in ("float32", "int8"):
        if not (sample and (converted := _try_to_convert(encoder, network, reader, candidate))):
            return "float32"
        embeddings.append(Session(*converted).embed(subwords))
    exact, quantised = embeddings
    errors = np.square(quantised - exact).sum(1) / max(exact.var(0).sum(), 1e-12)
    is_accurate = errors.mean() <= MAX_MEAN_ERROR and errors.max() <= MAX_ERROR
    precision = "int8" if is_accurate else "float32"
    log.info("  Using the %s encoder.", precision)
    log.debug(
        "On %s, the squared error of int8 is %.1f%% of the embeddings' variance, at worst %.1f%%.",
        counted(len(sample), "text"),
        100 * errors.mean(),
        100 * errors.max(),
    )
    return precision


def embed_texts(
    texts: pd.DataFrame, encoder: PretrainedEncoder, max_length: int, precision: str, device: str
) -> np.ndarray:
    """Return [texts, width]."""
    return embed_corpus(texts, encoder, max_length, precision, device)[0]


@falls_back_to_cpu
def embed_corpus(
    texts: pd.DataFrame, encoder: PretrainedEncoder, max_length: int, precision: str, device: str
) -> tuple[np.ndarray, PassagePooling]:
    """Return the embeddings, [texts, width], and how the passages of long texts were pooled."""
    from .layers import embedding_width, load_with_layers

    precision = choose_precision(texts, encoder, max_length, precision, device)
    some_texts = heapq.nsmallest(POOLING_SAMPLE, set(texts["text"]), key=text_cache.key_of)
    by_sentence, network = needs_sentences(some_texts), load_with_layers(encoder)
    reader = with_passages(sentence_reader(encoder, max_length), by_sentence)
    pooling = pooling_of(encoder, reader)
    width = embedding_width(network, pooling.modes)
    fix = "choose a narrower encoder, or use fewer documents"
    require_memory("Embedding", {fix: 8 * len(texts) * width})
    settings_key = text_cache.key_of(repr((reader, pooling, precision))).hex()
    keys = [text_cache.key_of(f"{settings_key} {text}") for text in texts["text"]]
    text_of = dict(zip(keys, texts["text"], strict=True))
    embedder = cache(partial(_make_embedder, encoder, network, reader, precision, device))
    cut_keys = set()

    def passages_of(wanted: Iterable[bytes]) -> Iterator[tuple[bytes, Passages]]:
        for shard in _shards({key: text_of[key] for key in wanted}, reader, embedder):
            for key, values, lengths, is_cut in zip(*shard.to_pydict().values(), strict=True):
                if is_cut:
                    cut_keys.add(key)
                embeddings = np.frombuffer(values, "<f4").reshape(-1, width)
                yield key, Passages(embeddings, np.array(lengths))
                progress.advance(1)

    index = {key: position for position, key in enumerate(text_of)}
    embeddings = np.empty((len(index), width), np.float32)
    sampled = heapq.nsmallest(POOLING_SAMPLE, index, lambda key: text_cache.key_of(text_of[key]))
    with Progress("Embedding", len(index), "texts") as progress:
        sample = dict(passages_of(sampled))
        passage_pooling = PassagePooling.fit([sample[key] for key in sampled], width, by_sentence)
        others = passages_of(key for key in index if key not in sample)
        for key, passages in chain(sample.items(), others):
            embeddings[index[key]] = passage_pooling.pool(passages)

    if cut_count := sum(key in cut_keys for key in keys):
        log.warning(
            "The encoder reads only the first %s tokens of %s. The linear model reads every word.",
            f"{reader.limit:,}",
            counted(cut_count, "longer document"),
        )
    return embeddings[[index[key] for key in keys]], passage_pooling


def _shards(
    pending: dict[bytes, str], reader: SubwordReader, embedder: Callable[[], Embedder]
) -> Iterator[pa.Table]:
    """Yield the passages of the `pending` texts. Each shard is cached once it is done."""
    wanted = len(pending)
    for shard in text_cache.find(pending, SHARD) if pending else ():
        for key in shard["key"].to_pylist():
            pending.pop(key, None)
        yield shard
    if cached := wanted - len(pending):
        log.debug("  %s already embedded", counted(cached, "text"))
    order = sorted(pending, key=lambda key: -len(pending[key]))  # by length, to reduce padding
    for start in range(0, len(order), SHARD_TEXTS):
        keys = order[start : start + SHARD_TEXTS]
        subwords = reader.read([pending[key] for key in keys])
        texts = embed_passages(embedder(), subwords)
        embeddings = [text.embeddings.astype("<f4").tobytes() for text in texts]
        lengths = [text.lengths.tolist() for text in texts]
        shard = pa.table([keys, embeddings, lengths, subwords.cut], schema=SHARD)
        text_cache.keep(shard)
        yield shard


def _make_embedder(
    encoder: PretrainedEncoder, network: Any, reader: SubwordReader, precision: str, device: str
) -> Embedder:
    """Use ONNX Runtime on a CPU, and always for int8. Use torch on a GPU, or as the fallback."""
    from ..core.devices import CPU, resolve_device
    from .sentences import embed

    target = CPU if precision == "int8" else resolve_device(device)
    if target.type == "cpu" and (converted := _try_to_convert(encoder, network, reader, precision)):
        return Session(*converted).embed
    return partial(embed, network.to(target), pooling=pooling_of(encoder, reader))


def _try_to_convert(
    encoder: PretrainedEncoder, network: Any, reader: SubwordReader, precision: str
) -> tuple[Graph, dict[str, np.ndarray]] | None:
    from ..text.encoders.conversion import ConversionError
    from .converted import convert

    if encoder in _unconvertible:
        return None
    try:
        return convert(network, pooling_of(encoder, reader), reader.longest, precision == "int8")
    except ConversionError as error:
        _unconvertible.add(encoder)
        log.warning(
            "The encoder cannot be converted to ONNX (%s), so it runs in torch, in float32, which "
            "is slower on a CPU.",
            error,
        )
        return None
