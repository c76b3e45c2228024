"""Each text's sentence embedding, cached by text. Importing this does not import torch."""

import heapq
import logging
from collections.abc import Callable
from functools import cache, partial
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

# int8 must move the checked texts' embeddings little beside the squared spread between them.
CHECKED_TEXTS, USUAL_ERROR, WORST_ERROR = 32, 0.02, 0.1
SHARD_TEXTS = 256
SHARD = pa.schema([("key", text_cache.KEY), ("embedding", pa.binary()), ("cut", pa.bool_())])

_unconvertible: WeakSet[PretrainedEncoder] = WeakSet()  # so that a run tries and warns once


def sentence_reader(encoder: PretrainedEncoder, longest: int) -> SubwordReader:
    own = encoder.sentence_settings
    tokenizer, limit = encoder.tokenizer(own.lowercase)
    longest = min(limit, longest, own.longest or limit)
    reader = SubwordReader(tokenizer, longest, "subword", None, False, own.prompt)
    if own.prompt and reader.read(["a"]).cut[0]:
        raise GraphtextError(
            f"The encoder's prompt fills all {longest} tokens that it reads. Raise blend.longest."
        )
    return reader


def pooling_of(encoder: PretrainedEncoder, reader: SubwordReader) -> Pooling:
    own = encoder.sentence_settings
    if own.pools_prompt or not own.prompt:
        return Pooling(own.modes)
    return Pooling(own.modes, skipped=len(reader.read([""]).ids) - 1)  # all but the closing token


def freeze(
    encoder: PretrainedEncoder, longest: int, precision: str
) -> tuple[SubwordReader, Weights, Graph | None]:
    """Return what a saved model keeps of the encoder. It has no graph if it cannot be converted."""
    from .converted import weights_of

    reader, network = sentence_reader(encoder, longest), encoder.load()
    graph, weights = _converted(encoder, network, reader, precision) or (None, weights_of(network))
    return reader, Weights(network.config.to_json_string(), weights, {}), graph


def known_rows(
    texts: pd.DataFrame, labels: pd.DataFrame, encoder: PretrainedEncoder, longest: int
) -> np.ndarray:
    """Say for each of `rows_to_score` whether the encoder knows anything in its text."""
    chosen = texts["text"].iloc[np.concatenate(rows_to_score(labels))]
    return sentence_reader(encoder, longest).read(chosen.tolist()).known


def choose_precision(
    texts: pd.DataFrame, encoder: PretrainedEncoder, longest: int, precision: str, device: str
) -> str:
    """Turn `auto` into `int8`, if the device is a CPU and these texts allow it, or `float32`."""
    from ..core.devices import resolve_device

    if precision != "auto":
        return precision
    if resolve_device(device).type != "cpu":
        return "float32"
    # By hash, so that the sample outlasts a change of order, and most additions.
    sample = heapq.nsmallest(CHECKED_TEXTS, set(texts["text"]), key=text_cache.key_of)
    reader, network = sentence_reader(encoder, longest), encoder.load()
    subwords, found = reader.read(sample), []
    for tried in ("float32", "int8"):
        if not (sample and (converted := _converted(encoder, network, reader, tried))):
            return "float32"
        found.append(Session(*converted).embed(subwords))
    errors = np.square(found[1] - found[0]).sum(1) / max(found[0].var(0).sum(), 1e-12)
    agrees = errors.mean() <= USUAL_ERROR and errors.max() <= WORST_ERROR
    log.info(
        "  The encoder runs in %s: on %s, the error of int8 is %.1f%% of their spread",
        *(precision := "int8" if agrees else "float32", counted(len(sample), "text")),
        100 * errors.mean(),
    )
    return precision


def embed_texts(
    texts: pd.DataFrame, encoder: PretrainedEncoder, longest: int, precision: str, device: str
) -> np.ndarray:
    """Return a row for each text. Each shard is cached as it ends, so none is embedded twice."""
    precision = choose_precision(texts, encoder, longest, precision, device)
    reader, network = sentence_reader(encoder, longest), encoder.load()
    if left_out := encoder.sentence_settings.left_out:
        log.warning("The encoder's own %s after its pooling is left out.", " and ".join(left_out))
    pooling = pooling_of(encoder, reader)
    settings = text_cache.key_of(repr((reader, pooling, precision))).hex()
    keys = [text_cache.key_of(f"{settings} {text}") for text in texts["text"]]
    waiting = dict(zip(keys, texts["text"], strict=True))
    places = {key: place for place, key in enumerate(waiting)}
    width = len(pooling.modes) * network.config.hidden_size
    needs = {"choose a narrower encoder, or use fewer documents": 8 * len(keys) * width}
    require_memory("Embedding", needs)
    embeddings, cut = np.empty((len(places), width), np.float32), np.zeros(len(places), bool)

    def take(shard: pa.Table) -> None:
        for key, row, lost in zip(*shard.to_pydict().values(), strict=True):
            embeddings[places[key]], cut[places[key]] = np.frombuffer(row, "<f4"), lost
            waiting.pop(key, None)

    for shard in text_cache.find(places, SHARD):
        take(shard)
    if found := len(places) - len(waiting):
        log.info("  %s already embedded", counted(found, "text"))
    order = sorted(waiting, key=lambda key: -len(waiting[key]))  # like lengths need little padding
    embedder = cache(partial(_embedder, encoder, network, reader, precision, device))
    with Progress("Embedding", len(order), "texts") as progress:
        for part in (order[at : at + SHARD_TEXTS] for at in range(0, len(order), SHARD_TEXTS)):
            subwords = reader.read([waiting[key] for key in part])
            rows = [row.astype("<f4").tobytes() for row in embedder()(subwords)]
            text_cache.keep(shard := pa.table([part, rows, subwords.cut], schema=SHARD))
            take(shard)
            progress.advance(len(part))
    of_text = [places[key] for key in keys]
    if lost := int(cut[of_text].sum()):
        log.warning(
            "The encoder reads only the first %d tokens of %s. The linear half reads them all.",
            *(reader.longest, counted(lost, "longer document")),
        )
    return embeddings[of_text]


def _embedder(
    encoder: PretrainedEncoder, network: Any, reader: SubwordReader, precision: str, device: str
) -> Callable[[Subwords], np.ndarray]:
    """ONNX Runtime serves the CPU, and so all of int8. torch serves a GPU, and any encoder."""
    from ..core.devices import CPU, resolve_device
    from .sentences import embed

    place = CPU if precision == "int8" else resolve_device(device)
    if place.type == "cpu" and (converted := _converted(encoder, network, reader, precision)):
        return Session(*converted).embed
    return partial(embed, network.to(place), pooling=pooling_of(encoder, reader))


def _converted(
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
