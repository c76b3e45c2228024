"""Kedro's configuration, with recipes and per-corpus settings layered in."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from copy import copy, deepcopy
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from kedro.config import MissingConfigException, OmegaConfigLoader
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from ...core.errors import GraphtextError, suggest
from ...core.nested import flatten, merge, nest
from ...core.remote import copy_files
from ...corpus.formats.conllu import has_conllu_suffix
from ...tensorgcn.parameters import TUNED
from ..project import packaged_conf
from .catalog import STOCK_CORPUS, complete_catalog, has_stock_corpus
from .parameters import Parameters, check_parameters, refuse_unknown, resembles_ours
from .upgrades import upgrade_config, upgrade_run

TRIED = {f"tuning.{key}" for key in TUNED.values()}
TRIALS = 8  # for a user who lists values to try, and sets no number of trials
_PARSED: dict[tuple[bytes, ...], dict[str, Any]] = {}  # by the files' content: OmegaConf is slow


class ConfigLoader(OmegaConfigLoader):
    """Parameters are, from weakest to strongest: the recipe, `base`, the language's, the corpus's
    own, the run's environment (`local`), and `--params`.

    The packaged `base` lies under the project's, so a project made by an earlier release gains
    new parameters and catalog entries without being edited.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Kedro calls a deprecated function of OmegaConf, which no user can do anything about.
        # A filter set on import would not last: scikit-learn resets them around each fit.
        warnings.filterwarnings("ignore", "register_new_resolver", module="kedro")
        super().__init__(*args, **kwargs)
        if self._protocol != "file":  # an archive from `kedro package`, or an address
            self._unpacked = TemporaryDirectory(ignore_cleanup_errors=True)
            root = self._get_conf_env_path("base").replace("\\", "/").removesuffix("/base")
            copy_files(self._fs, root, Path(self._unpacked.name))
            self.conf_source = self._unpacked.name
            self._fs, self._protocol = self._initialise_filesystem_and_protocol(self.conf_source)
            Path(self.conf_source, "local").mkdir(exist_ok=True)

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key == "parameters" and key not in self.data:
            return self.parameters.for_nodes()
        if key == "catalog" and key not in self.data:
            built_in = {name: entry["source"] for name, entry in self._named("corpora").items()}
            return complete_catalog(self._catalog, self.parameters, built_in, self.storage_options)
        return super().__getitem__(key)

    @cached_property
    def parameters(self) -> Parameters:
        """Raises GraphtextError for a top-level name that is neither ours nor the project's."""
        for name, value in self.unchecked.own.items():
            if not self._is_the_projects(name):
                refuse_unknown(name, value)
        return self.unchecked

    @property
    def storage_options(self) -> dict[str, Any]:
        """The credentials called `intermediates`, for the address in that parameter."""
        with suppress(MissingConfigException):
            return dict(self["credentials"].get("intermediates", {}))
        return {}

    def replaying(self, parameters: Mapping[str, Any]) -> Self:
        """Return a loader in which a finished run's `parameters` lie over the files'."""
        other = copy(self)
        for cached in ("parameters", "unchecked"):
            vars(other).pop(cached, None)
        other.runtime_params = merge(upgrade_run(parameters), self.runtime_params)
        _ = other.parameters
        return other

    @cached_property
    def unchecked(self) -> Parameters:
        """Ours are checked, but any other top-level name passes: judging it takes the pipelines."""
        patterns = self.config_patterns["parameters"]
        base = merge(*(self._read(folder, patterns) for folder in self._bases))
        local = self._given()
        if has_stock_corpus(self._catalog) and "corpus" not in self.runtime_params:
            local["corpus"] = STOCK_CORPUS
        chosen = merge(base, local)
        corpus = self._named("corpora").get(str(chosen["corpus"]).lower(), {})
        own = corpus.get("parameters", {})
        name = str(merge(base, own, local)["recipe"])
        own = merge(own, corpus.get("recipes", {}).get(name, {}))
        defaults = merge(self._recipe(name, ()), _untuned(base))
        own = merge(_own_parses(chosen, local), _untuned(own))
        if "encoder" in local:  # it is for whichever model runs
            local = merge({"blend": {"encoder": local["encoder"]}}, local)
        lists_values = any(v for k, v in flatten(local) if k in TRIED)
        if lists_values and not merge(defaults, own).get("tuning", {}).get("trials"):
            local = merge({"tuning": {"trials": TRIALS}}, local)
        local = _untuned(local)
        values = merge(defaults, own, local)
        extra = chosen.keys() - self._recipe(name, ()).keys()  # a recipe holds only ours
        language = self._translate(defaults, check_parameters(values, extra).language)
        return check_parameters(merge(defaults, language, own, local), extra)

    def network_settings(self) -> list[str]:
        """Name what the user has set that TensorGCN reads, and the linear model does not."""
        parameters = self.parameters
        network, linear = (dict(flatten(parameters.used_by(m))) for m in ("tensorgcn", "linear"))
        given = [name for name, value in flatten(self._given()) if value is not None]
        return [n for n in given if n in network and (n not in linear or network[n] != linear[n])]

    def _given(self) -> dict[str, Any]:
        """Return the user's own parameters: those of the run's environment, and `--params`."""
        files = (self._read(f, self.config_patterns["parameters"]) for f in self._environment)
        return merge(*files, upgrade_config(self.runtime_params))

    def _is_the_projects(self, name: str) -> bool:
        """A name is if a node or the configuration reads it, or a file of parameters declares it.

        In `parameters.yml`, where ours are, it must also not look like a slip for one of them.
        """
        from kedro.framework.project import pipelines

        folders = (*self._bases, *self._environment)
        declared = any(name in self._read(f, self.config_patterns["parameters"]) for f in folders)
        if declared and not (name in self.merged("parameters.yml") and resembles_ours(name)):
            return True
        texts = (file.read_text("utf-8") for f in folders for file in f.rglob("*.y*ml"))
        if any(re.search(rf"runtime_params: *{re.escape(name)}\b", text) for text in texts):
            return True
        read = {i.partition(".")[0] for pipeline in pipelines.values() for i in pipeline.inputs()}
        return f"params:{name}" in read or (declared and "parameters" in read)

    def merged(self, file: str) -> dict[str, Any]:
        """Read `file` from every layer."""
        return merge(*(self._read(folder, [file]) for folder in (*self._bases, *self._environment)))

    def _translate(self, defaults: dict[str, Any], language: str) -> dict[str, Any]:
        """Return the language's values for those of `defaults` that suit only English."""
        if language == "en":
            return {}
        table = self.merged("languages.yml")
        current, english = dict(flatten(defaults)), dict(flatten(table["english"]))
        theirs = flatten(merge(table["others"], table.get(language, {})))
        return nest({k: v for k, v in theirs if k not in english or current[k] in english[k]})

    @cached_property
    def _bases(self) -> list[Path]:
        folders = (packaged_conf() / "base", Path(self.conf_source) / "base")
        return list(dict.fromkeys(folder.resolve() for folder in folders))

    @cached_property
    def _environment(self) -> list[Path]:
        """The run's own folder of configuration, unless that is `base`."""
        folder = Path(self.conf_source) / (self.env or "local")
        if self.env not in (None, "local") and not folder.is_dir():
            raise GraphtextError(f"Unknown environment '{self.env}'. Create the folder {folder}.")
        return [] if self.env == "base" else [folder]

    @cached_property
    def _catalog(self) -> dict[str, Any]:
        """The files' entries. One replaces an earlier one of its name, whole."""
        catalog: dict[str, Any] = {}
        for folder in (*self._bases, *self._environment):
            catalog |= self._read(folder, self.config_patterns["catalog"])
        return catalog

    def _recipe(self, name: str, heirs: tuple[str, ...]) -> dict[str, Any]:
        recipes = self._named("recipes")
        if name not in recipes:
            raise GraphtextError(f"Unknown recipe '{name}'. {suggest(name, recipes)}")
        if name in heirs:
            raise GraphtextError(f"The recipe '{name}' extends itself. Correct its `extends`.")
        recipe = dict(_untuned(recipes[name]))
        parent = recipe.pop("extends", None)
        return merge(self._recipe(parent, (*heirs, name)), recipe) if parent else recipe

    def _named(self, kind: str) -> dict[str, dict[str, Any]]:
        """Read the files of `recipes` or `corpora`, by name."""
        named: dict[str, dict[str, Any]] = {}
        for folder in (*self._bases, *self._environment):
            for file in sorted((folder / kind).glob("*.yml")):
                layer = self._read(file.parent, [file.name])
                named[file.stem] = merge(named.get(file.stem, {}), layer)
        return named

    def _is_hidden(self, path_str: str) -> bool:
        """Kedro would skip the packaged files of an install under `.venv` or `~/.local`."""
        ours = Path(path_str).resolve().is_relative_to(packaged_conf().resolve() / "base")
        return Path(path_str).name.startswith(".") if ours else super()._is_hidden(path_str)

    def _read(self, folder: Path, patterns: list[str]) -> dict[str, Any]:
        if not folder.is_dir():
            return {}
        found = {file for glob in patterns for file in self._fs.glob((folder / glob).as_posix())}
        files = sorted(Path(file) for file in found if not self._is_hidden(file))
        key = tuple(file.read_bytes() for file in files if self._is_valid_config_path(file))
        if key not in _PARSED or any(b"${" in text for text in key):
            self._register_runtime_params_resolver()
            try:
                _PARSED[key] = self.load_and_merge_dir_config(str(folder), patterns, "layer", set())
            except (YAMLError, OmegaConfBaseException, ValueError) as error:
                raise GraphtextError(f"Correct the configuration in {folder}: {error}") from error
        return upgrade_config(deepcopy(_PARSED[key]))


