"""Reading the user's examples of texts that belong to no class."""

import logging
from typing import Any

import pandas as pd

from ..core.errors import GraphtextError
from .formats.registry import side_encoding
from .streaming import UnopenedFile, as_stream
from .table import ReadOptions

log = logging.getLogger(__name__)


def read_examples(source: Any, corpus: dict[str, Any], read: ReadOptions) -> pd.DataFrame:
    """Read a file or a table as `predict` would, by the text columns in the corpus's summary."""
    encoding = None
    if read.encoding and isinstance(source, UnopenedFile):
        with source.copy() as path:
            encoding = side_encoding(path, read.encoding)
    with as_stream(source, ReadOptions(encoding=encoding), tuple(corpus["text_columns"])) as rows:
        texts = [text for batch in rows for text in batch.texts if text.strip()]
    for note in rows.notes:
        log.info("  %s", note)
    if not texts:
        raise GraphtextError("The out-of-scope examples hold no text. Add some, or give none.")
    log.info("  Out-of-scope examples: %d", len(texts))
    return pd.DataFrame({"text": texts})
