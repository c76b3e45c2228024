import pytest

from graphtext.platform.config.changes import changed_settings
from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.platform.project import packaged_conf


def changed(given, conf=None, model="tensorgcn"):
    loader = ConfigLoader(
        str(conf or packaged_conf()),
        env=None if conf else "base",
        runtime_params=parse_params(given),
    )
    return changed_settings(loader.unchecked, model)


@pytest.mark.parametrize(
    "given",
    [
        "seed=3,graphs=sequential+semantic,refit_on_all=false,vectors=null",
        "recipe=paper,training.epochs=7",
        "language=de",
        "tensor.neighbours=7",
    ],
)
def test_what_was_given_comes_back_and_not_what_follows_from_it(given):
    assert changed(f"corpus=a.csv,{given}") == dict(item.split("=") for item in given.split(","))


def test_defaults_and_other_models_settings_are_no_change():
    assert changed("corpus=r8,seed=0,reuse=false,eta=0.123") == {}
    assert changed("eta=0.123", model="contexting") == {"eta": "0.123"}


def test_a_projects_files_count_and_its_secrets_do_not_show(tmp_path):
    for layer, text in (("base", "seeds: 4"), ("local", "mailer: {key: s3cret, retries: 2}")):
        (tmp_path / layer).mkdir()
        (tmp_path / layer / "parameters.yml").write_text(text)
    assert changed("test=s3://me:s3cret@bucket/t.csv?signed", tmp_path) == {
        "seeds": "4",
        "mailer.key": "(hidden)",
        "mailer.retries": "2",
        "test": "s3://bucket/t.csv",
    }
