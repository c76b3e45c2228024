"""A `Parser` that looks parses up in the user's own CoNLL-U files."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from ...core.errors import GraphtextError
from ...core.files import files_under, sha256
from ...core.unicode import normalize
from ...corpus.formats.conllu import Sentence, has_conllu_suffix, read_sentences
from ...corpus.formats.decoding import TextFile
from .base import Dependency, Parse, ParserSettings, spell_words

log = logging.getLogger(__name__)

PREFIX_LENGTH = 8  # sentences are indexed by this many of their first characters


@dataclass(frozen=True)
class ConlluParser:
    """Finds each document's sentences by their text, so the files' order and ids do not matter."""

    settings: ParserSettings
    parallel: ClassVar[bool] = True  # a worker would only read the files again
    whole_texts: ClassVar[bool] = True

    def identity(self) -> object:
        return [sha256(file) for file in self._files]

    def parse(self, texts: Sequence[str]) -> Iterator[Parse]:
        for text in texts:
            yield self._parse(_normalise(text))

    def _parse(self, text: str) -> Parse:
        """Split the text into known sentences by depth-first search, the longest first."""
        came_from, stack = {0: 0}, [0]
        while stack and len(text) not in came_from:
            at = stack.pop()
            indexed_lengths = self._lengths_by_prefix.get(text[at : at + PREFIX_LENGTH], ())
            for length in sorted({*range(1, PREFIX_LENGTH), *indexed_lengths}):
                end = at + length
                if end <= len(text) and end not in came_from and text[at:end] in self._parses:
                    came_from[end] = at
                    stack.append(end)
        if len(text) not in came_from:
            at = max(came_from)
            return LookupError(f"parsing.conllu has no sentence for '{text[at : at + 30]}'")
        sentences, end = [], len(text)
        while end:
            sentences.append(self._parses[text[came_from[end] : end]])
            end = came_from[end]
        return [dependency for sentence in reversed(sentences) for dependency in sentence]

    @cached_property
    def _parses(self) -> dict[str, list[Dependency]]:
        parses: dict[str, list[Dependency]] = {}
        notes: list[str] = []
        for file in self._files:
            for sentence in read_sentences(TextFile.at(file, None, notes)):
                found = _dependencies(sentence)
                for text in (sentence.text, "".join(token.form for token in sentence.tokens)):
                    parses.setdefault(_normalise(text), found)
        for note in notes:
            log.info("  %s", note)
        if not any(parses.values()):
            raise GraphtextError(
                f"{', '.join(self.settings.conllu)} holds no dependencies. Fill the HEAD and "
                "DEPREL columns, or parse the text with parser=spacy."
            )
        return parses

    @cached_property
    def _lengths_by_prefix(self) -> dict[str, set[int]]:
        lengths = defaultdict(set)
        for sentence in self._parses:
            lengths[sentence[:PREFIX_LENGTH]].add(len(sentence))
        return lengths

    @cached_property
    def _files(self) -> list[Path]:
        fix = "Set parsing.conllu to a CoNLL-U file, or to a folder of .conllu files."
        if not self.settings.conllu:
            raise GraphtextError(f"parser=conllu needs your parses. {fix}")
        files = []
        for name in self.settings.conllu:
            path = Path(name).expanduser()
            found = [f for f in files_under(path) if f == path or has_conllu_suffix(f)]
            if not found:
                raise GraphtextError(f"There is no CoNLL-U file at {path}. {fix}")
            files += found
        return files


def _normalise(text: str) -> str:
    """Remove white space and letter case, which the user's tokeniser may have changed."""
    return "".join(normalize("NFKC", text).casefold().split())


def _dependencies(sentence: Sentence) -> list[Dependency]:
    words = [word for token in sentence.tokens for word in token.words]
    spellings = [
        spelling
        for token in sentence.tokens
        for spelling in spell_words(token.form, [word.form for word in token.words])
    ]
    return [
        Dependency(spellings[word.head - 1], dependent, word.relation)
        for word, dependent in zip(words, spellings, strict=True)
        if word.head
    ]
