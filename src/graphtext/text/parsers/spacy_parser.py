"""A `Parser` that runs a spaCy model."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from ...core.errors import GraphtextError
from ...core.files import read_json
from ..spacy_models import find_model, model_identity
from .base import Dependency, ParserSettings

log = logging.getLogger(__name__)

UNUSED_COMPONENTS = ("tagger", "morphologizer", "attribute_ruler", "lemmatizer", "ner", "senter")


@dataclass(frozen=True)
class SpacyParser:
    settings: ParserSettings

    def identity(self) -> object:
        return model_identity(self._folder)

    @contextmanager
    def running(self) -> Iterator[Self]:
        model_language = read_json(self._folder / "meta.json")["lang"]
        language = self.settings.language
        if language not in (None, model_language):
            log.warning(
                "parsing.model=%s is for the language '%s', but the text is read as '%s'. "
                "Correct parsing.model or --language.",
                self.settings.model,
                model_language,
                language,
            )
        yield self

    def parse(self, texts: Sequence[str]) -> Iterator[list[Dependency]]:
        for document in _load(self._folder).pipe(texts, batch_size=64):
            yield [
                Dependency(token.head.text, token.text, token.dep_)
                for token in document
                if token.head.i != token.i
            ]

    @property
    def _folder(self) -> Path:
        if self.settings.model is None:
            raise GraphtextError(
                "A graph needs parses, but there is no spaCy model for this language. Set "
                "parsing.model to one, or use parser=stanza."
            )
        return find_model(self.settings.model)


@lru_cache(maxsize=1)
def _load(folder: Path) -> Any:
    import spacy
    from thinc.api import use_ops

    try:
        # NumPy's matrix product is about three times as fast as the one that spaCy bundles.
        with use_ops("numpy", use_blis=False):
            nlp = spacy.load(folder, exclude=UNUSED_COMPONENTS)
    except Exception as error:  # a missing tokeniser's package, or a damaged file
        raise GraphtextError(
            f"The spaCy model in {folder} cannot be loaded ({str(error).strip()[:300]}). Install "
            "any package that the error names, or delete the folder and fetch the model again."
        ) from error
    if "parser" not in nlp.pipe_names:
        raise GraphtextError(
            f"The spaCy model in {folder} has no dependency parser. Set parsing.model to a model "
            "with a parser, such as en_core_web_sm."
        )
    return nlp
