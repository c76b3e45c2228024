"""The import hook, on rows of its own."""

import sys
from importlib import import_module
from pkgutil import resolve_name

import pytest
from kedro.utils import load_obj

import graphtext
from graphtext import released
from graphtext.released import present_modules

FILES = {
    "kept.py": "own = 0",
    "grown/__init__.py": "",
    "grown/heavy.py": "first, second = [1], [2]\nclass Pool:\n    size = [3]",
}
ROWS = {
    "trial.whole": "trial.grown.heavy",
    "trial.whole:last": "trial.grown.heavy:second",
    "trial.package": "trial.grown",
    "trial.kept:first second": "trial.grown.heavy",
    "trial.grown:size": "trial.whole:Pool.size",
    "trial.gone.nodes:first": "trial.kept",
}
HEAVY = "graphtext.trial.grown.heavy"


@pytest.fixture(autouse=True)
def trial(tmp_path, monkeypatch):
    for name, source in {"__init__.py": "", **FILES}.items():
        (tmp_path / "trial" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "trial" / name).write_text(source)
    monkeypatch.setattr(graphtext, "__path__", [*graphtext.__path__, str(tmp_path)])
    monkeypatch.setattr(released, "MOVED", released.MOVED | ROWS)
    released._names_by_module.cache_clear()
    yield
    released._names_by_module.cache_clear()
    vars(graphtext).pop("trial", None)
    for name in [name for name in sys.modules if name.startswith("graphtext.trial")]:
        del sys.modules[name]


@pytest.mark.parametrize("old", ["whole", "package.heavy"])
def test_a_module_that_moved_whole_is_the_same_object(old):
    module = import_module(f"graphtext.trial.{old}")
    assert module is import_module(HEAVY)
    assert module.__spec__.name == HEAVY


@pytest.mark.parametrize("resolve", [resolve_name, load_obj])
@pytest.mark.parametrize(
    ("old", "value"),
    [("whole.last", 2), ("kept.second", 2), ("grown.size", 3), ("gone.nodes.first", 1)],
)
def test_a_name_is_found_where_it_was(resolve, old, value):
    assert resolve(f"graphtext.trial.{old}") == [value]
    assert present_modules(f"graphtext.trial.{old}") == [HEAVY]


def test_nothing_is_imported_until_an_old_name_is_used():
    assert import_module("graphtext.trial.kept").own == 0
    assert not hasattr(import_module("graphtext.trial.grown"), "other")
    assert present_modules("graphtext.trial.whole") == [HEAVY]
    assert present_modules("graphtext.trial.kept") == [HEAVY]
    assert present_modules("graphtext.trial.kept.own") == present_modules("numpy") == []
    assert HEAVY not in sys.modules


@pytest.mark.parametrize("name", ["other", "gone.other", "package.other"])
def test_a_module_that_never_was_is_not_found(name):
    with pytest.raises(ModuleNotFoundError):
        import_module(f"graphtext.trial.{name}")
