"""Runs the labelling commands with the parameters, reader and embedding cache of `train`."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from kedro.config import MissingConfigException
from kedro.io import DataCatalog

from ..blend.embedding import embed_corpus, embed_texts
from ..blend.pipeline import blending_stages
from ..classifier.inputs import as_pandas
from ..classifier.label_file import links_for, with_id_column
from ..classifier.model import Classifier
from ..classifier.overwriting import check_table_target
from ..classifier.rows import takes_links
from ..core.checkpoints import Cache, cache_in
from ..core.errors import GraphtextError, suggest
from ..core.nested import merge, nest
from ..corpus.labels.files import LabelFiles, LabelSource
from ..corpus.labels.matching import ROW
from ..corpus.pile import as_pile
from ..corpus.reading import UNKNOWN, ModelColumns, read_frame
from ..corpus.table import Corpus, ReadOptions
from ..labelling.audit import audit_rows, labelled_rows
from ..labelling.comparison import Comparison, NamedModel, compare_models
from ..labelling.spelling import NO_ENCODER
from ..labelling.suggestions import candidate_rows, suggest_rows
from ..labelling.tables import for_python, is_unedited_output, with_user_columns
from ..text.encoders.pretrained import PretrainedEncoder
from ..themes.clusters import find_themes, theme_points
from ..themes.description import describe_themes
from ..themes.table import Discovery, gather_texts, themed_table
from .cache.keys import stage_keys
from .cache.storage import Storage
from .config.loader import ConfigLoader
from .config.parameters import Parameters
from .failures import one_message
from .project import find_root
from .session.auto import encoder_to_compare

log = logging.getLogger(__name__)

READ_OPTIONS = [field.name for field in fields(ReadOptions)]
RUN_OPTIONS = ["test", "language", "encoder", "seed", "device"]
FRAME_NAME = "the table"  # what messages call a DataFrame


class Workspace:
    """The user's corpus and settings, for one labelling command.

    Args:
        data: A path, a list of `Path` objects, or anything that converts to a DataFrame.
        labels: Files or DataFrames of labels to merge into it.
        options: Any of `READ_OPTIONS` and `RUN_OPTIONS`, and `params`, a dict of other parameters.
        wants_unlabelled: Whether the command looks for unlabelled rows. If so, a column with a
            class in every row is taken for the labels only if its header says so.
    """

    def __init__(
        self,
        data: Any,
        labels: Sequence[LabelSource],
        options: Mapping[str, Any],
        wants_unlabelled: bool = False,
    ) -> None:
        if isinstance(data, list | tuple) and data and all(isinstance(p, PathLike) for p in data):
            data, options = data[0], {**options, "more_files": list(map(str, data[1:]))}
        overrides = _as_parameters(options)
        self._frame = None if isinstance(data, str | PathLike) else _as_frame(data)
        overrides["corpus"] = str(data) if self._frame is None else f"./{FRAME_NAME}"
        self._root = find_root()
        self._loader = ConfigLoader(self._root / "conf", runtime_params=overrides)
        self.parameters = self._loader.parameters
        self._wants_unlabelled = wants_unlabelled
        self._labels = [*self.parameters.read.label_files, *labels]

    @cached_property
    def corpus(self) -> Corpus:
        corpus = self._read()
        for note in corpus.notes:
            log.log(logging.WARNING if note.startswith("Left out") else logging.INFO, "%s", note)
        return corpus

    @cached_property
    def chosen_parameters(self) -> Parameters:
        """The parameters, with the language and the encoder that `auto` would choose."""
        overrides = encoder_to_compare(self.corpus.rows["text"].tolist(), self._loader)
        return self._loader.overridden(overrides).parameters

    def discover(self, count: int | None, old: "Workspace | None") -> Discovery:
        self.corpus = self.pile()
        texts, parameters = (
            gather_texts(self.corpus, old.pile() if old else None),
            self.chosen_parameters,
        )
        themes = find_themes(texts, theme_points(texts, self.embed(texts)), count, parameters.seed)
        summary = describe_themes(texts, themes, parameters.tokens)
        return Discovery(self.for_python(themed_table(self.corpus, themes, summary)), summary)

    def pile(self) -> Corpus:
        """Read the texts alone."""
        with one_message():
            read = self.parameters.read
            return as_pile(
                self._dataset("pile").load() if self._frame is None else self._frame, read
            )

    def suggest(self, count: int) -> pd.DataFrame:
        candidate_rows(self.corpus)  # if there is none, fail before the slow embedding
        embeddings = self.embed(self.corpus.rows)
        return suggest_rows(self.corpus, embeddings, count, self.parameters.seed)

    def audit(self) -> pd.DataFrame:
        embeddings = self.embed(self.corpus.rows.iloc[labelled_rows(self.corpus)])
        return audit_rows(self.corpus, embeddings)

    def compare(self, a: NamedModel, b: NamedModel) -> Comparison:
        """Each model reads the text columns that it was trained on. Both read A's label column."""
        label_column = a.model.label_column or b.model.label_column
        self.corpus = corpus_b = self._read(a.model, label_column)
        if a.model.text_columns != b.model.text_columns:
            corpus_b = self._read(b.model, label_column)
        linked = (m.model for m in (a, b) if takes_links(m.model.relations))
        read = self.parameters.read
        links = links_for(next(linked, a.model), read.links, read.encoding)
        models = [NamedModel(name, with_id_column(model, read.id)) for name, model in (a, b)]
        return compare_models(models, (self.corpus, corpus_b), links)

    def labelled_table(self) -> pd.DataFrame:
        """Return the user's table with the labels merged in."""
        table = self.for_python(with_user_columns(self.corpus, self.corpus.rows[[]]))
        frame = self._frame
        if frame is None or self.parameters.test:
            return table
        # Restore the DataFrame's own headers, and its empty rows, which the reader skips.
        names = [*frame.columns, *table.columns[1 + frame.shape[1] :]]
        table = table.drop(columns=ROW).set_axis(table[ROW] - 1).set_axis(names, axis=1)
        return table.reindex(range(len(frame))).set_axis(frame.index)

    def for_python(self, table: pd.DataFrame) -> pd.DataFrame:
        """Give a command's table the index and values of the caller's DataFrame, if any."""
        return for_python(self.corpus, table, self._frame)

    def check_target(self, target: Path | None) -> None:
        """Refuse to overwrite an input, or any file but an unedited output of these commands."""
        given = self.parameters
        sources = (given.corpus, *given.read.more_files, given.test, *self._labels)
        sources += (given.read.links,)
        inputs = [Path(source).expanduser() for source in sources if isinstance(source, str)]
        check_table_target(target, inputs)
        if target is not None and target.is_file():
            check_table_target(target, [], overwrite=is_unedited_output(target, self.corpus))

    def _read(self, model: Classifier | None = None, label_column: str | None = None) -> Corpus:
        """Read the corpus. With a `model` to score, it must have labels."""
        test = self.parameters.test
        known = ModelColumns(model.text_columns, label_column, model.labels) if model else UNKNOWN
        labels = None  # then the reader insists on a label column
        if self._labels or not model:
            labels = LabelFiles(self._labels, test, wants_unlabelled=self._wants_unlabelled)
        return self.read_with(labels, known)

    def read_with(self, labels: LabelFiles | None, known: ModelColumns = UNKNOWN) -> Corpus:
        test, options = self.parameters.test, self.parameters.read
        with one_message():
            if self._frame is not None:
                test_file = Path(test).expanduser() if test else None
                return read_frame(self._frame, FRAME_NAME, options, test_file, known, labels)
            corpus: Corpus = self._dataset("corpus").read(known, labels)
            return corpus

    def _dataset(self, name: str) -> Any:
        entry = self._loader["catalog"][name]
        entry, credentials = entry | {"path": str(self._root / entry["path"])}, {}
        with suppress(MissingConfigException):
            credentials = self._loader["credentials"] if "credentials" in entry else {}
        return DataCatalog.from_config({name: entry}, credentials)[name]

    def embed(self, rows: pd.DataFrame) -> np.ndarray | None:
        """Embed as `train --model auto` would, in its cache. Return None if there is no encoder."""
        parameters = self.chosen_parameters
        if parameters.blend.encoder.lower() == NO_ENCODER:
            return None
        encoder = PretrainedEncoder(parameters.blend.encoder)
        node = next(node for node in blending_stages().nodes if node.func is embed_corpus)
        _, key = stage_keys(node, {"encoder": encoder}, [])
        storage = Storage(self._root / "data")
        with storage.running(), cache_in(Cache(storage.cache(node.name, key), parameters.reuse)):
            settings = parameters.blend.longest, parameters.blend.precision, parameters.device
            return embed_texts(rows[["text"]], encoder, *settings)


