"""A few checksums for each text, such that near-copies have one in common.

Each level ignores more than the one before it:

- EXACT: letter case and spacing.
- WORDS: punctuation, links, addresses, @handles, dates, and codes such as ticket numbers.
- BODY: greetings, signatures, and sentences that many texts of the corpus share.
- SPELT: names inside sentences, and typing mistakes.
- MOST: any two words of a long text.
- EDIT: any one word of a text of middling length.
"""

import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, combinations
from zlib import crc32

import numpy as np
import regex

from ...core.unicode import normalize
from ..table import duplicate_key
from .variants import corrections, without_names

EXACT, WORDS, BODY, SPELT, MOST, EDIT = range(6)

MIN_BODY = 3  # words
MAX_GREETING = 3  # words in one clause of a greeting or a signature
MAX_SIGNATURE = 16  # words, from "thanks" or "regards" on
MIN_SPELT = 5  # words
MIN_EDITED = 13  # words that two texts share, if they differ in one
LONG_TEXT = 20  # words
# Words are dealt into buckets. Replacing two words changes at most four, so two stay as they were.
BUCKETS = 6
MIN_BUCKET_WORDS = 7  # different words in those two; unrelated texts may share fewer

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_LINK = re.compile(r"(?:https?://|www\.)[!-~]+|(?<![a-z0-9_.+-])[a-z0-9_.+-]*@\w+(?:[.-]\w+)*")
_DATE = re.compile(
    rf"""(?ax)\b(?:
      \d{{1,4}}[-/.年년]\ ?\d\d?[-/.月월]\ ?\d{{1,4}}[日일t]?
    | \d\d?:\d\d(?::\d\d)?(?:z|\ ?[ap]m\b)?
    | {_DAY}\ (?:de\ )?[^\s\d]{{3,12}}\ (?:de\ )?(?:19|20)\d\d\b
    | (?:{_DAY}\ (?:of\ )?{_MONTH}|{_MONTH}\.?\ {_DAY})\b(?:,?\ \d{{4}}\b)?
    )"""
)
_CODE = re.compile(r"(?<![a-z\d])(?:(?:ticket|ref|case|id)\W{1,3})?((?=[a-z]*\d)[a-z\d]{2,})")
_CAPITALS = re.compile(r"\b[A-Z]{5,8}\b")
_DIGIT, _LONG_NUMBER = re.compile(r"\d"), re.compile(r"\d{5}")
# These are greetings and endings even with no punctuation to set them apart.
_GREETING = re.compile(
    r"^\W*(?:(?:re|fwd?|aw|rt|(?:hi|hello|hey|dear|good (?:morning|afternoon|evening))"
    r"(?: (?:there|team|all|support|sir|madam))*)\b\W*)+"
)
_ENDING = re.compile(
    r"\b(?:(?:many )?thanks|thank you|(?:best |kind )?regards|cheers|sincerely|sent from my)\b"
)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_CHARACTER, _EMOJI = regex.compile(f"[{_UNSPACED}]"), regex.compile(r"\p{So}")
_SMILEY = re.compile(r"[:;]-?([()])(?!\w)")
_ALONE = regex.compile(rf"[{_UNSPACED}\p{{So}}\p{{Sc}}]")
_CLAUSE_END = regex.compile(r"[\p{Terminal_Punctuation}\p{Ps}\p{Pe}\n|–—]")
_LETTER = regex.compile(r"(?V1)[[\p{L}\p{M}\p{N}+]--\p{Variation_Selector}]")


@dataclass(frozen=True)
class Fingerprints:
    """Parallel arrays: a checksum, the position of its text, and its level."""

    checksums: np.ndarray
    rows: np.ndarray
    levels: np.ndarray

    def where(self, kept: np.ndarray) -> "Fingerprints":
        return Fingerprints(self.checksums[kept], self.rows[kept], self.levels[kept])


def fingerprints(texts: Sequence[str]) -> Fingerprints:
    """Return the checksums of every text that is not empty."""
    # A code or a sentence that is in many texts is part of the corpus's language.
    many = min(max(10, 0.03 * len(texts)), 50)
    plain = [_without_links_and_dates(text) for text in _without_letter_codes(texts)]
    uses = Counter(code for text in plain if _DIGIT.search(text) for code in {*_CODE.findall(text)})
    meaningful = {code for code, count in uses.items() if count >= many}
    for row, text in enumerate(plain):
        plain[row] = _as_clauses(_without_codes(text, meaningful))
    uses = Counter(clause for text in set(plain) for clause in {*text.split("\n")})
    boilerplate = {clause for clause, count in uses.items() if count >= many}

    meant = corrections(plain)

    checksums, rows, levels = bytearray(), array("i"), array("b")
    for row, (text, clauses) in enumerate(zip(texts, plain, strict=True)):
        body = nameless = _bodies(clauses, boilerplate)
        if (rest := without_names(text)) != text:
            rest = _as_clauses(_without_codes(_without_links_and_dates(rest), meaningful))
            nameless = _bodies(rest, boilerplate)
        for level, key in chain(_keys(text, clauses, body), _loose_keys(nameless[-1], meant)):
            if key:
                checksums += blake2b(key.encode(errors="replace"), digest_size=8).digest()
                rows.append(row)
                levels.append(level)
    return Fingerprints(np.frombuffer(checksums, "<i8"), np.asarray(rows), np.asarray(levels))


