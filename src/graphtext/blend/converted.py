"""A frozen encoder and its pooling as an ONNX graph, which is traced once for each architecture."""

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
from . import sentences

TOLERANCE = 1e-4
LIBRARIES = ("onnxruntime", "torch", "transformers")


class _Embedder(torch.nn.Module):
    """Token ids, [documents, length] with no padding, to unit rows."""

    def __init__(self, network: Any, pooling: Pooling) -> None:
        super().__init__()
        self.network, self.pooling = network, pooling

    def forward(self, ids: Tensor) -> Tensor:
        real = torch.ones_like(ids)
        tokens = self.network(input_ids=ids, attention_mask=real).last_hidden_state
        modes, skipped = self.pooling.modes, self.pooling.skipped
        counted = real.cumsum(1) > skipped
        # `pool` finds the first token by adding up booleans, which ONNX cannot.
        pooled = [
            tokens[:, skipped] if mode == "cls" else sentences.pool(tokens, counted, mode)
            for mode in modes
        ]
        return torch.nn.functional.normalize(torch.cat(pooled, 1))


def weights_of(network: Any) -> dict[str, np.ndarray]:
    return {name: value.numpy() for name, value in network.state_dict().items()}


def convert(
    network: Any, pooling: Pooling, longest: int, int8: bool = False
) -> tuple[Graph, dict[str, np.ndarray]]:
    """Return the graph and weights of an encoder that is on the CPU. Raises ConversionError."""
    file = _cache_file(network, pooling, longest)
    with suppress(OSError):
        checksum, _, traced = file.read_bytes().partition(b"\n")
        if checksum == _checksum(traced):
            return bind(traced, weights_of(network), int8)
    traced = _traced(network, pooling, longest)
    with suppress(OSError), atomic(file) as partial:  # a home that is read-only only costs time
        partial.write_bytes(_checksum(traced) + b"\n" + traced)
    return bind(traced, weights_of(network), int8)


def _traced(network: Any, pooling: Pooling, longest: int) -> bytes:
    """A trace keeps only the branches that it took, so it is tried on other shapes."""
    embedder, random = _Embedder(network, pooling), np.random.default_rng(0)
    shapes = (2, min(pooling.skipped + 5, longest)), (3, pooling.skipped + 1), (1, longest)
    tokens = network.config.vocab_size
    example, *trials = (torch.from_numpy(random.integers(tokens, size=s)) for s in shapes)
    with converting():
        network.set_attn_implementation("eager")  # which traces to fewer operators
        traced = trace(embedder, {"ids": example})
        session = Session(*bind(traced, weights_of(network)))
        with torch.no_grad():
            gaps = [np.abs(session.run(ids=t.numpy()) - embedder(t).numpy()).max() for t in trials]
    if not (gap := np.max(gaps)) <= TOLERANCE:
        raise ConversionError(f"its embeddings would differ by {gap:.1g}")
    return traced


def _cache_file(network: Any, pooling: Pooling, longest: int) -> Path:
    code = [sha256(Path(file)) for file in (__file__, sentences.__file__, conversion.__file__)]
    key = network.config.to_json_string(), pooling, longest, code, *map(version, LIBRARIES)
    return user_cache_path("graphtext") / "onnx" / f"{_checksum(repr(key).encode()).decode()}.v1"


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
