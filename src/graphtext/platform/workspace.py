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
from ..classifier.model import Classifier
from ..classifier.overwriting import check_table_target
from ..core.checkpoints import Cache, cache_in
from ..core.errors import GraphtextError, suggest
from ..core.nested import merge, nest
from ..corpus.labels.files import LabelFiles, LabelSource
from ..corpus.labels.matching import ROW
from ..corpus.reading import UNKNOWN, ModelColumns, read_frame
from ..corpus.table import Corpus, ReadOptions
from ..labelling.audit import audit_rows, labelled_rows
from ..labelling.comparison import Comparison, NamedModel, compare_models
from ..labelling.suggestions import candidate_rows, suggest_rows
from ..labelling.tables import for_python, is_unedited_output, with_user_columns
from ..text.encoders.pretrained import PretrainedEncoder
from .cache.keys import stage_keys
from .cache.storage import Storage
from .config.loader import ConfigLoader
from .failures import one_message
from .project import find_root
from .session.auto import choose_encoder

log = logging.getLogger(__name__)

NO_ENCODER = "none"
READ_OPTIONS = [field.name for field in fields(ReadOptions)]
RUN_OPTIONS = ["test", "language", "encoder", "seed", "device"]
FRAME_NAME = "the table"  # what messages call a DataFrame


class Workspace:
    """The user's corpus and settings, for one labelling command.

    Args:
        data: A path, or anything that converts to a DataFrame.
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
        return compare_models((a, b), (self.corpus, corpus_b))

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
        sources = (self.parameters.corpus, self.parameters.test, *self._labels)
        inputs = [Path(source).expanduser() for source in sources if isinstance(source, str)]
        check_table_target(target, inputs)
        if target is not None and target.is_file():
            check_table_target(target, [], overwrite=is_unedited_output(target, self.corpus))

    def _read(self, model: Classifier | None = None, label_column: str | None = None) -> Corpus:
        """Read the corpus. With a `model` to score, it must have labels."""
        test, options = self.parameters.test, self.parameters.read
        known = ModelColumns(model.text_columns, label_column, model.labels) if model else UNKNOWN
        labels = None  # then the reader insists on a label column
        if self._labels or not model:
            labels = LabelFiles(self._labels, test, wants_unlabelled=self._wants_unlabelled)
        entry = self._loader["catalog"]["corpus"]
        with one_message():
            if self._frame is not None:
                test_file = Path(test).expanduser() if test else None
                return read_frame(self._frame, FRAME_NAME, options, test_file, known, labels)
            entry, credentials = entry | {"path": str(self._root / entry["path"])}, {}
            with suppress(MissingConfigException):
                credentials = self._loader["credentials"] if "credentials" in entry else {}
            dataset: Any = DataCatalog.from_config({"corpus": entry}, credentials)["corpus"]
            corpus: Corpus = dataset.read(known, labels)
            return corpus

    def embed(self, rows: pd.DataFrame) -> np.ndarray | None:
        """Embed as `train --model auto` would, in its cache. Return None if there is no encoder."""
        if self.parameters.blend.encoder.lower() == NO_ENCODER:
            return None
        choice, parameters = choose_encoder(self.corpus.rows["text"].tolist(), self._loader)
        if "blend.encoder" not in choice.overrides:
            log.warning(
                "No encoder is on this machine, and none could be downloaded, so texts are "
                "compared by their spelling alone. Give an encoder's folder with --encoder, or use "
                "`--encoder none` to skip the download."
            )
            return None
        encoder = PretrainedEncoder(choice.overrides["blend.encoder"])
        node = next(node for node in blending_stages().nodes if node.func is embed_corpus)
        _, key = stage_keys(node, {"encoder": encoder}, [])
        storage = Storage(self._root / "data")
        log.info("%s", "\n  ".join([f"Comparing texts with {encoder.name}:", *choice.reasons]))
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
    if isinstance(given.get("text"), str | int):
        given["text"] = [given["text"]]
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
