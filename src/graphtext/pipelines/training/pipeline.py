from kedro.pipeline import Node, Pipeline

from graphtext.corpus.holdout import release_test_labels
from graphtext.pipelines.binding import bound
from graphtext.pipelines.training.nodes import refit, train

SETTINGS = ["params:model", "params:training", "params:device"]


def create_pipeline(kind: str, tuned: bool = False) -> Pipeline:
    inputs = ["tensor", "tokens", "training_labels", *SETTINGS, "params:seed", "params:seeds"]
    inputs += ["tuning"] if tuned else []
    return Pipeline([Node(bound(train, kind=kind), inputs, "fits", name="train")])


def create_refit_pipeline(kind: str, graphs: str) -> Pipeline:
    """`graphs` prefixes the tokens and tensor that hold every row."""
    labels = "all_rows.training_labels"
    inputs = [f"{graphs}tensor", f"{graphs}tokens", labels, *SETTINGS, "fits"]
    again = bound(refit, kind=kind)
    return Pipeline(
        [
            Node(release_test_labels, "answers", labels, name="label", namespace="all_rows"),
            Node(again, inputs, "all_rows.fits", name="refit", namespace="all_rows"),
        ]
    )
