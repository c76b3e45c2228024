"""Run by the released code: make a project here, train in it, and write account.json."""

import json
import sys
from dataclasses import fields, is_dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import issparse

import graphtext
from graphtext.cli import cli

TEXTS = ["My parcel is late.", "The invoice looks doubled, and my password expired", "zebra", ""]
LOCAL = {
    "graphs": ["sequential", "syntactic", "semantic", "prefix"],
    "builders": {"prefix": "own_parts.shared_prefix"},
    "options": {"prefix": {"letters": 2}},
    "parser": "own_parts.Chain",
    "vectors": "vectors.txt",
    "lstm": {"hidden": 8, "epochs": 1},
    "training": {"epochs": 20},
    "contexting": {"hidden": 8},
    "finetuning": {"epochs": 1, "fewest_steps": 0},
}


def commands(encoder):
    """The arguments of `graphtext train`, by the folder that each writes."""
    return {
        "tuned": ["--params", "tuning.trials=2,seeds=2"],
        "paper": ["--params", "recipe=paper,model.hidden=8,refit_on_all=false"],
        "blend": ["--model", "blend", "--encoder", encoder, "--params", "tuning.trials=2,seeds=2"],
        "contexting": ["--model", "contexting", "--encoder", encoder],
    }


def contents(value, like=None):
    """Turn a dataset's value into JSON. Of a record, read the fields that `like` has, or all."""
    if isinstance(value, graphtext.Classifier):
        return value.predict(TEXTS[:1])[0]
    if is_dataclass(value) or (isinstance(like, dict) and not isinstance(value, dict)):
        names = like or [field.name for field in fields(value)]
        return {name: contents(getattr(value, name), like and like[name]) for name in names}
    if isinstance(value, dict):
        return {str(k): contents(v, like and like.get(str(k))) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [contents(item, like and like[n]) for n, item in enumerate(value)]
    if isinstance(value, pd.DataFrame):
        value = value.to_csv().encode()
    if issparse(value):
        value = value.toarray()
    if isinstance(value, np.ndarray):
        return f"{value.shape} {sha256(value.tobytes()).hexdigest()}"
    return sha256(value).hexdigest() if isinstance(value, bytes) else repr(value)


def load_version(catalog, name, version):
    from kedro.io import DataCatalog

    return DataCatalog.from_config(catalog, load_versions={name: version}).load(name)


def configuration(conf, **parameters):
    from graphtext.settings import CONFIG_LOADER_CLASS as ConfigLoader

    return ConfigLoader(conf, runtime_params=parameters)


def describe_run(client, run_id):
    run = client.get_run(run_id)
    return {
        "status": run.info.status,
        "data": run.data.to_dictionary(),
        "artifacts": [file.path for file in client.list_artifacts(run_id)],
        "models": [output.model_id for output in run.outputs.model_outputs],
    }


def main(encoder):
    cli(["init", "."], standalone_mode=False)
    Path("conf/local/parameters.yml").write_text(json.dumps(LOCAL), encoding="utf-8")
    models = {}
    for name, arguments in commands(encoder).items():
        cli(["train", "tickets.csv", "--out", name, *arguments], standalone_mode=False)
        model = graphtext.load(name)
        models[name] = {
            "arguments": arguments,
            "labels": list(model.predict(TEXTS)),
            "probabilities": model.predict_proba(TEXTS).tolist(),
        }

    from graphtext.platform.mlflow_store import open_store

    catalog = configuration("conf")["catalog"]
    versions = [path.parent.parts[-2:] for path in Path("data").glob("0*/*/*/manifest.json")]
    client, experiment = open_store(Path("data").resolve())
    runs = [run.info.run_id for run in client.search_runs([experiment])]
    account = {
        "code": graphtext.__file__,
        "models": models,
        "versions": [[*pair, contents(load_version(catalog, *pair))] for pair in versions],
        "runs": {run_id: describe_run(client, run_id) for run_id in runs},
    }
    Path("account.json").write_text(json.dumps(account), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
