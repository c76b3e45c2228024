"""The stages that embed a corpus, with a cache keyed by text. This does not import torch."""

import heapq
import logging
from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakSet

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.errors import GraphtextError
from ..core.memory import require_memory
from ..core.progress import Progress
from ..corpus.cells import counted
from ..models.scores import rows_to_score
from ..text import text_cache
from ..text.encoders.pretrained import PretrainedEncoder
from ..text.encoders.runtime import Graph, Session
from ..text.encoders.sentence_settings import Pooling
from ..text.encoders.subwords import SubwordReader, Subwords
from ..text.encoders.weights import Weights

log = logging.getLogger(__name__)

# `auto` compares int8 with float32 on this many texts. A text's error is the squared distance
# between its two embeddings, as a share of the variance among the texts.
CHECKED_TEXTS = 32
MAX_MEAN_ERROR = 0.02
MAX_ERROR = 0.1
SHARD_TEXTS = 256
SHARD = pa.schema([("key", text_cache.KEY), ("embedding", pa.binary()), ("cut", pa.bool_())])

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
    return reader


def pooling_of(encoder: PretrainedEncoder, reader: SubwordReader) -> Pooling:
    settings = encoder.sentence_settings
    if settings.pools_prompt or not settings.prompt:
        return Pooling(settings.modes)
    prompt_length = len(reader.read([""]).ids) - 1  # without the closing special token
    return Pooling(settings.modes, skipped=prompt_length)


def freeze(
    encoder: PretrainedEncoder, max_length: int, precision: str
) -> tuple[SubwordReader, Weights, Graph | None]:
    """Return the encoder as a saved model keeps it. The graph is None if conversion fails."""
    from .converted import weights_of

    reader, network = sentence_reader(encoder, max_length), encoder.load()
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

    if precision != "auto":
        return precision
    if resolve_device(device).type != "cpu":
        return "float32"
    # Sampling by hash gives the same texts after a change of order, and after most additions.
    sample = heapq.nsmallest(CHECKED_TEXTS, set(texts["text"]), key=text_cache.key_of)
    reader, network = sentence_reader(encoder, max_length), encoder.load()
    subwords, embeddings = reader.read(sample), []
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
    """Return [texts, width]. Each finished shard is cached, so no text is embedded twice."""
    precision = choose_precision(texts, encoder, max_length, precision, device)
    reader, network = sentence_reader(encoder, max_length), encoder.load()
    if layers := encoder.sentence_settings.unsupported_layers:
        log.warning(
            "The encoder's %s after its pooling is left out, because graphtext cannot run it.",
            " and ".join(layers),
        )
    pooling = pooling_of(encoder, reader)
    settings_key = text_cache.key_of(repr((reader, pooling, precision))).hex()
    keys = [text_cache.key_of(f"{settings_key} {text}") for text in texts["text"]]
    pending = dict(zip(keys, texts["text"], strict=True))
    index = {key: position for position, key in enumerate(pending)}
    width = len(pooling.modes) * network.config.hidden_size
    fix = "choose a narrower encoder, or use fewer documents"
    require_memory("Embedding", {fix: 8 * len(keys) * width})
    embeddings, truncated = np.empty((len(index), width), np.float32), np.zeros(len(index), bool)

    def fill_from(shard: pa.Table) -> None:
        for key, embedding, is_truncated in zip(*shard.to_pydict().values(), strict=True):
            embeddings[index[key]] = np.frombuffer(embedding, "<f4")
            truncated[index[key]] = is_truncated
            pending.pop(key, None)

    for shard in text_cache.find(index, SHARD):
        fill_from(shard)
    if cached := len(index) - len(pending):
        log.debug("  %s already embedded", counted(cached, "text"))

    order = sorted(pending, key=lambda key: -len(pending[key]))  # by length, to reduce padding
    embed = None
    with Progress("Embedding", len(order), "texts") as progress:
        for start in range(0, len(order), SHARD_TEXTS):
            embed = embed or _make_embedder(encoder, network, reader, precision, device)
            shard_keys = order[start : start + SHARD_TEXTS]
            subwords = reader.read([pending[key] for key in shard_keys])
            rows = [row.astype("<f4").tobytes() for row in embed(subwords)]
            shard = pa.table([shard_keys, rows, subwords.cut], schema=SHARD)
            text_cache.keep(shard)
            fill_from(shard)
            progress.advance(len(shard_keys))

    positions = [index[key] for key in keys]
    if truncated_count := int(truncated[positions].sum()):
        log.warning(
            "The encoder reads only the first %d tokens of %s. The linear model reads every word.",
            reader.longest,
            counted(truncated_count, "longer document"),
        )
    return embeddings[positions]


def _make_embedder(
    encoder: PretrainedEncoder, network: Any, reader: SubwordReader, precision: str, device: str
) -> Callable[[Subwords], np.ndarray]:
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
