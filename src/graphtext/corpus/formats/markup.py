"""Refusing HTML, XML and YAML, whose lines would otherwise be read as documents."""

import re

from ...core.errors import GraphtextError
from .base import InputFile
from .decoding import FORMATS

SUFFIXES = {".html": "HTML", ".htm": "HTML", ".xml": "XML", ".yml": "YAML", ".yaml": "YAML"}
OPENINGS = {
    r"<(!doctype\s+html|html|head|body|table|meta)[\s>]": "HTML",
    # Documents may hold tags too, but those are closed on their own line.
    r"<\?xml|<!doctype|<!--|<([\w:.-]+)[^<>]*>(?![^\n]*</\1>[^\n]*\n)\s*<[\w!]": "XML",
    r"%YAML|---\n(- )?[\w-]+:\s": "YAML",
    r"version https://git-lfs\.": "a Git LFS pointer",
}


def read(file: InputFile) -> None:
    start = "\n".join(file.first_lines)
    kinds = (kind for opening, kind in OPENINGS.items() if re.match(opening, start, re.IGNORECASE))
    if not file.options.separator and (kind := next(kinds, SUFFIXES.get(file.suffix))):
        fix = "Fetch its data with `git lfs pull`" if "LFS" in kind else f"Export it as {FORMATS}"
        raise GraphtextError(
            f"{file.path.name} is {kind}, which cannot be read. {fix}. If it is a plain table "
            "or a document on each line, name a separator, as in --separator tab."
        )
