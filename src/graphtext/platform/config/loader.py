"""Kedro's configuration, with recipes and per-corpus settings layered in."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from copy import copy, deepcopy
from functools import cached_property
from glob import escape
from pathlib import Path
from typing import Any, Self

from kedro.config import MissingConfigException, OmegaConfigLoader
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from ...core.errors import GraphtextError, suggest
from ...core.nested import flatten, merge, nest
from ...corpus.formats.conllu import has_conllu_suffix
from ...tensorgcn.parameters import TUNED
from ..project import packaged_conf
from .catalog import STOCK_CORPUS, complete_catalog, has_stock_corpus
from .files import config_files, local_copy_of
from .parameters import Parameters, check_parameters, refuse_unknown, resembles_ours
from .upgrades import upgrade_config, upgrade_run

TUNING_LISTS = {f"tuning.{key}" for key in TUNED.values()}
TRIALS = 8  # for a user who lists values to try, and sets no number of trials
_PARSED: dict[
    tuple[bytes, ...], dict[str, Any]
] = {}  # keyed by the files' content, as parsing is slow


class ConfigLoader(OmegaConfigLoader):
    """Merges the parameters from all their sources.

    Each overrides those before it: the recipe, `base`, the language's defaults, the corpus's own
    settings, the run's environment (`local`), and `--params`.

    The `base` that ships with graphtext is read before the project's, so a project made by an
    earlier release gains new parameters and catalog entries without being edited.
    """

    def __init__(self, conf_source: str | Path, *args: Any, **kwargs: Any) -> None:
        # Kedro calls a deprecated function of OmegaConf, which no user can do anything about.
        # A filter set on import would not last: scikit-learn resets them around each fit.
        warnings.filterwarnings("ignore", "register_new_resolver", module="kedro")
        self._local_copy = local_copy_of(str(conf_source))  # it is deleted with the loader
        super().__init__(
            str(self._local_copy.path) if self._local_copy else conf_source, *args, **kwargs
        )
        self._resolvers = kwargs.get("custom_resolvers")
        self._why_absent: str | None = None

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key == "parameters" and key not in self.data:
            return self.parameters.for_nodes()
        if key == "catalog" and key not in self.data:
            built_in = {name: entry["source"] for name, entry in self._named("corpora").items()}
            options = self.storage_options
            return complete_catalog(
                self._catalog, self.parameters, built_in, options, self._why_absent
            )
        return super().__getitem__(key)

    @cached_property
    def parameters(self) -> Parameters:
        """The parameters. A name that neither graphtext nor the project uses is an error."""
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
        """Return a loader in which a finished run's `parameters` override those in the files."""
        other = self._with_runtime_params(merge(upgrade_run(parameters), self.runtime_params))
        _ = other.parameters  # raises GraphtextError if they no longer work
        return other

    def overridden(self, overrides: Mapping[str, Any]) -> Self:
        """Return a loader in which these dotted parameters override all others."""
        return self._with_runtime_params(merge(self.runtime_params, nest(overrides)))

    def without_latest_versions(self, message: str | None) -> Self:
        """Return a loader whose datasets fail with `message`, unless they are given a version."""
        other = copy(self)
        other._why_absent = message
        return other

    def _with_runtime_params(self, runtime_params: dict[str, Any]) -> Self:
        other = copy(self)
        for cached in ("parameters", "unchecked", "_catalog"):
            vars(other).pop(cached, None)
        other.runtime_params = runtime_params
        return other

    @cached_property
    def unchecked(self) -> Parameters:
        """The parameters, before any unknown top-level name is refused.

        Judging those names needs the pipelines, and building the pipelines needs this.
        """
        patterns = self.config_patterns["parameters"]
        base = merge(*(self._read(folder, patterns) for folder in self._bases))
        given = self.given()
        if has_stock_corpus(self._catalog) and "corpus" not in self.runtime_params:
            given["corpus"] = STOCK_CORPUS
        chosen = merge(base, given)

        corpus = self._named("corpora").get(str(chosen["corpus"]).lower(), {})
        recipe_name = str(merge(base, corpus.get("parameters", {}), given)["recipe"])
        recipe = self._recipe(recipe_name, ())
        for_recipe = corpus.get("recipes", {}).get(recipe_name, {})
        of_corpus = _untuned(merge(corpus.get("parameters", {}), for_recipe))
        of_corpus = merge(_own_parses(chosen, given), of_corpus)
        defaults = merge(recipe, _untuned(base))

        if "encoder" in given:  # it is for whichever model runs
            given = merge({"blend": {"encoder": given["encoder"]}}, given)
        lists_values = any(value for name, value in flatten(given) if name in TUNING_LISTS)
        if lists_values and not merge(defaults, of_corpus).get("tuning", {}).get("trials"):
            given = merge({"tuning": {"trials": TRIALS}}, given)
        given = _untuned(given)

        extra = chosen.keys() - recipe.keys()  # a recipe may hold only graphtext's parameters
        language = check_parameters(merge(defaults, of_corpus, given), extra).language
        of_language = self._language_defaults(defaults, language)
        return check_parameters(merge(defaults, of_language, of_corpus, given), extra)

    def network_settings(self) -> list[str]:
        """Return the settings that the user gave which TensorGCN reads, but `linear` does not."""
        parameters = self.parameters
        network, linear = (dict(flatten(parameters.used_by(m))) for m in ("tensorgcn", "linear"))
        given = [name for name, value in flatten(self.given()) if value is not None]
        return [n for n in given if n in network and (n not in linear or network[n] != linear[n])]

    def given(self) -> dict[str, Any]:
        """Return the user's own parameters: those of the run's environment, and `--params`."""
        files = (self._read(f, self.config_patterns["parameters"]) for f in self._environment)
        return merge(*files, upgrade_config(self.runtime_params))

    def _is_the_projects(self, name: str) -> bool:
        """Say whether the project declares this top-level parameter, or reads it anywhere.

        In `parameters.yml`, beside ours, a name that looks like a misspelling of ours does not
        count as declared.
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

    def _language_defaults(self, defaults: dict[str, Any], language: str) -> dict[str, Any]:
        """Return the language's values for those of `defaults` that suit only English."""
        if language == "en":
            return {}
        table = self.merged("languages.yml")
        current, english = dict(flatten(defaults)), dict(flatten(table["english"]))
        tchildren = flatten(merge(table["others"], table.get(language, {})))
        return nest({k: v for k, v in tchildren if k not in english or current[k] in english[k]})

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
        """The catalog's entries. A later entry replaces an earlier one of the same name."""
        catalog: dict[str, Any] = {}
        for folder in (*self._bases, *self._environment):
            catalog |= self._read(folder, self.config_patterns["catalog"])
        return catalog

    def _recipe(self, name: str, children: tuple[str, ...]) -> dict[str, Any]:
        recipes = self._named("recipes")
        if name not in recipes:
            raise GraphtextError(f"Unknown recipe '{name}'. {suggest(name, recipes)}")
        if name in children:
            raise GraphtextError(f"The recipe '{name}' extends itself. Correct its `extends`.")
        recipe = dict(_untuned(recipes[name]))
        parent = recipe.pop("extends", None)
        return merge(self._recipe(parent, (*children, name)), recipe) if parent else recipe

    def _named(self, kind: str) -> dict[str, dict[str, Any]]:
        """Read the files of `recipes` or `corpora`, by name."""
        named: dict[str, dict[str, Any]] = {}
        for folder in (*self._bases, *self._environment):
            for file in sorted((folder / kind).glob("*.yml")):
                layer = self._read(file.parent, [file.name])
                named[file.stem] = merge(named.get(file.stem, {}), layer)
        return named

    def _read(self, folder: Path, patterns: list[str]) -> dict[str, Any]:
        """Read the files in one folder that match `patterns`."""
        files = config_files(folder, patterns)
        texts = tuple((folder / file).read_bytes() for file in files)
        if texts not in _PARSED or any(b"${" in text for text in texts):
            _PARSED[texts] = self._parse(folder, files) if files else {}
        return upgrade_config(deepcopy(_PARSED[texts]))

    def _parse(self, folder: Path, files: list[str]) -> dict[str, Any]:
        global_values = {}
        with suppress(MissingConfigException):  # outside a project, there may be no `conf`
            global_values = self["globals"]
        reader = OmegaConfigLoader(
            folder,
            runtime_params=self.runtime_params,
            config_patterns={"layer": list(map(escape, files)), "globals": []},
            custom_resolvers=self._resolvers,
            ignore_hidden=False,  # or an install under `.venv` would count as hidden
        )
        reader["globals"] = global_values
        try:
            return reader["layer"]
        except (YAMLError, OmegaConfBaseException, ValueError) as error:
            raise GraphtextError(f"Correct the configuration in {folder}: {error}") from error


def _untuned(layer: dict[str, Any]) -> dict[str, Any]:
    """Stop the settings that `layer` gives from being tuned, unless it also lists values to try."""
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
