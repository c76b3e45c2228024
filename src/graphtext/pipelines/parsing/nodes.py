from collections.abc import Mapping

import pandas as pd

from graphtext.core.imports import import_object
from graphtext.text.parsing import Parser, ParserSettings, parse_corpus


def choose_parser(name: str, parsers: Mapping[str, str], settings: ParserSettings) -> Parser:
    parser: Parser = import_object(parsers.get(name, name), "parser")(settings)
    return parser


def parse(texts: pd.DataFrame, parser: Parser) -> pd.DataFrame:
    """Parse every row, whatever its split, so that another split never parses again."""
    return parse_corpus(texts["text"].tolist(), parser)
