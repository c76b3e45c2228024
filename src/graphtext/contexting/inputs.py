"""The stages that split a corpus into sub-words, and summarise its graphs."""

from typing import Any

import numpy as np
import pandas as pd

from ..corpus.table import TEST, TRAIN
from ..text.encoders.pretrained import PretrainedEncoder
from ..text.encoders.subwords import MAX_TOKENS, SubwordReader, Subwords, SubwordSettings
from ..text.tokens import TOKENIZERS, Cleaning
from ..text.vocabulary import TokenSettings
from .graph import DocumentGraphs


def tokenize_subwords(
    texts: pd.DataFrame,
    encoder: PretrainedEncoder,
    settings: SubwordSettings,
    tokens: TokenSettings,
) -> tuple[SubwordReader, Subwords]:
    tokenizer, limit = encoder.tokenizer(encoder.sentence_settings.lowercase)
    max_tokens = settings.longest or MAX_TOKENS
    reader = SubwordReader(
        tokenizer,
        longest=min(limit, max_tokens),
        units=settings.units,
        cleaning=_without_pairs(tokens) if settings.clean else None,
        drop_stop_words=settings.clean and tokens.drop_stop_words,
        max_tokens=max_tokens if settings.windows and max_tokens > limit else None,
    )
    return reader, reader.read(texts["text"].tolist())


def summarise_graphs(
    reader: SubwordReader,
    subwords: Subwords,
    graphs: DocumentGraphs,
    texts: pd.DataFrame,
    labels: pd.DataFrame,
    tokens: TokenSettings,
) -> dict[str, Any]:
    split = TOKENIZERS[_without_pairs(tokens)]
    train_words, test_words = (
        {word for text in texts["text"][labels["split"] == name] for word in split(text)}
        for name in (TRAIN, TEST)
    )
    return {
        "documents": len(texts),
        "mean_length": float(np.diff(subwords.offsets).mean()),
        "longest": reader.limit,
        "cut_documents": int(subwords.cut.sum()),
        "nodes": int(graphs.offsets[-1]),
        "words": len(train_words),
        "unseen_test_words": len(test_words - train_words),
        "edges": {reader.units: int(graphs.edges.nnz)},
    }


def _without_pairs(tokens: TokenSettings) -> Cleaning:
    """Return the cleaning without character pairs, which would repeat each character thrice."""
    return "unicode" if tokens.cleaning == "pairs" else tokens.cleaning
