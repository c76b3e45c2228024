"""The parsing stages of a run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from ...core.imports import import_object
from .base import MOST_FAILURES, Parser, ParserSettings
from .parsing import parse_corpus


def choose_parser(
    name: str,
    parsers: Mapping[str, str],
    settings: ParserSettings,
    language: str | None = None,
    device: str | None = None,
) -> Parser:
    settings = replace(
        settings, language=settings.language or language, device=settings.device or device
    )
    parser: Parser = import_object(parsers.get(name, name), "parser")(settings)
    return parser


def parse(
    texts: pd.DataFrame, parser: Parser, most_failures: float = MOST_FAILURES
) -> pd.DataFrame:
    """Parse rows of every split alike, so that another split never parses again."""
    return parse_corpus(texts["text"].tolist(), parser, most_failures)


def summarise_parses(dependencies: pd.DataFrame, parser: str) -> dict[str, Any]:
    return {"parser": parser, **dependencies.attrs, "dependencies": len(dependencies)}
