"""The release's parameters, catalog entries, stages and flags are still there."""

import re

import pytest
import yaml
from kedro.io import DataCatalog
from release.use_release import configuration, flags, stage_names

from graphtext.pipelines.parameters import flatten
from graphtext.platform.config import nest, parse_params

pytestmark = pytest.mark.xdist_group("release")

CONLLU = "parser=conllu,parsing.conllu=parses.conllu"  # neither is accepted without the other


def test_every_parameter_takes_its_old_value(made):
    parameters = configuration("conf", **nest(made.parameters)).parameters
    today = dict(flatten(parameters.model_dump(mode="json")))
    assert {name: today.get(name, "gone") for name in made.parameters} == made.parameters


def test_every_setting_that_the_docs_showed_is_accepted(release, made):
    shown = "\n".join(file.read_text("utf-8") for file in release.rglob("*.md"))
    pairs = set(re.findall(r"(?<=[`, ])([a-z_.]+)=([\w./+-]+)(?=[`, \n])", shown))
    settings = [
        f"{n}={value}" for n, value in pairs if n in made.parameters and not value.isupper()
    ]
    assert "model.merge=attention" in settings
    for setting in settings:
        name = setting.partition("=")[0]
        together = f"{setting},{CONLLU}" if "conllu" in setting else setting
        parameters = configuration("conf", **parse_params(together)).parameters
        assert name in dict(flatten(parameters.model_dump()))


def test_every_catalog_entry_is_in_todays_catalog(release):
    entries = yaml.safe_load((release / "conf/base/catalog.yml").read_bytes())
    names = [name.format(name="sequential") for name in entries]
    catalog = DataCatalog.from_config(configuration("conf")["catalog"])
    assert [name for name in names if catalog.get(name) is None] == []


def test_every_stage_and_flag_keeps_its_name(old_project):
    for then, now in ((old_project.stages, stage_names("conf")), (old_project.flags, flags())):
        gone = [f"{key} {name}" for key in then for name in then[key] if name not in now[key]]
        assert gone == []
