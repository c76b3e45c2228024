"""The pipeline's parsing stages."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from ...core.imports import import_object
from .base import MAX_FAILURE_SHARE, Parser, ParserSettings
from .parsing import parse_corpus


def choose_parser(
    name: str,
    parsers: Mapping[str, str],
    settings: ParserSettings,
    language: str | None = None,
    device: str | None = None,
) -> Parser:
    """Construct the parser. `name` is a key of `parsers`, or an import path."""
    settings = replace(
        settings, language=settings.language or language, device=settings.device or device
    )
    parser: Parser = import_object(parsers.get(name, name), "parser")(settings)
    return parser


def parse(
    texts: pd.DataFrame, parser: Parser, most_failures: float = MAX_FAILURE_SHARE
) -> pd.DataFrame:
    """Parse every row, whatever its split, so that a new split can reuse the result."""
    return parse_corpus(texts["text"].tolist(), parser, most_failures)


def summarise_parses(dependencies: pd.DataFrame, parser: str) -> dict[str, Any]:
    return {"parser": parser, **dependencies.attrs, "dependencies": len(dependencies)}
