"""A saved blend: the linear model, a frozen encoder, and the head over its embeddings.

The encoder runs in ONNX Runtime. torch is imported only for a GPU, or if there is no ONNX graph.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache, cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..classifier.card import quote
from ..classifier.encoder_files import public_name, read_encoder, write_encoder
from ..classifier.model import Contributions
from ..classifier.omission import omission_shares
from ..core.lazy import pd
from ..core.records import load_record, save_record
from ..models.kernel_ridge import KernelHead
from ..tensorgcn.predict import WordClassifier
from ..text.encoders.runtime import Graph, Session
from ..text.encoders.sentence_settings import MEAN, Pooling
from ..text.encoders.subwords import Sequences, SubwordReader, Subwords
from ..text.encoders.weights import Weights
from .model import mix
from .passages import PassagePooling, embed_passages

ONNX_LIBRARIES = ("onnxruntime", "psutil", "tokenizers")  # all that a blend in ONNX needs


class BlendFeatures(NamedTuple):
    tokens: Any  # the linear model's features
    subwords: Subwords | None  # None if the head has no weight
    embed: Callable[[], np.ndarray]  # embeds the texts on its first call, and caches the result


@dataclass(frozen=True, eq=False, kw_only=True)
class BlendClassifier(WordClassifier):
    """A trained blend. It inherits the linear model from `WordClassifier`, and adds the head."""

    kind: ClassVar[str] = "blend"
    title: ClassVar[str] = "Blend"
    files: ClassVar[tuple[str, ...]] = (
        *WordClassifier.files,
        *("encoder", "head.json", "head.safetensors", "passages.json", "passages.safetensors"),
    )
    libraries: ClassVar[tuple[str, ...]] = ("psutil", "tokenizers", "torch", "transformers")
    threaded: ClassVar[bool] = False

    reader: SubwordReader = field(repr=False)
    encoder: Weights = field(repr=False)
    head: KernelHead = field(repr=False)
    encoder_weight: float
    pooling: Pooling = MEAN
    graph: Graph | None = field(default=None, repr=False)
    passages: PassagePooling | None = field(default=None, repr=False)  # None before version 5
    # Embeddings by text, from the training run. They are not saved.
    cached_embeddings: dict[str, np.ndarray] | None = field(default=None, repr=False)

    @property
    def precision(self) -> str:
        return "int8" if self.graph and self.graph.is_int8 else "float32"

    @classmethod
    def from_parts(
        cls,
        word_model: WordClassifier,
        encoder_name: str,
        reader: SubwordReader,
        encoder: Weights,
        head: KernelHead,
        encoder_weight: float,
        pooling: Pooling,
        graph: Graph | None,
        passages: PassagePooling,
    ) -> Self:
        """Add an encoder and its head to a linear model."""
        blend = cls(
            **{field.name: getattr(word_model, field.name) for field in fields(word_model)},
            reader=reader,
            encoder=encoder,
            head=head,
            encoder_weight=encoder_weight,
            pooling=pooling,
            graph=graph,
            passages=passages,
        )
        return blend.with_facts(encoder=public_name(encoder_name))

    def facts(self) -> dict[str, str]:
        return {
            **{name: fact for name, fact in super().facts().items() if name != "Ignores"},
            "Encoder": f"{quote(self.about['encoder'])}, whose own licence also applies. It reads "
            f"a text's first {self.reader.limit:,} tokens, runs in {self.precision}, and has "
            f"{self.encoder_weight:.0%} of the vote",
        }

    def holds(self) -> list[str]:
        return [
            *super().holds(),
            f"The embeddings of {len(self.head.landmarks):,} training texts. A text's gist can be "
            "recovered from one, and a guess at the whole text can be checked.",
        ]

    @classmethod
    def libraries_for(cls, settings: dict[str, Any]) -> tuple[str, ...]:
        return ONNX_LIBRARIES if "onnx" in settings else cls.libraries

    def write(self, folder: Path) -> dict[str, Any]:
        save_record(self.head, folder, "head")
        reader = write_encoder(folder, self.encoder, self.reader, self.precision)
        settings = {"encoder_weight": self.encoder_weight, "pooling": asdict(self.pooling)}
        if self.passages:
            save_record(self.passages, folder, "passages")
        if self.graph:
            self.graph.write(folder / "encoder")
            settings["onnx"] = self.precision
        return super().write(folder) | {"reader": reader, **settings}

    @classmethod
    def read(cls, folder: Path, settings: dict[str, Any], **common: Any) -> Self:
        encoder, reader = read_encoder(folder, settings["reader"], settings.get("onnx", "float32"))
        pooling = settings.get("pooling", asdict(MEAN))
        passages = load_record(PassagePooling, folder, "passages") if reader.max_tokens else None
        return super().read(
            folder,
            settings,
            reader=reader,
            encoder=encoder,
            head=load_record(KernelHead, folder, "head"),
            encoder_weight=settings["encoder_weight"],
            pooling=Pooling(tuple(pooling["modes"]), pooling["skipped"]),
            graph=Graph.read(folder / "encoder") if "onnx" in settings else None,
            passages=passages,
            **common,
        )

    def features(self, texts: list[str]) -> Any:
        subwords = self.reader.read(texts) if self.encoder_weight else None
        embed = cache(partial(self._embed, texts, subwords))
        return BlendFeatures(super().features(texts), subwords, embed)

    def scores(self, features: Any) -> np.ndarray:
        word_scores = super().scores(features.tokens)
        if not self.encoder_weight:
            return word_scores
        return mix(word_scores, self.head.scores(self.embeddings(features)), self.encoder_weight)

    def embeddings(self, features: Any) -> np.ndarray:
        return features.embed()

    def message_inputs(self, features: Any) -> Any:
        return self.embeddings(features)

    def known(self, features: Any) -> np.ndarray:
        tokens, subwords, _ = features
        return super().known(tokens) | (subwords is not None and subwords.known)

    def cuts(self, texts: list[str]) -> list[bool]:
        return self.reader.cuts(texts) if self.encoder_weight else super().cuts(texts)

    def with_cached_embeddings(self, texts: pd.Series, embeddings: np.ndarray | None) -> Self:
        """Return a copy that looks these texts' embeddings up, and does not compute them again."""
        if embeddings is None:
            return self
        return replace(self, cached_embeddings=dict(zip(texts, embeddings, strict=True)))

    def _embed(self, texts: list[str], subwords: Subwords | None) -> np.ndarray:
        if self.cached_embeddings and all(text in self.cached_embeddings for text in texts):
            return np.stack([self.cached_embeddings[text] for text in texts])
        if subwords is None:
            subwords = self.reader.read(texts)
        if self.passages is None or subwords.splits is None:
            return self._encode(subwords)
        return np.stack(list(map(self.passages.pool, embed_passages(self._encode, subwords))))

    def _encode(self, sequences: Sequences) -> np.ndarray:
        if self._session:
            return self._session.embed(sequences)
        from .sentences import embed

        return self._network.run(lambda network: embed(network, sequences, self.pooling))

    def _contributions(self, text: str, label: int) -> Contributions:
        return omission_shares(self, text, label), None

    @cached_property
    def _session(self) -> Session | None:
        """The ONNX Runtime session, or None if the encoder runs in torch.

        Under `device=auto` an int8 model stays on the CPU, where it was trained and scored.
        """
        may_use_gpu = self.device == "auto" and self.precision == "float32" and _may_have_gpu()
        wants_gpu = may_use_gpu or self.device.startswith("cuda")
        if self.graph is None or (wants_gpu and self._network.device.type != "cpu"):
            return None
        return Session(self.graph, self.encoder.encoder)

    @cached_property
    def _network(self) -> Any:
        from ..core.devices import PlacedNetwork
        from .sentences import restore_encoder

        build = partial(restore_encoder, self.encoder.config, self.encoder.encoder)
        return PlacedNetwork(build, self.device)


def _may_have_gpu() -> bool:
    """Look for an NVIDIA or AMD driver, because importing torch to ask it takes seconds."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        if not Path("/dev/kfd").exists():
            return False
    return all(map(find_spec, ("torch", "transformers")))
