"""Checking that a corpus is in the chosen language."""

from collections import Counter
from collections.abc import Sequence

from ..core.errors import GraphtextError

SAMPLES, TEXTS_PER_SAMPLE, MAX_TEXT_LENGTH = 40, 5, 200
MIN_VOTE_SHARE = 0.7  # of the samples
NO_LANGUAGE = "zxx"
# English has one of these words every 25 to 55 bytes. Counting them saves loading py3langid.
ENGLISH_WORDS = {
    "the",
    "of",
    "and",
    "to",
    "is",
    "it",
    "for",
    "that",
    "this",
    "with",
    "my",
    "you",
    "have",
}
MAX_BYTES_PER_ENGLISH_WORD = 60

# Languages that a short sample cannot tell apart. The first code stands for each group.
SIMILAR_LANGUAGES = (
    ("en", "pcm"),
    ("zh", "yue", "wuu"),
    ("nb", "no", "nn"),
    ("hr", "bs", "sr"),
    ("id", "ms"),
    ("ar", "ary", "arz"),
    ("he", "hbo"),
    ("el", "grc"),
)
_GROUP = {code: group[0] for group in SIMILAR_LANGUAGES for code in group}


def other_language(texts: Sequence[str], language: str) -> str | None:
    """Return the code of the language that most texts are in, unless it is `language`."""
    step = max(1, len(texts) // (SAMPLES * TEXTS_PER_SAMPLE))
    excerpts = [text[:MAX_TEXT_LENGTH].lower() for text in texts[::step]]
    english = sum(word in ENGLISH_WORDS for text in excerpts for word in text.split())
    size = len("".join(excerpts).encode(errors="replace"))
    if language == "en" and english * MAX_BYTES_PER_ENGLISH_WORD > size:
        return None

    import py3langid

    samples = [" ".join(excerpts[at::SAMPLES]) for at in range(min(SAMPLES, len(excerpts)))]
    codes = [py3langid.classify(text)[0] for text in samples if any(map(str.isalpha, text))]
    votes = Counter(_GROUP.get(code, code) for code in codes)
    others = votes.keys() - {NO_LANGUAGE, _GROUP.get(language, language)}
    return next((code for code in others if votes[code] >= MIN_VOTE_SHARE * len(codes)), None)


def language_warnings(texts: Sequence[str], language: str) -> list[str]:
    found = other_language(texts, language)
    if found is None:
        return []
    return [
        f"The text looks like the language '{found}', but it is read as '{language}'. Add "
        f"--language {found} (or the parameter language={found}) for the right tokeniser, parser, "
        "word vectors and encoder."
    ]


def language_code(name: str) -> str:
    """Return `de` for de, DE, de-AT or de_AT."""
    code = name.strip().lower().replace("_", "-").partition("-")[0]
    if not (code.isascii() and code.isalpha() and len(code) in (2, 3)):
        raise GraphtextError(
            f"The language '{name}' is not an ISO 639 code. Give one such as en for English, de "
            "for German or zh for Chinese."
        )
    return code
