"""A corpus for the labelling loop, with the parameters and the cache that `train` would use."""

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

from ..blend.embedding import embed_texts
from ..blend.pipeline import blending_stages
from ..classifier.inputs import as_pandas
from ..classifier.model import Classifier
from ..classifier.overwriting import check_table_target
from ..core.checkpoints import Cache, cache_in
from ..core.errors import GraphtextError, suggest
from ..core.nested import merge, nest
from ..corpus.labels.files import LabelFiles, LabelSource
from ..corpus.labels.matching import ROW
from ..corpus.reading import UNKNOWN, Known, read_frame
from ..corpus.table import Corpus, ReadOptions
from ..labelling.comparison import Comparison, compare_models
from ..labelling.doubts import audit_rows, judged_rows
from ..labelling.suggestions import open_rows, suggest_rows
from ..labelling.tables import holds_no_work, in_frame, in_own_columns
from ..text.encoders.pretrained import PretrainedEncoder
from .cache.keys import stage_keys
from .cache.storage import Storage
from .config.loader import ConfigLoader
from .failures import one_message
from .project import find_root
from .session.auto import choose_encoder

log = logging.getLogger(__name__)

NO_ENCODER = "none"
READ = [field.name for field in fields(ReadOptions)]
NAMED = ["test", "language", "encoder", "seed", "device"]
FRAME = "the table"


class Workspace:
    """`options` are those for reading a file, any of `NAMED`, and dotted `params`."""

    def __init__(
        self,
        data: Any,
        labels: Sequence[LabelSource],
        options: Mapping[str, Any],
        wants_unlabelled: bool = False,
    ) -> None:
        for name in options.keys() - {*READ, *NAMED, "params"}:
            raise GraphtextError(f"Unknown option '{name}'. {suggest(name, [*READ, *NAMED])}")
        given = {name: _plain(value) for name, value in options.items() if value not in (None, ())}
        self._frame = None if isinstance(data, str | PathLike) else _as_frame(data)
        flags: dict[str, Any] = {name: given[name] for name in NAMED if name in given} | {
            "corpus": str(data) if self._frame is None else f"./{FRAME}",
            "read": {name: given[name] for name in READ if name in given},
        }
        if isinstance(flags["read"].get("text"), str | int):
            flags["read"]["text"] = [flags["read"]["text"]]
        self._root, chosen = find_root(), merge(nest(given.get("params", {})), flags)
        self._loader = ConfigLoader(self._root / "conf", runtime_params=chosen)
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
        open_rows(self.corpus)
        embeddings = self.embed(self.corpus.rows)
        return suggest_rows(self.corpus, embeddings, count, self.parameters.seed)

    def audit(self) -> pd.DataFrame:
        return audit_rows(self.corpus, self.embed(self.corpus.rows.iloc[judged_rows(self.corpus)]))

    def compare(self, a: tuple[str, Classifier], b: tuple[str, Classifier]) -> Comparison:
        """Each model reads the text columns that it was trained from, and both read A's labels."""
        models, label = (a[1], b[1]), a[1].label_column or b[1].label_column
        first = self._read(a[1], label)
        second = first if a[1].text_columns == b[1].text_columns else self._read(b[1], label)
        self.corpus = first
        return compare_models(models, (first, second), (a[0], b[0]))

    def filled(self) -> pd.DataFrame:
        """A DataFrame keeps its own headers, and its empty rows, which are not read."""
        frame, table = self._frame, self.as_given(in_own_columns(self.corpus, self.corpus.rows[[]]))
        if frame is None or self.parameters.test:
            return table
        names = [*frame.columns, *table.columns[1 + frame.shape[1] :]]
        table = table.drop(columns=ROW).set_axis(table[ROW] - 1).set_axis(names, axis=1)
        return table.reindex(range(len(frame))).set_axis(frame.index)

    def as_given(self, results: pd.DataFrame) -> pd.DataFrame:
        """Give results the index and the values of the caller's DataFrame, if there was one."""
        return in_frame(self.corpus, results, self._frame)

    def check_target(self, target: Path | None, inputs: Sequence[Path] = ()) -> None:
        """An earlier sheet is replaced only if nothing has been written into it."""
        sources = (self.parameters.corpus, self.parameters.test, *self._labels)
        inputs = [*inputs, *(Path(s).expanduser() for s in sources if isinstance(s, str))]
        check_table_target(target, inputs)
        if target is not None and target.is_file():
            check_table_target(target, [], overwrite=holds_no_work(target, self.corpus))

    def _read(self, model: Classifier | None = None, label: str | None = None) -> Corpus:
        """Only with no `model` to score may the corpus have no labels."""
        test, options, known = self.parameters.test, self.parameters.read, UNKNOWN
        files = LabelFiles(self._labels, test, wants_unlabelled=self._wants_unlabelled)
        labels = files if self._labels or not model else None
        entry = self._loader["catalog"]["corpus"]
        if model:
            known = Known(model.text_columns, label, model.labels)
        with one_message():
            if self._frame is not None:
                held_out = Path(test).expanduser() if test else None
                return read_frame(self._frame, FRAME, options, held_out, known, labels)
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
                "No encoder is on this machine, and none can be downloaded. Texts are compared by "
                "their spelling alone. --encoder takes a folder, or none to skip the attempt."
            )
            return None
        encoder = PretrainedEncoder(choice.overrides["blend.encoder"])
        node = next(node for node in blending_stages().nodes if node.func is embed_texts)
        storage, (_, key) = Storage(self._root / "data"), stage_keys(node, {"encoder": encoder}, [])
        log.info("%s", "\n  ".join([f"Comparing texts with {encoder.name}:", *choice.reasons]))
        with storage.running(), cache_in(Cache(storage.cache(node.name, key), parameters.reuse)):
            settings = parameters.blend.longest, parameters.blend.precision, parameters.device
            return embed_texts(rows[["text"]], encoder, *settings)


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, PathLike) else value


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
