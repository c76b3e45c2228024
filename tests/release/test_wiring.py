"""The released nodes and `create_*pipeline` functions still make a model, wired as they were."""

import pytest
from graphtext.pipelines.blending import pipeline as blending
from graphtext.pipelines.embedding import pipeline as embedding
from graphtext.pipelines.evaluation import pipeline as evaluation
from graphtext.pipelines.finetuning import pipeline as finetuning
from graphtext.pipelines.packaging import pipeline as packaging
from graphtext.pipelines.subwords import pipeline as subwords
from kedro.io import DataCatalog, MemoryDataset
from kedro.runner import SequentialRunner
from support import QUICK, tickets

from graphtext.corpus.reading import read_frame
from graphtext.pipelines.blend import create_pipeline as blend_today
from graphtext.pipelines.contexting import create_pipeline as contexting_today
from graphtext.pipelines.splitting import pipeline as splitting
from graphtext.platform.config import ConfigLoader, parse_params
from graphtext.platform.project import packaged_conf


def blend(today):
    words = packaging.create_tensorgcn_pipeline("", "", scored=False).nodes[0].inputs
    return (
        today.to_outputs("fits")
        + embedding.create_pipeline()
        + blending.create_pipeline()
        + blending.create_prediction_pipeline()
        + packaging.create_blend_pipeline("head", words)
    )


def contexting(today):
    return (
        splitting.create_pipeline()
        + subwords.create_pipeline()
        + finetuning.create_pipeline()
        + packaging.create_contexting_pipeline(scored=True)
    )


@pytest.mark.parametrize(("then", "now"), [(blend, blend_today), (contexting, contexting_today)])
def test_the_old_wiring_gives_todays_model_and_scores(then, now, encoder):
    given = f"corpus=./a,{QUICK},encoder={encoder},finetuning.fewest_steps=0,finetuning.epochs=1"
    parameters = ConfigLoader(packaged_conf(), "base", parse_params(given)).parameters
    rows, today = tickets(36), now(parameters, True)

    def run(pipeline):
        datasets = {name: MemoryDataset(copy_mode="assign") for name in pipeline.all_outputs()}
        datasets["corpus"] = MemoryDataset(read_frame(rows, "a"), "assign")
        for name in pipeline.inputs() - {"corpus"}:
            value = parameters
            for key in name.removeprefix("params:").split("."):
                value = getattr(value, key)
            datasets[name] = MemoryDataset(value)
        for dataset in datasets.values():
            dataset.release = lambda: None
        SequentialRunner().run(pipeline, DataCatalog(datasets))
        return datasets["model"].load().predict_proba(rows["text"]), datasets["metrics"].load()

    old = run(then(today) + evaluation.create_pipeline({}))
    new = run(today.to_outputs("model"))
    assert old[0] == pytest.approx(new[0], abs=1e-5)
    for key in ("accuracy", "classifiers", "expected_calibration_error"):
        assert old[1][key] == new[1][key] or old[1][key] == pytest.approx(new[1][key])
