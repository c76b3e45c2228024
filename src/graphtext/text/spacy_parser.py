"""spaCy behind the `Parser` interface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from graphtext.core.errors import GraphtextError
from graphtext.text.parsing import Dependency, ParserSettings
from graphtext.text.spacy_models import find_model, model_identity

UNUSED = ("tagger", "morphologizer", "attribute_ruler", "lemmatizer", "ner", "senter")


@dataclass(frozen=True)
class SpacyParser:
    settings: ParserSettings

    def identity(self) -> object:
        return model_identity(find_model(self.settings.model))

    def parse(self, texts: Sequence[str]) -> Iterator[list[Dependency]]:
        for document in _load(find_model(self.settings.model)).pipe(texts, batch_size=64):
            yield [
                Dependency(token.head.text, token.text, token.dep_)
                for token in document
                if token.head.i != token.i
            ]


@lru_cache(maxsize=1)
def _load(folder: Path) -> Any:
    import spacy

    language = spacy.load(folder, exclude=UNUSED)
    if "parser" not in language.pipe_names:
        raise GraphtextError(
            f"The spaCy model in {folder} has no dependency parser. Set parsing.model to one "
            "that has, such as en_core_web_sm."
        )
    return language
