"""The `discover` pipeline, which gives every row of the corpus a theme."""

from typing import Any

import pandas as pd
from kedro.pipeline import Node, Pipeline

from ..blend.embedding import choose_precision, embed_corpus
from ..corpus.pile import as_pile
from ..corpus.table import ReadOptions
from ..labelling.spelling import NO_ENCODER
from ..text.encoders.pretrained import choose_encoder
from .clusters import find_themes, theme_points
from .description import describe_themes
from .settings import DiscoverSettings
from .table import gather_texts, themed_table

DISCOVER, TEXTS = "discover", "theme_texts"
PILE, OLD_PILE = "pile", "old_pile"  # the configuration loader adds these to the catalog


def stages(settings: DiscoverSettings, encoder: str) -> Pipeline:
    corpora = ["params:read", PILE, *([OLD_PILE] if settings.against else [])]
    embeds = encoder.lower() != NO_ENCODER
    point_inputs = [TEXTS, *(["theme_embeddings"] if embeds else [])]
    theme_inputs = [TEXTS, "theme_points", "params:discover.themes", "params:seed"]
    table_inputs = ["params:read", PILE, "theme_ids", "themes"]
    nodes = [
        Node(read_texts, corpora, TEXTS, name="gather_texts"),
        Node(theme_points, point_inputs, "theme_points", name="smooth_over_document_graph"),
        Node(find_themes, theme_inputs, "theme_ids", name="find_themes"),
        Node(describe_themes, [TEXTS, "theme_ids", "params:tokens"], "themes", name="name_themes"),
        Node(list_themes, table_inputs, "themed_rows", name="list_themes"),
    ]
    return Pipeline(nodes + (_encoder_stages() if embeds else []))


def _encoder_stages() -> list[Node]:
    """The embedding stage shares the blend's cache, as its name ends in the same way."""
    inputs = [TEXTS, "theme_encoder", "params:blend.longest"]
    return [
        Node(choose_encoder, "params:blend.encoder", "theme_encoder", name="themes.choose_encoder"),
        Node(
            choose_precision,
            [*inputs, "params:blend.precision", "params:device"],
            "theme_precision",
            name="themes.choose_precision",
        ),
        Node(
            embed_corpus,
            [*inputs, "theme_precision", "params:device"],
            ["theme_embeddings", "theme_passage_pooling"],
            name="themes.embed_texts",
        ),
    ]


def read_texts(read: ReadOptions, *corpora: Any) -> pd.DataFrame:
    return gather_texts(*(as_pile(corpus, read) for corpus in corpora))


def list_themes(read: ReadOptions, corpus: Any, *themes: Any) -> pd.DataFrame:
    return themed_table(as_pile(corpus, read), *themes).reset_index(drop=True)
