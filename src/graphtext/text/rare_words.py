"""Which words and word pairs a model may hold, given that it will be shared.

A password, a booking code or a handle is usually in a single text. So a word or a pair is kept only
if it is *shared*: two texts have it that are not near-copies of each other.

That rule alone costs a small corpus several points of accuracy, because half of its ordinary words
are in one text. So *everyday* words are kept too. These are on a public list of the language's
commonest words, and the text writes them as words, not as part of a code, a handle or a name.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import regex
from scipy.sparse import csr_array

from ..core.lazy import pd
from .term_weights import entry_rows
from .tokens import UNSPACED, fold

MANY_ROWS = 10
MAX_NAME = 3  # words, as in a shop's name
MAX_ABBREVIATION = 3  # letters, as in USD; too few for a secret
CAPITALISES_NOUNS = ("de",)

_LETTERS = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]++"
# A word between spaces, with only quotes and punctuation around it. Group 1 is a sentence's start.
_ALONE = regex.compile(
    rf"""(?xV1)
    (?: (^|[.!?]\s|\n) | (?<=[\s{UNSPACED}]) )
    [\p{{Ps}}\p{{Pi}}"'¿¡]{{0,3}}+ ({_LETTERS})
    (?= (?:['’]\p{{L}}{{1,2}}+)? [\p{{Pe}}\p{{Pf}}\p{{Terminal_Punctuation}}"'…]{{0,5}}+
        (?:[\s{UNSPACED}]|$) )
    """
)
# A password may be an ordinary word, so a text that speaks of one gives only its shared words.
_CREDENTIALS = regex.compile(
    r"(?i)pass ?(?:word|phrase|code)|user ?name|credential|booking|(?:pass|kenn)wort|mot de passe"
    r"|\b(?:pwd?|pass|secret|code|key|log(?:ged)? ?[io]n|sign ?in)\b"
    r"|contraseña|senha|wachtwoord|hasł|şifre|парол|密[码碼]|パスワード|비밀번호"
)
_UNSPACED = regex.compile(rf"[{UNSPACED}\p{{Katakana}}]")
_SIGN = regex.compile(r"[^\p{L}\p{N}]+")


@dataclass(frozen=True)
class Copies:
    """Which texts are copies of each other.

    Many rows may look alike and still be no one person's: a form that each fills in with its own
    numbers, or a bare name, as on a bank statement. The words of `MANY_ROWS` such rows are shared.
    """

    ids: np.ndarray  # [texts]: near-copies share one
    is_form: np.ndarray  # [texts]

    @classmethod
    def among(cls, texts: Sequence[str]) -> "Copies":
        from ..corpus.splits.copies import copy_ids  # predicting needs no pandas

        rows = pd.DataFrame({"text": list(texts)}, dtype=object)
        ids = copy_ids(rows)
        is_form, seen = np.zeros(len(ids), bool), set()
        for row in np.flatnonzero(np.bincount(ids)[ids] >= MANY_ROWS).tolist():
            words = tuple(fold(texts[row]).split())
            if "@" not in texts[row] and not _CREDENTIALS.search(texts[row]):
                is_form[row] = words not in seen or _is_name(words)
                seen.add(words)
        return cls(ids.astype(np.int32), is_form)

    def at(self, rows: np.ndarray) -> "Copies":
        return Copies(self.ids[rows], self.is_form[rows])


def is_shared(counts: csr_array, copies: Copies) -> np.ndarray:
    """Return whether each column of `counts`, [texts, words or pairs], is shared."""
    columns, texts = counts.indices, copies.ids[entry_rows(counts)]
    one_text = np.zeros(counts.shape[1], texts.dtype)
    one_text[columns] = texts
    shared = rows_with(counts[np.flatnonzero(copies.is_form)]) >= MANY_ROWS
    shared[columns[texts != one_text[columns]]] = True
    return shared


def everyday_words(
    words: Sequence[str],
    counts: csr_array,
    texts: Sequence[str],
    language: str | None,
    among: np.ndarray,
) -> np.ndarray:
    """Return whether each word is an everyday word or an emoji. Only those `among` are tried."""
    if language is None:
        return np.zeros(len(words), bool)
    common = _common_words(language)
    is_common = among & np.array([word.casefold() in common for word in words], bool)
    with_common = np.flatnonzero(counts @ is_common).tolist()
    rows = [row for row in with_common if not _CREDENTIALS.search(texts[row])]
    is_common &= rows_with(counts[rows]) > 0
    alone = {fold(word) for row in rows for word in _written_as_words(texts[row], language)}
    is_word = [word in alone or bool(_UNSPACED.match(word)) for word in words]
    is_sign = [bool(_SIGN.fullmatch(word)) for word in words]
    return (is_common & np.array(is_word, bool)) | (among & np.array(is_sign, bool))


def _is_name(words: tuple[str, ...]) -> bool:
    """In a script with no spaces, a word is about two characters."""
    return len(words) + len(_UNSPACED.findall("".join(words))) // 2 <= MAX_NAME


def _written_as_words(text: str, language: str) -> list[str]:
    """Return the words that stand alone, with no capital letter unless grammar asks for one."""
    found = []
    for match in _ALONE.finditer(text):
        may_have_capital = match[1] is not None or language in CAPITALISES_NOUNS
        rest = match[2][may_have_capital:]
        if rest == rest.lower() or len(match[2]) <= MAX_ABBREVIATION:
            found.append(match[2])
    return found


@cache
def _common_words(language: str) -> frozenset[str]:
    """Return the words that are at least one in a million of a language, if wordfreq has it."""
    import wordfreq

    if language not in wordfreq.available_languages("small"):
        return frozenset()
    return frozenset(wordfreq.iter_wordlist(language, "small"))


def rows_with(counts: csr_array) -> np.ndarray:
    return np.bincount(counts.indices, minlength=counts.shape[1])
