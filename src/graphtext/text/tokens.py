"""Splits text into words, by the papers' cleaning for the benchmarks or else by Unicode rules.

`scanning.py` finds the same tokens in bulk, so a change to these rules must be made there too.
"""

import re
from collections.abc import Callable
from typing import Literal

import regex

from ..core.unicode import normalize

# Those that end in -1 know no emoji sequences. Models saved before format version 5 use them.
Cleaning = Literal["unicode", "pairs", "turkic", "paper", "unicode-1", "pairs-1"]

EMAIL, NUMBER = "<email>", "<number>"

_PAPER_DISCARDS = re.compile(r"[^A-Za-z0-9(),!?'`]")
_PAPER_CLITICS = re.compile(r"'s|'ve|n't|'re|'d|'ll")
_PAPER_MARKS = re.compile(r"[,!()?]")

# Repeats are bounded or possessive, so matching takes linear time on any text.
_EMAIL = regex.compile(r"(?<![\w.+%-])[\w.+%'-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}")
_LONG_NUMBER = re.compile(r"\d{5}|\d(?:[ ./()-]{0,2}\d){6}")
UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = regex.compile(f"[{UNSPACED}]")
LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}\p{{Variation_Selector}}]]"
SIGN = r"[!?%\p{Sc}\p{Extended_Pictographic}]"
_CLITIC = rf"(?:n't|'(?:s|ve|re|d|ll|m))(?!{LETTER})"
_TOKEN = regex.compile(
    rf"""(?xV1)
      \d(?:[\ ./()\-]{{0,2}}\d){{6,}}+{LETTER}*+    # a phone, card or account number
    | {LETTER}++(?!'t)                              # a word
    | {LETTER}+?(?={_CLITIC}) | {_CLITIC}           # English clitics, split as parsers split them
    | {LETTER}++
    | [{UNSPACED}]\p{{M}}*+                         # scripts without spaces: a character at a time
    | {SIGN} | {EMAIL}
    """
)
_TONE_OR_STYLE = r"[\p{Emoji_Modifier}\p{Variation_Selector}]"
_EMOJI = rf"\p{{Extended_Pictographic}}{_TONE_OR_STYLE}{{0,2}}"
EMOJI_SEQUENCE = "|".join(
    (
        r"\p{Regional_Indicator}{1,2}",  # a country's flag
        r"🏴[\U000e0020-\U000e007f]{1,9}",  # a region's flag, such as Scotland's
        r"[0-9#*]\ufe0f?\u20e3",  # a keycap
        rf"{_EMOJI}(?:\u200d{_EMOJI}){{1,8}}",  # several emoji, joined into one
    )
)
IN_EMOJI_SEQUENCE = regex.compile(r"[\p{Regional_Indicator}\U000e0020-\U000e007f\u20e3\u200d]")
_EMOJI_SEQUENCE, _TONES_AND_STYLES = map(regex.compile, (f"({EMOJI_SEQUENCE})", _TONE_OR_STYLE))
_DOTTED_I, _DOTLESS_I = re.compile("[İIi]\u0307+|İ"), re.compile("I(?![\u0300-\u036f])")
_INVISIBLE = str.maketrans({"’": "'", "\u00ad": None, "\u200c": None, "\u200d": None})


def paper_tokens(text: str) -> list[str]:
    """Clean as TextGCN and TensorGCN do. This destroys any text that is not English."""
    text = _PAPER_DISCARDS.sub(" ", text)
    text = _PAPER_CLITICS.sub(r" \g<0>", text)
    return _PAPER_MARKS.sub(r" \g<0> ", text).lower().split()


def unicode_tokens(text: str) -> list[str]:
    """Return the words in lower case, and any emoji, currency signs and `! ? %`.

    E-mail addresses and long numbers are masked, to keep them out of a shared model.
    """
    return _with_emoji_sequences(_words, text)


def _words(text: str) -> list[str]:
    text = _fold_and_mask_emails(text)
    tokens = _TOKEN.findall(text)
    if _LONG_NUMBER.search(text):
        return [NUMBER if _LONG_NUMBER.search(token) else token for token in tokens]
    return tokens


def pair_tokens(text: str) -> list[str]:
    """Return `unicode_tokens`, plus each pair of adjacent characters in a script without spaces.

    Most Chinese words are two characters long, so the pairs replace a word segmenter, and a saved
    model needs none.
    """
    return _with_emoji_sequences(_words_and_pairs, text)


def _words_and_pairs(text: str) -> list[str]:
    tokens: list[str] = []
    previous_end = -1
    for match in _TOKEN.finditer(_fold_and_mask_emails(text)):
        token = match[0]
        if _UNSPACED.match(token):
            if match.start() == previous_end:
                tokens.append(tokens[-1] + token)
            previous_end = match.end()
        tokens.append(NUMBER if _LONG_NUMBER.search(token) else token)
    return tokens


def turkic_tokens(text: str) -> list[str]:
    """Return `unicode_tokens` for Turkish or Azerbaijani."""
    return unicode_tokens(lower_turkic_i(text))


def lower_turkic_i(text: str) -> str:
    """Put I and İ in lower case as Turkish and Azerbaijani do: I is the capital of ı, not of i."""
    return _DOTLESS_I.sub("ı", _DOTTED_I.sub("i", text))


def _with_emoji_sequences(split: Callable[[str], list[str]], text: str) -> list[str]:
    """Make one token of each flag, keycap and joined emoji, and `split` the text between them.

    The parts of a joined emoji follow it, so that one which is new to a model still counts.
    """
    if text.isascii() or not IN_EMOJI_SEQUENCE.search(text):
        return split(text)
    first, *pieces = _EMOJI_SEQUENCE.split(text)
    tokens = split(first)
    for sequence, after in zip(pieces[::2], pieces[1::2], strict=True):
        emoji = _TONES_AND_STYLES.sub("", sequence)
        tokens += [emoji, *(emoji.split("\u200d") if "\u200d" in emoji else ()), *split(after)]
    return tokens


def has_long_number(text: str) -> bool:
    return bool(_LONG_NUMBER.search(fold(text)))


def fold(text: str) -> str:
    """Normalise as the vocabulary does: NFKC and lower case. Accents and ß are kept."""
    if not text.isascii():
        text = normalize("NFKC", text).translate(_INVISIBLE)
    return text.lower()


def _fold_and_mask_emails(text: str) -> str:
    text = fold(text)
    return _EMAIL.sub(f" {EMAIL} ", text) if "@" in text else text


TOKENIZERS: dict[str, Callable[[str], list[str]]] = {
    "paper": paper_tokens,
    "unicode": unicode_tokens,
    "pairs": pair_tokens,
    "turkic": turkic_tokens,
    "unicode-1": _words,
    "pairs-1": _words_and_pairs,
}
