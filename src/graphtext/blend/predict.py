"""The linear model, blended with a head over a frozen encoder.

The encoder runs in ONNX Runtime. torch is imported only for a GPU, or if the model has no graph.
"""

from __future__ import annotations

import ctypes
import os
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache, cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from ..classifier.card import quote
from ..classifier.encoder_files import public_name, read_encoder, write_encoder
from ..classifier.omission import omission_shares, words_of
from ..core.lazy import pd
from ..core.records import load_record, save_record
from ..models.kernel_ridge import KernelHead
from ..tensorgcn.predict import WordClassifier
from ..text.encoders.runtime import Graph, Session
from ..text.encoders.sentence_settings import MEAN, Pooling
from ..text.encoders.subwords import SubwordReader, Subwords
from ..text.encoders.weights import Weights
from .model import mix

ONNX_LIBRARIES = ("onnxruntime", "psutil", "tokenizers")  # all that a blend with a graph needs
LATER_WORDS = 30  # that an explanation tries from beyond the encoder's reach


@dataclass(frozen=True, eq=False, kw_only=True)
class BlendClassifier(WordClassifier):
    kind: ClassVar[str] = "blend"
    title: ClassVar[str] = "Blend"
    files: ClassVar[tuple[str, ...]] = (
        *WordClassifier.files,
        *("encoder", "head.json", "head.safetensors"),
    )
    libraries: ClassVar[tuple[str, ...]] = ("psutil", "tokenizers", "torch", "transformers")
    threaded: ClassVar[bool] = False

    reader: SubwordReader = field(repr=False)
    encoder: Weights = field(repr=False)
    head: KernelHead = field(repr=False)
    encoder_weight: float
    pooling: Pooling = MEAN
    graph: Graph | None = field(default=None, repr=False)
    recalled: dict[str, np.ndarray] | None = field(default=None, repr=False)  # it is not saved

    @property
    def precision(self) -> str:
        return "int8" if self.graph and self.graph.is_int8 else "float32"

    @property
    def format_version(self) -> int:
        own = 3 if self.reader.prompt or self.pooling != MEAN else 2
        return max(4 if self.precision == "int8" else own, super().format_version)

    @classmethod
    def around(
        cls,
        words: WordClassifier,
        name: str,
        reader: SubwordReader,
        encoder: Weights,
        head: KernelHead,
        weight: float,
        pooling: Pooling = MEAN,
        graph: Graph | None = None,
    ) -> Self:
        """Add the encoder called `name`, and its head, to a linear model."""
        kept = {field.name: getattr(words, field.name) for field in fields(words)}
        kept |= {"encoder_weight": weight, "pooling": pooling, "graph": graph}
        blend = cls(reader=reader, encoder=encoder, head=head, **kept)
        return blend.with_facts(encoder=public_name(name))

    def facts(self) -> dict[str, str]:
        return {
            **{name: fact for name, fact in super().facts().items() if name != "Ignores"},
            "Encoder": f"{quote(self.about['encoder'])}, whose own licence also applies. It reads "
            f"a text's first {self.reader.longest:,} tokens, runs in {self.precision}, and has "
            f"{self.encoder_weight:.0%} of the vote",
            "Also holds": f"the embeddings of {len(self.head.landmarks):,} training texts, from "
            "which their gist can be recovered",
        }

    @classmethod
    def libraries_for(cls, settings: dict[str, Any]) -> tuple[str, ...]:
        return ONNX_LIBRARIES if "onnx" in settings else cls.libraries

    def write(self, folder: Path) -> dict[str, Any]:
        save_record(self.head, folder, "head")
        reader = write_encoder(folder, self.encoder, self.reader, self.precision)
        own = {"encoder_weight": self.encoder_weight, "pooling": asdict(self.pooling)}
        if self.graph:
            self.graph.write(folder / "encoder")
            own["onnx"] = self.precision
        return super().write(folder) | {"reader": reader, **own}

    @classmethod
    def read(cls, folder: Path, settings: dict[str, Any], **common: Any) -> Self:
        encoder, reader = read_encoder(folder, settings["reader"], settings.get("onnx", "float32"))
        pooling = settings.get("pooling", asdict(MEAN))
        return super().read(
            folder,
            settings,
            reader=reader,
            encoder=encoder,
            head=load_record(KernelHead, folder, "head"),
            encoder_weight=settings["encoder_weight"],
            pooling=Pooling(tuple(pooling["modes"]), pooling["skipped"]),
            graph=Graph.read(folder / "encoder") if "onnx" in settings else None,
            **common,
        )

    def features(self, texts: list[str]) -> Any:
        """The last part embeds the texts, once, when it is first called."""
        subwords = self.reader.read(texts) if self.encoder_weight else None
        return super().features(texts), subwords, cache(partial(self._embed, texts, subwords))

    def scores(self, features: Any) -> np.ndarray:
        graph = super().scores(features[0])
        if not self.encoder_weight:
            return graph
        return mix(graph, self.head.scores(self.embeddings(features)), self.encoder_weight)

    def embeddings(self, features: Any) -> np.ndarray:
        return features[2]()

    def known(self, features: Any) -> np.ndarray:
        tokens, subwords, _ = features
        return super().known(tokens) | (subwords is not None and subwords.known)

    def recalling(self, texts: pd.Series, embeddings: np.ndarray | None) -> Self:
        if embeddings is None:
            return self
        return replace(self, recalled=dict(zip(texts, embeddings, strict=True)))

    def _embed(self, texts: list[str], subwords: Subwords | None) -> np.ndarray:
        if self.recalled and all(text in self.recalled for text in texts):
            return np.stack([self.recalled[text] for text in texts])
        read = self.reader.read(texts) if subwords is None else subwords
        if self._session:
            return self._session.embed(read)
        from .sentences import embed

        return self._network.run(lambda network: embed(network, read, self.pooling))

    def _shares(self, text: str, label: int) -> tuple[dict[str, float], float | None]:
        read, exact = words_of(self.reader.part_read(text)), super()._shares(text, label)[0]
        later = (exact.keys() & words_of(text)) - set(read)
        strongest = sorted(later, key=lambda word: (-abs(exact[word]), word))[:LATER_WORDS]
        return omission_shares(self, text, [*read, *strongest], label), None

    @cached_property
    def _session(self) -> Session | None:
        """Under `auto`, int8 keeps to the CPU, whose arithmetic it was trained and scored in."""
        seeks_gpu = self.device == "auto" and self.precision == "float32" and _may_have_gpu()
        asks_torch = seeks_gpu or self.device.startswith("cuda")
        if self.graph is None or (asks_torch and self._network.device.type != "cpu"):
            return None
        return Session(self.graph, self.encoder.encoder)

    @cached_property
    def _network(self) -> Any:
        from ..core.devices import PlacedNetwork
        from .sentences import restore_encoder

        build = partial(restore_encoder, self.encoder.config, self.encoder.encoder)
        return PlacedNetwork(build, self.device)


def _may_have_gpu() -> bool:
    """Look for a driver, as asking torch takes seconds. /dev/kfd is AMD's."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        if not Path("/dev/kfd").exists():
            return False
    return all(map(find_spec, ("torch", "transformers")))
