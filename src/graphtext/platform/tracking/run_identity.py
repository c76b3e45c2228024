"""A run's name, which says how it differs from the previous run and from the defaults."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from ...core.remote import redacted

CHANGED_TAG = "changed"  # the settings that are not the defaults
DATA_TAG = "graphtext.data"  # a digest of the texts and labels
LABELS_TAG = "graphtext.labels"  # the number of labelled rows
MAX_SETTINGS = 4
MAX_VALUE_LENGTH = 40
PRESETS = ("corpus", "pipeline", "recipe", "language")  # each sets the defaults of other parameters


@dataclass(frozen=True)
class PreviousRun:
    name: str
    parameters: Mapping[str, str]
    tags: Mapping[str, str]


@dataclass
class Identity:
    """What distinguishes a run in MLflow's list.

    Attributes:
        parameters: All of the run's parameters, as text.
        corpus: The path, address or name of the corpus.
        changed: The parameters that are not the defaults.
        data_tags: `DATA_TAG` and `LABELS_TAG`, once the corpus has been read.
    """

    parameters: Mapping[str, str]
    corpus: str
    changed: Mapping[str, str]
    data_tags: dict[str, str] = field(default_factory=dict)

    @property
    def tags(self) -> dict[str, str]:
        changed = ", ".join(f"{name}={value}" for name, value in self.changed.items())
        return {CHANGED_TAG: changed or "nothing", **self.data_tags}

    def name(self, previous: PreviousRun | None = None) -> str:
        """Start with what differs from `previous`, and go on with what differs from the defaults.

        MLflow's list cuts a name after about twenty letters, so what runs share comes last.
        """
        model, corpus = self.parameters["pipeline"], corpus_name(self.corpus)
        first_words: list[str] = []
        new_settings: list[str] = []
        if previous:
            new_settings = self._new_settings(previous)
            if self._differs("corpus", previous):
                first_words.append(corpus)
                new_settings = [name for name in new_settings if name in self.changed]
            elif self.data_tags[DATA_TAG] != previous.tags[DATA_TAG]:
                labels = self.data_tags[LABELS_TAG]
                same_count = labels == previous.tags.get(LABELS_TAG)
                first_words.append("edited data" if same_count else f"{labels} labels")
            if self._differs("pipeline", previous):
                first_words.append(model)
            same_changes = self.tags[CHANGED_TAG] == previous.tags.get(CHANGED_TAG)
            if same_changes and not first_words and not new_settings:
                return previous.name
        values = {**self.parameters, **self.changed}
        settings = {name: values[name] for name in (*new_settings, *self.changed)}
        words = [*first_words, format_settings(settings, among=values), model, corpus]
        return " ".join(dict.fromkeys(word for word in words if word))

    def _new_settings(self, previous: PreviousRun) -> list[str]:
        """List the settings that differ from `previous`, without those that a preset changed."""
        differing = [name for name in self.parameters if self._differs(name, previous)]
        changed_before = re.findall(r"(?:^|, )([^=,]+)=", previous.tags.get(CHANGED_TAG, ""))
        set_by_user = [name for name in differing if name in self.changed or name in changed_before]
        if set_by_user:
            return set_by_user
        return [] if any(name in PRESETS for name in differing) else differing

    def _differs(self, name: str, previous: PreviousRun) -> bool:
        before = previous.parameters
        return name in before and before[name] != self.parameters.get(name)


def format_settings(settings: Mapping[str, Any], among: Collection[str] = ()) -> str:
    """Write settings briefly, as in `window=5 epochs=40`.

    A name loses its group if no other name in `settings` or `among` has the same last part. The
    group `training` is always left out.
    """
    last_parts = [name.rpartition(".")[2] for name in {*among, *settings}]
    words = []
    for name, value in settings.items():
        last_part = name.rpartition(".")[2]
        is_unique = last_parts.count(last_part) == 1
        short_name = last_part if is_unique else name.removeprefix("training.")
        short_value = corpus_name(str(value)) or str(value)
        words.append(f"{short_name}={short_value[:MAX_VALUE_LENGTH]}")
    if len(words) > MAX_SETTINGS:
        words[MAX_SETTINGS:] = [f"+{len(words) - MAX_SETTINGS} more"]
    return " ".join(words)


def corpus_name(location: str) -> str:
    """Return the last part of a path or address, without any credentials."""
    return PurePath(redacted(location)).name