def _without_letter_codes(texts: Sequence[str]) -> Iterator[str]:
    """Remove codes such as XKQPLM: a text's only word in capitals, if no other text has it."""
    found = [codes[0] if len(codes := _CAPITALS.findall(t)) == 1 else "" for t in texts]
    wanted = {code.lower() for code in found if code}
    words = (wanted.intersection(t.lower().translate(_SPACING).split()) for t in texts if wanted)
    uses = Counter(chain.from_iterable(words))
    for text, code in zip(texts, found, strict=True):
        is_code = uses[code.lower()] == 1 and not text.isupper()
        yield text.replace(code, " ") if is_code else text


def _without_links_and_dates(text: str) -> str:
    if not text.isascii():
        text = normalize("NFKC", text)
    text = text.casefold()
    if "@" in text or "://" in text or "www." in text:
        text = _LINK.sub(" ", text)
    return _DATE.sub(" ", text) if _DIGIT.search(text) else text


def _without_codes(text: str, meaningful: Collection[str]) -> str:
    """Remove numbers and codes. If they are most of the text, remove only the long numbers."""
    if not _DIGIT.search(text):
        return text
    rest = _CODE.sub(lambda code: code[0] if code[1] in meaningful else " ", text)
    if 3 * len("".join(rest.split())) >= len("".join(text.split())):
        return rest
    rest = _CODE.sub(lambda code: " " if _LONG_NUMBER.search(code[1]) else code[0], text)
    return rest if any(map(str.isalpha, rest)) else text


class _Spacing(dict[int, str]):
    """A table for `str.translate`. It puts spaces between words, and line ends between clauses."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if _ALONE.match(character):
            self[code] = f" {character} "
        elif _LETTER.match(character):
            self[code] = character
        else:
            self[code] = "\n" if _CLAUSE_END.match(character) else " "
        return self[code]


_SPACING = _Spacing({ord("'"): "", ord("’"): ""})


def _as_clauses(text: str) -> str:
    """Return the words and emoji, with a line for each clause."""
    text = _SMILEY.sub(lambda smiley: "☺" if smiley[1] == ")" else "☹", text)
    text = _ENDING.sub("\n\\g<0>", _GREETING.sub("", text).replace(" -", "\n"))
    lines = text.translate(_SPACING).split("\n")
    return "\n".join([" ".join(words) for line in lines if (words := line.split())])


def _bodies(lines: str, boilerplate: Collection[str]) -> list[list[str]]:
    """Return the text's clauses with ever more cut away. The last list is its body."""
    clauses = lines.split("\n")
    if len(clauses) == 1:
        return [clauses]
    unsigned = _unsigned(clauses)
    trimmed = _trimmed(unsigned)
    own = [clause for clause in unsigned if clause not in boilerplate or _EMOJI.search(clause)]
    return [unsigned, trimmed, _trimmed(own) or trimmed]


def _keys(text: str, lines: str, bodies: list[list[str]]) -> Iterator[tuple[int, str]]:
    """Yield the text's keys with their levels. Spaces are left out, so `e-mail` is `email`."""
    yield EXACT, duplicate_key(text)
    whole = "".join(lines.split())
    yield WORDS, whole
    for key in {"".join(part).replace(" ", "") for part in bodies if _length(part) >= MIN_BODY}:
        if key != whole:
            yield BODY, key
    if _length(bodies[-1]) >= LONG_TEXT:
        yield from ((MOST, key) for key in _bucket_keys(" ".join(bodies[-1]).split()))


def _loose_keys(body: list[str], meant: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    """Yield the keys of a body that has lost its names. A word can be added, cut or changed."""
    words = [meant.get(word, word) for clause in body for word in clause.split()]
    if (length := _length(body)) >= MIN_SPELT:
        yield SPELT, "".join(words)
    if length >= MIN_EDITED and length <= LONG_TEXT:
        yield EDIT, " ".join(words)
        if length > MIN_EDITED:
            for cut, word in enumerate(words):
                if word.isalpha():  # an emoji or a number that is still here has a meaning
                    yield EDIT, " ".join(words[:cut] + words[cut + 1 :])


def _unsigned(clauses: list[str]) -> list[str]:
    """Cut off an ending such as "kind regards" and the signature after it."""
    for start in range(max(1, len(clauses) - MAX_SIGNATURE), len(clauses)):
        if _ENDING.match(clauses[start]) and _length(clauses[start:]) <= MAX_SIGNATURE:
            return clauses[:start]
    return clauses


def _trimmed(clauses: list[str]) -> list[str]:
    """Drop the short clauses at each end: in any language, these greet and sign."""
    lengths = [LONG_TEXT if _EMOJI.search(clause) else _length([clause]) for clause in clauses]
    kept = [index for index, length in enumerate(lengths) if length > MAX_GREETING]
    kept = kept or [index for index, length in enumerate(lengths) if length >= MIN_BODY]
    return clauses[kept[0] : kept[-1] + 1] if kept else clauses


def _bucket_keys(words: list[str]) -> Iterator[str]:
    buckets: list[list[str]] = [[] for _ in range(BUCKETS)]
    for word in words:
        buckets[crc32(word.encode()) % BUCKETS].append(word)
    parts = [(" ".join(bucket), len(set(bucket))) for bucket in buckets]
    for (first, size), (second, other_size) in combinations(parts, 2):
        if size + other_size >= MIN_BUCKET_WORDS:
            yield f"{first}\n{second}"


def _length(clauses: list[str]) -> float:
    """Count words. In a script with no spaces, a word is about two characters."""
    text = " ".join(clauses)
    return text.count(" ") + 1 - (0 if text.isascii() else len(_CHARACTER.findall(text)) / 2)
