"""`ModelKind`, which joins a model's own stages to the stages that every model shares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import pandas as pd
from kedro.pipeline import Node, Pipeline

from ..classifier.card import describe_model
from ..classifier.model import Classifier
from ..corpus.splits.folds import LabelRegime
from ..labelling.audit import review_labels
from ..models.scores import Scores, calibrate
from ..reports.drawing import draw_plots, write_report
from ..reports.metrics import score_model
from ..reports.predictions import list_predictions, predict_test_rows, run_baseline
from ..reports.unscored import describe_unscored, list_guesses, write_unscored_report
from . import abstention, relations, split
from .binding import bound
from .parameters import CommonParameters

P = TypeVar("P", bound=CommonParameters)

LABELS = "training_labels"
ALL_LABELS = "all_rows.training_labels"  # with the test rows' labels, for a refit


@dataclass(frozen=True)
class Plan(Generic[P]):
    """What a run asks of a model. graphtext passes one to `ModelKind.stages`.

    Attributes:
        parameters: The run's validated parameters.
        refit: Whether the saved model should be trained again on the test rows too, after it has
            been scored. A model may ignore this.
        supply: The label regime: "many", "few" or "none". With "many", validation rows are held
            out. Otherwise none are, and `training_labels` has a `fold` column to cross-validate
            by. It is always "many" unless the model's kind sets `cross_validates`.

    Examples:
        ```python
        def stages(plan: Plan) -> Pipeline:
            train = train_on_folds if plan.supply == "few" else train_with_validation
            inputs = ["texts", "training_labels"]
            return Pipeline([Node(train, inputs, "draft_model", name="train")])
        ```
    """

    parameters: P
    refit: bool = False
    supply: LabelRegime = "many"


@dataclass(frozen=True)
class ModelKind:
    """Describes a kind of model to graphtext: its classifier, and the stages that train it.

    graphtext adds the split before those stages. After them it adds calibration, the baseline, the
    metrics and the report. To make a kind available to `--model`, name it in the parameter
    `model_kinds`.

    Attributes:
        classifier: The class that scores texts and saves the model. Its `kind` is the model's name.
        stages: A function from a `Plan` to the nodes that train the model. They read `texts`,
            `training_labels` and parameters. The simplest write `draft_model`, an instance of
            `classifier` trained on the training rows. Instead, they may write `scores` themselves,
            and `model`, using the fields in the dictionary `model_facts`. They may also write
            `training_summary`, and refit on `all_rows.training_labels` if `plan.refit` is set.
        settings: The parameters that this model reads and not every model does. Each is a
            top-level name, or one member of a group, such as `training.epochs`.
        scores: The name of the dataset that holds its `Scores`.
        picture: The name of the dataset that holds its own SVG for the report, if it has one.
        cross_validates: Whether `stages` can handle a plan with few labels, or with none.

    Examples:
        With a `Classifier` subclass `Centroids`, and a function `train` that returns one:

        ```python
        def stages(plan: Plan) -> Pipeline:
            inputs = ["texts", "training_labels", "params:centroids"]
            return Pipeline([Node(train, inputs, "draft_model", name="train_centroids")])


        KIND = ModelKind(Centroids, stages, settings=("centroids",))
        ```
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
        """Return the whole pipeline, from the corpus to a scored model and its report."""
        # A refit would train on more labels than a few-shot budget allows.
        refit = parameters.refit_on_all and not (test_set_given or parameters.split.few_shot)
        plan = self._plan(parameters, refit, supply)
        if plan.supply == "none" and not test_set_given:
            training = self._training_stages(plan, is_scored=False)
            return training + self._unscored_stages(training.all_outputs())
        training = self._training_stages(plan, is_scored=True)
        outputs = training.all_outputs()
        return training + self._scoring_stages(outputs) + self._report_stages(plan, outputs)

    def create_fit_pipeline(
        self, parameters: CommonParameters, supply: LabelRegime = "many"
    ) -> Pipeline:
        """Return the pipeline for the estimator's `fit`, which has no test set and no report."""
        stages = self._training_stages(self._plan(parameters, False, supply), is_scored=False)
        # The model does not need these summaries, but their stages log warnings.
        summaries = {"parse_summary", "vector_summary", "relation_summary"} & stages.all_outputs()
        return stages.to_outputs("model", *summaries)

    def _plan(self, parameters: CommonParameters, refit: bool, supply: LabelRegime) -> Plan:
        if self.cross_validates and supply != "many":
            return Plan(parameters, refit=False, supply=supply)  # it trains on every label anyway
        return Plan(parameters, refit)

    def _training_stages(self, plan: Plan, is_scored: bool) -> Pipeline:
        """Return the split, the model's own stages, and defaults for what those do not write."""
        stages = self.stages(plan)
        if relations.TABLES in stages.all_outputs():
            read = plan.parameters.read
            stages += relations.create_pipeline(read, self.scores, stages.all_outputs())
        outputs = stages.all_outputs()
        # Test rows that a refit may train on may also help to set the thresholds.
        threshold_labels = "answers" if plan.refit else LABELS
        has_examples = bool(plan.parameters.out_of_scope)
        stages += abstention.create_pipeline(
            stages, self.classifier, self._final_scores(outputs), threshold_labels, has_examples
        )
        facts = {
            "labels": ALL_LABELS if ALL_LABELS in outputs else LABELS,
            "corpus": "corpus_summary",
            "recipe": "params:recipe",
            "validation": "validation",
            "abstention": "abstention",
            "texts": "texts",
        }
        if is_scored:
            facts["metrics"] = "metrics"
        if relations.SCORES in outputs:
            facts["relations"] = "model_relations"
        nodes = [Node(describe_model, facts, "model_facts", name="describe_model")]
        if "validation" not in outputs:
            nodes.append(Node(calibrate, [self.scores, LABELS], "validation", name="calibrate"))
        if self.scores not in outputs:
            inputs = ["draft_model", "texts", LABELS, "params:seed"]
            nodes.append(Node(score_draft, inputs, self.scores, name="score_rows"))
        if "model" not in outputs:
            inputs = ["draft_model", "model_facts"]
            nodes.append(Node(package_draft, inputs, "model", name="package_model"))
        return split.create_pipeline(plan.supply != "many") + stages + Pipeline(nodes)

    def _final_scores(self, outputs: set[str]) -> str:
        return relations.SCORES if relations.SCORES in outputs else self.scores

    def _scoring_stages(self, outputs: set[str]) -> Pipeline:
        score = bound(score_model, model=self.classifier.kind, refit=ALL_LABELS in outputs)
        test_inputs = [self._final_scores(outputs), "validation", "texts", LABELS]
        baseline_inputs = [
            "texts",
            LABELS,
            "params:training.class_weight",
            "params:tokens.cleaning",
        ]
        score_inputs = ["test_predictions", "baseline_predictions", "answers", "corpus_summary"]
        score_inputs += [LABELS, "validation", "params:recipe", *outputs & {"training_summary"}]
        score_inputs += ["relation_summary"] * (relations.SCORES in outputs)
        return Pipeline(
            [
                Node(predict_test_rows, test_inputs, "test_predictions", name="predict_test_rows"),
                Node(run_baseline, baseline_inputs, "baseline_predictions", name="run_baseline"),
                Node(score, score_inputs, "metrics", name="evaluate"),
            ]
        )

    def _report_stages(self, plan: Plan, outputs: set[str]) -> Pipeline:
        corpus = ["texts", "answers", *outputs & {"embeddings"}]
        prediction_inputs = ["model", "test_predictions", *corpus]
        plot_inputs, plots = ["metrics"], ["confusion_matrix", "calibration"]
        report_inputs = {name: name for name in ("metrics", "predictions", "model")}
        report_inputs["review"] = "label_review"
        if "training_summary" in outputs and plan.supply == "many":  # folds have no epochs to plot
            plot_inputs.append("training_summary")
            plots.append("learning_curves")
            report_inputs["training"] = "training_summary"
        if self.picture in outputs:
            report_inputs["picture"] = self.picture
        return Pipeline(
            [
                Node(list_predictions, prediction_inputs, "predictions", name="list_predictions"),
                Node(review_labels, corpus, "label_review", name="review_labels"),
                Node(draw_plots, plot_inputs, plots, name="draw_plots"),
                Node(write_report, report_inputs, "report", name="write_report"),
            ]
        )

    def _unscored_stages(self, outputs: set[str]) -> Pipeline:
        """Return the last stages of a run that has no labelled row to score."""
        describe = bound(describe_unscored, model=self.classifier.kind)
        describe_inputs = ["corpus_summary", "params:recipe", "training_summary"]
        prediction_inputs = ["model", "texts", "answers", *outputs & {"embeddings"}]
        report_inputs = ["metrics", "predictions", "model"]
        return Pipeline(
            [
                Node(describe, describe_inputs, "metrics", name="evaluate"),
                Node(list_guesses, prediction_inputs, "predictions", name="list_predictions"),
                Node(write_unscored_report, report_inputs, "report", name="write_report"),
            ]
        )


def score_draft(draft: Classifier, texts: pd.DataFrame, labels: pd.DataFrame, seed: int) -> Scores:
    return draft.score_rows(texts, labels, seed)


def package_draft(draft: Classifier, facts: dict[str, Any]) -> Classifier:
    return replace(draft, **facts)