def _as_parameters(options: Mapping[str, Any]) -> dict[str, Any]:
    """Turn a command's options into nested parameters. A named option overrides `params`."""
    valid = [*READ_OPTIONS, *RUN_OPTIONS]
    for name in options:
        if name not in (*valid, "params"):
            raise GraphtextError(f"Unknown option '{name}'. {suggest(name, valid)}")
    given: dict[str, Any] = {
        name: str(value) if isinstance(value, PathLike) else value
        for name, value in options.items()
        if value not in (None, ())
    }
    if isinstance(given.get("rename"), Mapping):
        given["rename"] = [f"{old}={new}" for old, new in given["rename"].items()]
    for name in ("text", "rename", "more_files"):
        if isinstance(given.get(name), str | int):
            given[name] = [given[name]]
    named = {name: given[name] for name in RUN_OPTIONS if name in given}
    named["read"] = {name: given[name] for name in READ_OPTIONS if name in given}
    return merge(nest(given.get("params", {})), named)


def _as_frame(data: Any) -> pd.DataFrame:
    data = as_pandas(data)
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame(data.name if isinstance(data.name, str) else "text")
    try:
        return pd.DataFrame({"text": list(data)})
    except TypeError:
        raise GraphtextError(
            f"Expected a path, a DataFrame or a list of texts, but got {data!r:.60}."
        ) from None
