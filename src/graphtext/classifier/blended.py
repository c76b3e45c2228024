"""TensorGCN blended with a head over a frozen encoder. It imports torch on first use."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from graphtext.classifier.card import quote
from graphtext.classifier.encoder_files import read_encoder, write_encoder
from graphtext.classifier.omission import omission_shares, words_of
from graphtext.classifier.words import WordClassifier
from graphtext.core.records import load_record, save_record
from graphtext.models.blending import KernelHead, mix
from graphtext.models.contexting.results import Weights
from graphtext.text.encoders.subwords import SubwordReader

LATER_WORDS = 30  # that an explanation tries from beyond the encoder's reach


@dataclass(frozen=True, eq=False, kw_only=True)
class BlendClassifier(WordClassifier):
    kind: ClassVar[str] = "blend"
    files: ClassVar[tuple[str, ...]] = (
        *WordClassifier.files,
        *("encoder", "head.json", "head.safetensors"),
    )
    libraries: ClassVar[tuple[str, ...]] = ("psutil", "tokenizers", "torch", "transformers")

    reader: SubwordReader = field(repr=False)
    encoder: Weights = field(repr=False)
    head: KernelHead = field(repr=False)
    encoder_weight: float

    def facts(self) -> dict[str, str]:
        return {
            **{name: fact for name, fact in super().facts().items() if name != "Ignores"},
            "Encoder": f"{quote(self.about['encoder'])}, whose own licence also applies. It reads "
            f"a text's first {self.reader.longest:,} tokens, and has {self.encoder_weight:.0%} "
            "of the vote",
            "Also holds": f"the embeddings of {len(self.head.landmarks):,} training texts, from "
            "which their gist can be recovered",
        }

    def write(self, folder: Path) -> dict[str, Any]:
        save_record(self.head, folder, "head")
        reader = write_encoder(folder, self.encoder, self.reader)
        return super().write(folder) | {"reader": reader, "encoder_weight": self.encoder_weight}

    @classmethod
    def read(cls, folder: Path, settings: dict[str, Any], **common: Any) -> Self:
        encoder, reader = read_encoder(folder, settings["reader"])
        return super().read(
            folder,
            settings,
            reader=reader,
            encoder=encoder,
            head=load_record(KernelHead, folder, "head"),
            encoder_weight=settings["encoder_weight"],
            **common,
        )

    def _scores(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        from graphtext.models.sentences import embed

        graph, known = super()._scores(texts)
        if not (texts and self.encoder_weight):
            return graph, known
        subwords = self.reader.read(texts)
        encoder = self.head.scores(embed(self._network, subwords))
        return mix(graph, encoder, self.encoder_weight), known | subwords.known

    def _known(self, texts: list[str]) -> np.ndarray:
        known = super()._known(texts)
        return known | self.reader.read(texts).known if texts and self.encoder_weight else known

    def _shares(self, text: str, label: int) -> tuple[dict[str, float], float | None]:
        read, exact = words_of(self.reader.part_read(text)), super()._shares(text, label)[0]
        later = (exact.keys() & words_of(text)) - set(read)
        strongest = sorted(later, key=lambda word: (-abs(exact[word]), word))[:LATER_WORDS]
        return omission_shares(self, text, [*read, *strongest], label), None

    @cached_property
    def _network(self) -> Any:
        from graphtext.models.sentences import restore_encoder

        return restore_encoder(self.encoder.config, self.encoder.encoder)
