"""Converts a frozen encoder and its pooling to ONNX. The trace is cached for each architecture."""

import hashlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from platformdirs import user_cache_path
from torch import Tensor

from ..core.files import atomic, sha256
from ..text.encoders import conversion
from ..text.encoders.conversion import ConversionError, bind, converting, trace
from ..text.encoders.runtime import Graph, Session
from ..text.encoders.sentence_settings import Pooling
from . import layers, sentences

TOLERANCE = 1e-4
LIBRARIES = ("onnxruntime", "torch", "transformers")


class _Embedder(torch.nn.Module):
    """The module that is traced: unpadded token ids, [documents, length], to unit embeddings."""

    def __init__(self, network: Any, pooling: Pooling) -> None:
        super().__init__()
        self.network, self.pooling = network, pooling

    def forward(self, ids: Tensor) -> Tensor:
        mask = torch.ones_like(ids)
        tokens = self.network(input_ids=ids, attention_mask=mask).last_hidden_state
        modes, skipped = self.pooling.modes, self.pooling.skipped
        is_pooled = mask.cumsum(1) > (mask.sum(1, keepdim=True) - 1).clamp(max=skipped)
        # `pool` finds the first token by summing booleans, which ONNX does not support.
        first = tokens[:, : skipped + 1][:, -1]
        pooled = [
            first if mode == "cls" else sentences.pool(tokens, is_pooled, mode) for mode in modes
        ]
        return layers.finish(self.network, torch.cat(pooled, 1))


def weights_of(network: Any) -> dict[str, np.ndarray]:
    return {name: value.numpy() for name, value in network.state_dict().items()}


def convert(
    network: Any, pooling: Pooling, max_length: int, int8: bool = False
) -> tuple[Graph, dict[str, np.ndarray]]:
    """Return the ONNX graph and weights of an encoder that is on the CPU.

    Raises ConversionError if it cannot be traced, or if the graph's embeddings differ from torch's.
    """
    file = _cache_file(network, pooling, max_length)
    with suppress(OSError):
        checksum, _, traced = file.read_bytes().partition(b"\n")
        if checksum == _checksum(traced):
            return bind(traced, weights_of(network), int8)
    traced = _trace_and_check(network, pooling, max_length)
    with suppress(OSError), atomic(file) as partial:  # the cache may be read-only
        partial.write_bytes(_checksum(traced) + b"\n" + traced)
    return bind(traced, weights_of(network), int8)


def _trace_and_check(network: Any, pooling: Pooling, max_length: int) -> bytes:
    """Trace, and compare with torch on other shapes: a trace records only the branches taken."""
    embedder, rng = _Embedder(network, pooling), np.random.default_rng(0)
    shapes = (2, min(pooling.skipped + 5, max_length)), (3, pooling.skipped + 1), (1, max_length)
    vocabulary_size = network.config.vocab_size
    example, *trials = (torch.from_numpy(rng.integers(vocabulary_size, size=s)) for s in shapes)
    with converting():
        network.set_attn_implementation("eager")  # traces to fewer operators
        traced = trace(embedder, {"ids": example})
        session = Session(*bind(traced, weights_of(network)))
        with torch.no_grad():
            differences = [session.run(ids=ids.numpy()) - embedder(ids).numpy() for ids in trials]
    error = np.abs(np.concatenate(differences)).max()
    if not error <= TOLERANCE:  # also true for NaN
        raise ConversionError(f"its embeddings would differ by {error:.1g}")
    return traced


def _cache_file(network: Any, pooling: Pooling, max_length: int) -> Path:
    files = __file__, layers.__file__, sentences.__file__, conversion.__file__
    code = [sha256(Path(file)) for file in files]
    key = network.config.to_json_string(), pooling, max_length, code, *map(version, LIBRARIES)
    return user_cache_path("graphtext") / "onnx" / f"{_checksum(repr(key).encode()).decode()}.v1"


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
