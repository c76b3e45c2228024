"""Each text's sentence embedding, cached by text. Importing this does not import torch."""

import logging

import numpy as np
import pandas as pd
import pyarrow as pa

from graphtext.core.errors import GraphtextError
from graphtext.core.memory import require_memory
from graphtext.core.progress import Progress
from graphtext.corpus.cells import counted
from graphtext.models.contexting.results import Weights
from graphtext.models.scores import rows_to_score
from graphtext.text import text_cache
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.sentence_settings import Pooling
from graphtext.text.encoders.subwords import SubwordReader

log = logging.getLogger(__name__)

SHARD_TEXTS = 256
SHARD = pa.schema([("key", text_cache.KEY), ("embedding", pa.binary()), ("cut", pa.bool_())])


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


def frozen_copy(encoder: PretrainedEncoder, longest: int) -> tuple[SubwordReader, Weights]:
    """Return what a saved model keeps of the encoder."""
    network = encoder.load()
    state = {name: value.numpy() for name, value in network.state_dict().items()}
    return sentence_reader(encoder, longest), Weights(network.config.to_json_string(), state, {})


def known_rows(
    texts: pd.DataFrame, labels: pd.DataFrame, encoder: PretrainedEncoder, longest: int
) -> np.ndarray:
    """Say for each of `rows_to_score` whether the encoder knows anything in its text."""
    chosen = texts["text"].iloc[np.concatenate(rows_to_score(labels))]
    return sentence_reader(encoder, longest).read(chosen.tolist()).known


def embed_texts(
    texts: pd.DataFrame, encoder: PretrainedEncoder, longest: int, precision: str, device: str
) -> np.ndarray:
    """Return a row for each text. Each shard is cached as it ends, so none is embedded twice."""
    from graphtext.core.devices import has_bfloat16, resolve_device
    from graphtext.models.blend.sentences import embed

    reader, network = sentence_reader(encoder, longest), encoder.load().to(resolve_device(device))
    if precision == "auto" and has_bfloat16(network.device):
        network = network.bfloat16()
    if left_out := encoder.sentence_settings.left_out:
        log.warning("The encoder's own %s after its pooling is left out.", " and ".join(left_out))
    pooling = pooling_of(encoder, reader)
    settings = text_cache.key_of(repr((reader, pooling, network.dtype))).hex()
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
    with Progress("Embedding", len(order), "texts") as progress:
        for part in (order[at : at + SHARD_TEXTS] for at in range(0, len(order), SHARD_TEXTS)):
            subwords = reader.read([waiting[key] for key in part])
            rows = [row.astype("<f4").tobytes() for row in embed(network, subwords, pooling)]
            text_cache.keep(shard := pa.table([part, rows, subwords.cut], schema=SHARD))
            take(shard)
            progress.advance(len(part))
    of_text = [places[key] for key in keys]
    if lost := int(cut[of_text].sum()):
        log.warning(
            "The encoder reads only the first %d tokens of %s. TensorGCN reads them whole.",
            *(reader.longest, counted(lost, "longer document")),
        )
    return embeddings[of_text]
