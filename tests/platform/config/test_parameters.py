"""Where parameters are read from, and names that do not exist."""

import shutil
from pathlib import Path

import fsspec
import pytest
import yaml

from graphtext import GraphtextError
from graphtext.core.nested import flatten, merge
from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.platform.project import packaged_conf


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ("sedes=3", "Did you mean 'seeds'"),
        ("lstm.hiden=3", "Did you mean 'lstm.hidden'"),
        ("min_count=3", "Did you mean 'tokens.min_count'"),
        ("training.hidden=3", "'model.hidden'"),
        ("how_many_folds=3", r"The nearest is '[a-z_.]+', and conf/base lists them all"),
    ],
)
def test_an_unknown_parameter_is_refused_with_the_nearest(given, advice):
    with pytest.raises(GraphtextError, match=f"Unknown parameter .*{advice}"):
        _ = ConfigLoader(packaged_conf(), "base", parse_params(given)).parameters


def test_the_defaults_load_with_no_base_folder(tmp_path):
    (tmp_path / "local").mkdir()
    (tmp_path / "local/parameters.yml").write_text("seeds: 7  # a file that no other test parses")
    loader = ConfigLoader(tmp_path, base_env="base", default_run_env="local")
    assert (loader.parameters.seeds, loader.parameters.recipe) == (7, "tuned")


def test_globals_and_runtime_parameters_resolve_and_hidden_files_are_ignored(tmp_path):
    conf = tmp_path / ".hidden" / "conf"
    files = {
        "base/globals.yml": "width: 9",
        "local/parameters.yml": "seeds: ${globals:width}\nsplit:\n  seed: ${runtime_params:seed}",
        "local/parameters/deep/more.yml": "language: de",
        "local/.ipynb_checkpoints/parameters.yml": "seeds: 1",
    }
    for name, text in files.items():
        (conf / name).parent.mkdir(parents=True, exist_ok=True)
        (conf / name).write_text(text)
    loader = ConfigLoader(conf, None, {"seed": 4}, base_env="base", default_run_env="local")
    found = loader.parameters
    assert (found.seeds, found.split.seed, found.language) == (9, 4, "de")


def test_the_two_files_that_explain_the_parameters_list_them_all():
    base = packaged_conf() / "base"
    files = (base / "parameters.yml", base / "recipes" / "tuned.yml")
    listed = merge(*(yaml.safe_load(file.read_text("utf-8")) for file in files))
    known = ConfigLoader(packaged_conf(), "base").parameters.model_dump()
    assert dict(flatten(listed)).keys() == dict(flatten(known)).keys()


@pytest.mark.parametrize("form", ["gztar", "zip"])
def test_an_archive_of_the_configuration_is_read_here_or_at_an_address(tmp_path, form):
    (tmp_path / "conf/base").mkdir(parents=True)
    (tmp_path / "conf/base/parameters.yml").write_text("seeds: 6")
    archive = Path(shutil.make_archive("packed", form, tmp_path, "conf"))
    fsspec.filesystem("memory").pipe(f"/{archive.name}", archive.read_bytes())
    for source in (archive, f"memory://{archive.name}"):
        assert ConfigLoader(source, base_env="base", default_run_env="local").parameters.seeds == 6
    with pytest.raises(GraphtextError, match="has no folder `base`"):
        ConfigLoader("memory://nothing-here")
