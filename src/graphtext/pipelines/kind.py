"""A kind of model: its own stages, between the split and the stages that every model shares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import pandas as pd
from kedro.pipeline import Node, Pipeline

from ..classifier.card import describe_model
from ..classifier.model import Classifier
from ..corpus.splits.folds import LabelRegime
from ..labelling.review import review_labels
from ..models.scores import Scores, calibrate
from ..models.targets import targets_of
from ..reports.drawing import draw_plots, write_report
from ..reports.metrics import Trained, TrainingSummary, evaluate
from ..reports.predictions import list_predictions, predict_test_rows, run_baseline
from ..reports.unscored import describe_unscored, list_guesses, write_unscored_report
from . import abstention
from . import split as splitting
from .binding import bound
from .parameters import CommonParameters

P = TypeVar("P", bound=CommonParameters)

LABELS, ALL_LABELS = "training_labels", "all_rows.training_labels"


@dataclass(frozen=True)
class Plan(Generic[P]):
    """What shapes a pipeline. `refit` asks that the saved model learn from the test rows too.

    Unless the `supply` of labels is "many", none is held out, and `training_labels` has folds.
    """

    parameters: P
    refit: bool = False
    supply: LabelRegime = "many"


@dataclass(frozen=True)
class ModelKind:
    """All that graphtext knows of a model.

    Attributes:
        classifier: Scores texts, and owns the saved files. Its `kind` is the model's name.
        stages: Returns nodes that read `texts`, `training_labels` and parameters. They write
            `draft_model`, a `classifier` trained on the training rows. Or they write their own
            `scores`, and `model` from the dictionary of fields in `model_facts`. They may add
            `training_summary`, and refit on `all_rows.training_labels` if the plan asks.
        settings: The parameters that it reads and some other models do not. Each is a top-level
            name, or one member of a group, such as `training.epochs`.
        scores: The dataset that holds its `Scores`.
        picture: The dataset that holds its own SVG for the report, if it has one.
        cross_validates: Whether `stages` takes a plan with few labels, or with none.
    """

    classifier: type[Classifier]
    stages: Callable[[Plan], Pipeline]
    settings: tuple[str, ...] = ()
    scores: str = "scores"
    picture: str | None = None
    cross_validates: bool = False

    def create_pipeline(
        self, parameters: CommonParameters, test_set_given: bool, supply: LabelRegime = "many"
    ) -> Pipeline:
        """From the corpus to a scored model and its report."""
        # A refit would train on more labels than a few-shot budget allows.
        refit = parameters.refit_on_all and not (test_set_given or parameters.split.few_shot)
        plan = self._plan(parameters, refit, supply)
        if plan.supply == "none" and not test_set_given:
            stages = self._trained(plan, [])
            return stages + self._unscored(stages.all_outputs())
        stages = self._trained(plan, ["metrics"])
        made = stages.all_outputs()
        return stages + self._evaluation(made) + self._report(made, plan.supply == "many")

    def create_fit_pipeline(
        self, parameters: CommonParameters, supply: LabelRegime = "many"
    ) -> Pipeline:
        """From the corpus to a model, with no test set."""
        stages = self._trained(self._plan(parameters, False, supply), [])
        summaries = {"parse_summary", "vector_summary"} & stages.all_outputs()  # for their warnings
        return stages.to_outputs("model", *summaries)

    def _plan(self, parameters: CommonParameters, refit: bool, supply: LabelRegime) -> Plan:
        folded = self.cross_validates and supply != "many"
        return Plan(parameters, False, supply) if folded else Plan(parameters, refit)

    def _trained(self, plan: Plan, metrics: list[str]) -> Pipeline:
        own = self.stages(plan)
        made = own.all_outputs()
        labels = ALL_LABELS if ALL_LABELS in made else LABELS
        facts = {"labels": labels, "corpus": "corpus_summary", "recipe": "params:recipe"}
        facts |= {name: name for name in ("validation", "abstention", "texts", *metrics)}
        # Test rows that a refit may learn from may also set the thresholds.
        known, examples = "answers" if plan.refit else LABELS, bool(plan.parameters.out_of_scope)
        own += abstention.create_pipeline(own, self.classifier, self.scores, known, examples)
        nodes = [Node(describe_model, facts, "model_facts", name="describe_model")]
        if "validation" not in made:
            nodes.append(Node(calibrate, [self.scores, LABELS], "validation", name="calibrate"))
        if self.scores not in made:
            inputs = ["draft_model", "texts", LABELS, "params:seed"]
            nodes.append(Node(score_draft, inputs, self.scores, name="score_rows"))
        if "model" not in made:
            inputs = ["draft_model", "model_facts"]
            nodes.append(Node(package_draft, inputs, "model", name="package_model"))
        return splitting.create_pipeline(plan.supply != "many") + own + Pipeline(nodes)

    def _evaluation(self, made: set[str]) -> Pipeline:
        score = bound(score_model, model=self.classifier.kind, refit=ALL_LABELS in made)
        tested = [self.scores, "validation", "texts", LABELS]
        baseline = ["texts", LABELS, "params:training.class_weight"]
        scored = ["test_predictions", "baseline_predictions", "answers", "corpus_summary"]
        trained = [LABELS, "validation", "params:recipe", *made & {"training_summary"}]
        return Pipeline(
            [
                Node(predict_test_rows, tested, "test_predictions", name="predict_test_rows"),
                Node(run_baseline, baseline, "baseline_predictions", name="run_baseline"),
                Node(score, [*scored, *trained], "metrics", name="evaluate"),
            ]
        )

    def _unscored(self, made: set[str]) -> Pipeline:
        describe = bound(describe_unscored, model=self.classifier.kind)
        facts = ["corpus_summary", "params:recipe", "training_summary"]
        rows = ["model", "texts", "answers", *made & {"embeddings"}]
        page = ["metrics", "predictions", "model"]
        return Pipeline(
            [
                Node(describe, facts, "metrics", name="evaluate"),
                Node(list_guesses, rows, "predictions", name="list_predictions"),
                Node(write_unscored_report, page, "report", name="write_report"),
            ]
        )

    def _report(self, made: set[str], has_epochs: bool) -> Pipeline:
        training = list(made & {"training_summary"}) if has_epochs else []
        plots = ["confusion_matrix", "calibration", *["learning_curves"] * len(training)]
        page = {name: name for name in ("metrics", "predictions", "model")}
        page["review"] = "label_review"
        page |= {"training": "training_summary"} if training else {}
        page |= {"picture": self.picture} if self.picture in made else {}
        corpus = ["texts", "answers", *made & {"embeddings"}]
        rows = ["model", "test_predictions", *corpus]
        return Pipeline(
            [
                Node(list_predictions, rows, "predictions", name="list_predictions"),
                Node(review_labels, corpus, "label_review", name="review_labels"),
                Node(draw_plots, ["metrics", *training], plots, name="draw_plots"),
                Node(write_report, page, "report", name="write_report"),
            ]
        )


def score_draft(draft: Classifier, texts: pd.DataFrame, labels: pd.DataFrame, seed: int) -> Scores:
    return draft.score_rows(texts, labels, seed)


def package_draft(draft: Classifier, facts: dict[str, Any]) -> Classifier:
    return replace(draft, **facts)


def score_model(
    predictions: pd.DataFrame,
    baseline: pd.DataFrame,
    answers: pd.DataFrame,
    corpus: dict[str, Any],
    labels: pd.DataFrame,
    validation: dict[str, Any],
    recipe: str,
    training: TrainingSummary | None = None,
    *,
    model: str,
    refit: bool,
) -> dict[str, Any]:
    training = training or TrainingSummary()
    trained = Trained(model, recipe, refit, targets_of(labels), validation, training)
    return evaluate(trained, predictions, baseline, answers, corpus)
