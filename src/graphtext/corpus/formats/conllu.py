"""CoNLL-U: parsed sentences, grouped into documents. Comments such as `# label` become columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ...core.errors import GraphtextError
from ..cells import Grid, Row, quoted
from .base import InputFile
from .decoding import TextFile

SUFFIXES = (".conllu", ".conll")
COLUMNS = 10
OPENING = re.compile(r"#\s*(newdoc\b|(sent_id|text|global\.columns)\s*=)", re.IGNORECASE)
STRUCTURAL_COMMENT = re.compile(r"text|sent_id|(newdoc|newpar|global)\b.*")
MAX_COMMENT_COLUMNS = 100


class Word(NamedTuple):
    form: str
    head: int  # from 1; 0 for the root, or for a word with no head given
    relation: str


@dataclass
class Token:
    """A word as it is written, or a contraction of several."""

    form: str
    space_after: bool
    words: list[Word] = field(default_factory=list)


@dataclass
class Sentence:
    line: int
    comments: dict[str, str] = field(default_factory=dict)
    tokens: list[Token] = field(default_factory=list)

    @property
    def text(self) -> str:
        joined = "".join(token.form + " " * token.space_after for token in self.tokens)
        return self.comments.get("text") or joined.strip()

    @property
    def starts_document(self) -> bool:
        return any(name.startswith("newdoc") for name in self.comments)


def read(file: InputFile) -> Grid | None:
    lines = file.first_lines
    has_word = any(line.startswith("1\t") and line.count("\t") == COLUMNS - 1 for line in lines)
    is_conllu = has_conllu_suffix(file.path) or (has_word and any(map(OPENING.match, lines)))
    if not is_conllu or file.options.separator:
        return None
    return _read_documents(file.text, file.labelled)


def has_conllu_suffix(path: str | Path) -> bool:
    return Path(path).suffix.lower() in SUFFIXES


def read_sentences(file: TextFile) -> Iterator[Sentence]:
    block: list[tuple[int, str]] = []
    has_words = False
    for number, line in enumerate(chain(file.lines(), [""]), 1):  # a blank line ends the last
        line = line.strip(" \t\r\n")
        if has_words and line[:1] in ("", "#"):
            yield _parse_sentence(file.path.name, block)
            block, has_words = [], False
        if line:
            block.append((number, line))
            has_words = line[0] != "#"


def _read_documents(file: TextFile, labelled: bool) -> Grid:
    """A document runs from one `# newdoc` to the next. With none, each sentence is one."""
    names: dict[str, None] = {}
    has_newdoc = False
    for sentence in read_sentences(file):
        has_newdoc |= sentence.starts_document
        if len(names) < MAX_COMMENT_COLUMNS:
            names |= {
                name: None for name in sentence.comments if not STRUCTURAL_COMMENT.fullmatch(name)
            }
    if labelled and not names:
        raise GraphtextError(
            f"{file.path.name} has no labels. Put a comment such as `# label = sport` before "
            "each document, or train on a table with parser=conllu,parsing.conllu=THIS_FILE."
        )

    def row(document: list[Sentence]) -> Row:
        values = (dict.fromkeys(s.comments.get(name, "") for s in document) for name in names)
        cells = (", ".join(filter(None, distinct)) for distinct in values)
        return Row(document[0].line, [" ".join(s.text for s in document), *cells])

    def rows() -> Iterator[Row]:
        document: list[Sentence] = []
        for sentence in read_sentences(file):
            if document and (sentence.starts_document or not has_newdoc):
                yield row(document)
                document = []
            document.append(sentence)
        if document:
            yield row(document)

    return Grid(file.path.name, rows(), ["text", *names], "line")


def _parse_sentence(name: str, lines: list[tuple[int, str]]) -> Sentence:
    sentence = Sentence(lines[0][0])
    words = contraction_end = max_head = 0
    for number, line in lines:
        if line[0] == "#":
            key, equals, value = (part.strip() for part in line[1:].partition("="))
            if equals or key.lower().startswith("newdoc"):
                sentence.comments[key.lower()] = value
            continue
        cells = line.split("\t")
        if len(cells) != COLUMNS:
            raise GraphtextError(
                f"{name}, line {number} is {quoted(line)}. In CoNLL-U a word has {COLUMNS} "
                "columns with tabs between them, and a comment starts with #."
            )
        word_id, form, *_, head, relation, _, extras = cells
        token = Token(form, "spaceafter=no" not in extras.lower())
        if span := re.fullmatch(r"\d{1,9}-(\d{1,9})", word_id):
            sentence.tokens.append(token)
            contraction_end = int(span[1])
        elif "." not in word_id:  # else an empty node, which is not in the text
            words += 1
            if word_id != str(words) or not re.fullmatch(r"\d{1,9}|_", head):
                raise GraphtextError(
                    f"{name}, line {number} has the ID {quoted(word_id)} and the HEAD "
                    f"{quoted(head)}. Number each sentence's words from 1, give the head's "
                    "number, and leave an empty line between sentences."
                )
            if words > contraction_end:
                sentence.tokens.append(token)
            word = Word(form, 0 if head == "_" else int(head), relation)
            sentence.tokens[-1].words.append(word)
            max_head = max(max_head, word.head)
    if max_head > words:
        raise GraphtextError(
            f"{name}: the sentence at line {sentence.line} has {words} words, but a HEAD of "
            f"{max_head}. Restore its missing lines, and remove any empty line inside it."
        )
    return sentence