def _untuned(layer: dict[str, Any]) -> dict[str, Any]:
    """A layer that sets a value keeps it from being tuned, unless it also lists values to try."""
    given = dict(flatten(layer))
    fixed: dict[str, Any] = {key: [] for name, key in TUNED.items() if name in given}
    return merge({"tuning": fixed}, layer) if fixed else layer


def _own_parses(values: dict[str, Any], local: dict[str, Any]) -> dict[str, Any]:
    """A corpus in CoNLL-U brings its parses, unless another parser was chosen."""
    files = [str(values[name]) for name in ("corpus", "test") if values.get(name)]
    is_free = values["parser"] == "conllu" or (
        values["parser"] == "spacy" and "parser" not in local
    )
    if is_free and files and all(map(has_conllu_suffix, files)):
        return {"parser": "conllu", "parsing": {"conllu": files}}
    return {}


def parse_params(text: str) -> dict[str, Any]:
    """Read `--params` as Kedro does: a.b=1,c=2."""
    items = [item.strip() for item in text.split(",") if item.strip()]
    try:
        if all("=" in item for item in items):
            return dict(OmegaConf.to_container(OmegaConf.from_dotlist(items)))  # type: ignore[arg-type]
    except (YAMLError, OmegaConfBaseException):
        pass
    raise GraphtextError(
        f"--params {text} cannot be read. Write name=value,name=value, and a list as a+b."
    )
