import re
import sys
from importlib import invalidate_caches
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import QUICK, ROOT

from graphtext.platform.config.loader import parse_params
from graphtext.platform.project import import_kedro_quietly


def forget_the_project():
    for name in list(sys.modules):
        if name.partition(".")[0] in ("project", "my_model"):
            del sys.modules[name]
    invalidate_caches()


@pytest.fixture
def kedro(project, monkeypatch):
    """Run `kedro` in this process, in a project that trains quickly on tickets.csv by default."""
    import_kedro_quietly()
    import yaml
    from kedro.framework.cli.cli import project_commands
    from kedro.framework.project import configure_project
    from kedro.framework.startup import bootstrap_project

    defaults = parse_params(f"corpus=tickets.csv,refit_on_all=false,{QUICK}")
    (project / "conf/local/parameters.yml").write_text(yaml.dump(defaults))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src"), prepend=":")

    def run(*arguments, succeeds=True):
        forget_the_project()
        project, words = bootstrap_project(Path.cwd()), list(map(str, arguments))
        result = CliRunner().invoke(project_commands, words, obj=project, catch_exceptions=False)
        assert (result.exit_code == 0) == succeeds, result.output
        return result.output

    yield run
    forget_the_project()
    configure_project("graphtext")


@pytest.fixture
def examples():
    """Return the blocks of code, in one language, on a page of the docs."""

    def blocks(page, language):
        text = (ROOT / "docs" / page).read_text("utf-8")
        return re.findall(f"```{language}\n(.*?)```", text, re.S)

    return blocks


@pytest.fixture
def mine(kedro, project, examples):
    """The docs' pipeline, made as they say."""
    kedro("pipeline", "create", "mine")
    file = project / "project/pipelines/mine/pipeline.py"
    file.write_text(examples("extending.md", "python")[0])
    parameters, catalog = examples("extending.md", "yaml")[:2]
    (project / "conf/base/parameters_mine.yml").write_text(parameters)
    (project / "conf/base/catalog_mine.yml").write_text(catalog)
    return file


@pytest.fixture
def catalog(kedro, project):
    """Open the catalog as `kedro ipython` does."""
    from kedro.framework.project import settings
    from kedro.framework.startup import bootstrap_project

    def opened(**parameters):
        bootstrap_project(project)
        session = settings.SESSION_CLASS.create(project, runtime_params=parameters)
        return session.load_context().catalog

    return opened
