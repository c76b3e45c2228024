"""Each theme's name, size, keywords and typical texts, as data and as lines for the console."""

from itertools import count
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ..corpus.cells import counted
from ..text.tokens import EMAIL, NUMBER
from ..text.vocabulary import TokenSettings, every_word, stop_words
from .changes import find_changes
from .clusters import Themes, without_addresses

FORMAT_VERSION = 1
IS_OLD = "is_old"  # a column that marks the rows of the file to compare against
KEYWORDS, NAME_KEYWORDS = 8, 3
TYPICAL_TEXTS, TYPICAL_CANDIDATES = 5, 50
MAX_WORD_OVERLAP = 0.7  # between two typical texts
MAX_TEXT_LENGTH, LINE_LENGTH = 500, 100


def describe_themes(texts: pd.DataFrame, themes: Themes, tokens: TokenSettings) -> dict[str, Any]:
    """Return the dataset `themes`. Each of its `broad_themes` holds its fine `themes`."""
    is_old = texts[IS_OLD].to_numpy() if IS_OLD in texts else np.zeros(len(texts), bool)
    documents = texts["text"].tolist()
    found = every_word(list(map(without_addresses, documents)), tokens.cleaning)
    has_word = found.counts().sign().astype(np.float32)
    ignored = stop_words() | {EMAIL, NUMBER}
    is_keyword = np.array([word not in ignored and _is_word(word) for word in found.words], bool)
    totals = has_word.sum(0)
    alphabetical = np.argsort(np.argsort(np.array(found.words, object)))

    def describe(mark: str, members: np.ndarray) -> dict[str, Any]:
        rows = np.flatnonzero(members)
        scores = _keyword_scores(has_word[rows].sum(0), totals, len(rows), len(texts)) * is_keyword
        best = np.lexsort((alphabetical, -scores.round(6)))[:KEYWORDS]
        keywords = [found.words[word] for word in best if scores[word] > 0]
        typical = _typical(rows[np.lexsort((-themes.typicality[rows], is_old[rows]))], has_word)
        return {
            "name": f"{mark} {', '.join(keywords[:NAME_KEYWORDS])}".strip(),
            "rows": int((~is_old[rows]).sum()),
            **({"old_rows": int(is_old[rows].sum())} if is_old.any() else {}),
            "keywords": keywords,
            "typical_rows": typical,
            "typical_texts": [documents[row][:MAX_TEXT_LENGTH] for row in typical],
        }

    broad = []
    for parent, letter in zip(range(themes.broad.max() + 1), ascii_uppercase, strict=False):
        parts = np.flatnonzero(themes.broad == parent)
        fine = [describe(f"{letter}{n}:", themes.fine == t) for n, t in zip(count(1), parts)]
        broad.append(describe(f"{letter}:", np.isin(themes.fine, parts)) | {"themes": fine})
    rows, old_rows = (int((side & (themes.fine >= 0)).sum()) for side in (~is_old, is_old))
    summary = {"format_version": FORMAT_VERSION, "rows": rows, "broad_themes": broad}
    if old_rows:
        summary |= {"old_rows": old_rows, "changes": find_changes(broad, rows, old_rows)}
    return summary


def theme_columns(themes: Themes, summary: dict[str, Any]) -> pd.DataFrame:
    """Return each row's `theme` and `broad_theme`, and with two files the theme's `change`."""
    kinds = {found["name"]: found["change"] for found in summary.get("changes", ())}
    names = [
        (theme["name"], parent["name"], kinds.get(theme["name"], kinds.get(parent["name"], "")))
        for parent in summary["broad_themes"]
        for theme in parent["themes"]
    ]
    table = pd.DataFrame([*names, ("", "", "")], columns=["theme", "broad_theme", "theme_change"])
    table = table if "changes" in summary else table.drop(columns="theme_change")
    return table.iloc[themes.fine].reset_index(drop=True)


def theme_lines(summary: dict[str, Any]) -> list[str]:
    """List the themes or, if two files were compared, only those that changed."""
    broad, total = summary["broad_themes"], summary["rows"]
    fine = [theme for parent in broad for theme in parent["themes"]]
    lines = [f"{counted(total, 'text')} in {counted(len(fine), 'theme')}."]
    if "changes" in summary:
        return lines + _change_lines(summary, {theme["name"]: theme for theme in broad + fine})

    def heading(theme: dict[str, Any]) -> str:
        mark, rows = theme["name"].partition(" ")[0], theme["rows"]
        return f"{mark} {', '.join(theme['keywords'][:6])} ({rows:,}, {rows / total:.1%})"

    for parent in broad:
        indent = "  " if parent["themes"][1:] else ""
        lines += ["", heading(parent)] if indent else [""]
        for theme in parent["themes"]:
            lines += [indent + heading(theme), *_quotes(theme, 2, indent + "    ")]
    return lines


def _change_lines(summary: dict[str, Any], by_name: dict[str, Any]) -> list[str]:
    earlier = f"the {counted(summary['old_rows'], 'earlier text')}"
    if not summary["changes"]:
        return [f"Against {earlier}, no theme is new, or grew or shrank by more than chance."]
    lines = [f"Against {earlier}, these changed by more than chance:"]
    for found in summary["changes"]:
        now, before = (f"{found[f'{k}rows']:,} ({found[f'{k}share']:.1%})" for k in ("", "old_"))
        lines += ["", f"{found['change'].capitalize()}: {found['name']}, from {before} to {now}"]
        lines += _quotes(by_name[found["name"]], 3, "    ")
    return lines


def _quotes(theme: dict[str, Any], limit: int, indent: str) -> list[str]:
    texts, room = (" ".join(t.split()) for t in theme["typical_texts"][:limit]), LINE_LENGTH - 8
    return [indent + (text if len(text) <= room else f"{text[: room - 1]}…") for text in texts]


def _is_word(token: str) -> bool:
    is_fragment = "'" in token or (token.isascii() and len(token) < 2)
    return any(map(str.isalpha, token)) and not is_fragment


def _keyword_scores(inside: np.ndarray, totals: np.ndarray, size: int, rows: int) -> np.ndarray:
    """Return each word's term of the Kullback-Leibler divergence from the other texts."""
    share = inside / size
    return share * np.log((share + 1 / rows) / ((totals - inside + 1) / (rows - size + 2)))


def _typical(rows: np.ndarray, has_word: csr_array) -> list[int]:
    """Return the first few of `rows` that do not repeat each other."""
    kept: dict[int, set[int]] = {}
    for row in rows[:TYPICAL_CANDIDATES].tolist():
        words = set(has_word.indices[has_word.indptr[row] : has_word.indptr[row + 1]])
        if all(len(words & o) < MAX_WORD_OVERLAP * len(words | o) for o in kept.values()):
            kept[row] = words
    return list(kept)[:TYPICAL_TEXTS]
