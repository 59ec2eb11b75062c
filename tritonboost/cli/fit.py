"""`tritonboost fit`."""

from argparse import Namespace
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tritonboost.cli.arguments import UsageError
from tritonboost.cli.class_flags import class_parameters
from tritonboost.cli.files import check_destination, check_model_name
from tritonboost.cli.parameter_flags import given_parameters
from tritonboost.cli.spelling import list_some
from tritonboost.cli.streaming import stream_set
from tritonboost.cli.training_sets import LabelledSet, read_training_set, read_validation_set
from tritonboost.data.columns import CATEGORY, DECLARING
from tritonboost.estimators import TritonBoostClassifier, TritonBoostRegressor
from tritonboost.model.model import Model
from tritonboost.ranker import TritonBoostRanker

_ESTIMATORS = {
    "regression": TritonBoostRegressor,
    "classification": TritonBoostClassifier,
    "ranking": TritonBoostRanker,
}
_MOST_LIKELY_CLASSES = 30


class _Arguments(NamedTuple):
    """A set as `fit` takes it. A Dataset as X brings all the rest itself."""

    X: Any
    y: np.ndarray | None = None
    weights: np.ndarray | None = None
    qid: np.ndarray | None = None


def run(arguments: Namespace) -> None:
    """Train on a file, save the model, and print its scores."""
    parameters = given_parameters(arguments)
    is_blend, stops = parameters.get("preset") == "best", parameters.get("early_stopping_rounds")
    holds_out = arguments.valid is None and bool(is_blend or stops)
    if holds_out and not is_blend and "validation_fraction" not in parameters:
        raise UsageError(
            "--early-stopping-rounds needs --valid, the rows to stop on, or --validation-fraction."
        )
    if is_blend and not holds_out:
        raise UsageError("--preset best is scored on folds of its rows, and takes no --valid.")
    if arguments.qid is not None and arguments.task not in (None, "ranking"):
        raise UsageError(f"--qid is for ranking. For {arguments.task}, --ignore that column.")
    check_destination(arguments.model, arguments.data, arguments.valid)
    check_model_name(arguments.model, "tritonboost")

    training = read_training_set(arguments, parameters)
    parameters |= class_parameters(arguments, training.task, training.y)
    scored = training if arguments.valid is None else read_validation_set(arguments, training)
    print(*_describe(training, is_task_given=bool(arguments.task)), sep="\n", flush=True)
    for name, kind in DECLARING.items():  # by name, since a position may be another column's name
        parameters[name] = [*map(training.features.label, training.features.of_kind(kind))] or None
    estimator = _ESTIMATORS[training.task](**parameters)
    data = _as_arguments(training, parameters)
    watched = (
        [] if holds_out else [data if scored is training else _as_arguments(scored, parameters)]
    )
    queries: dict[str, Any] = {}
    if training.task == "ranking":
        queries = {"qid": data.qid, "eval_qid": [each.qid for each in watched]}
    estimator.fit(
        data.X, data.y, data.weights, eval_set=[(each.X, each.y) for each in watched],
        sample_weight_eval_set=[each.weights for each in watched], **queries,
    )  # fmt: skip

    model = _with_units(estimator.model_, training.features.units)
    model.save(arguments.model)
    n_used = model.n_rounds if model.best_iteration is None else model.best_iteration + 1
    stopped = "" if model.best_iteration is None else f", of which it uses {n_used}"
    print(f"Saved {arguments.model}: {model.n_rounds} rounds on {estimator.device_}{stopped}")
    if is_blend:
        print(f"out-of-fold score: {estimator.validation_score_:.6g}")
    for metric, scores in estimator.evals_result_.get("validation_0", {}).items():
        if scores:
            name = "training" if scored is training and not holds_out else "validation"
            print(f"{name} {metric}: {scores[n_used - 1]:.6g}")


def _as_arguments(data: LabelledSet, parameters: Mapping[str, Any]) -> _Arguments:
    if data.streamed:
        return _Arguments(stream_set(data, parameters))
    return _Arguments(data.X, data.y, data.weights, data.queries)


def _with_units(model: Model, units: tuple[str, ...] | None) -> Model:
    """Record the columns' units, which the estimator never saw, so later files must match."""
    ensemble = model._ensemble
    return Model(replace(ensemble, columns=replace(ensemble.columns, units=units)))


def _describe(training: LabelledSet, is_task_given: bool) -> Iterator[str]:
    """Yield lines on what was decided for the user, who can then interrupt the fit."""
    features, (n_rows, n_features) = training.features, training.X.shape
    yield f"Task: {training.task}, on {n_rows:,} rows of {n_features:,} feature(s)"
    if training.task == "classification":
        yield f"Classes: {list_some(list(map(str, np.unique(training.y))))}"
    if categories := features.of_kind(CATEGORY):
        yield f"Categorical: {', '.join(str(features.label(each)) for each in categories)}"
    if training.task == "regression" and not is_task_given:
        values = np.unique(training.y)
        if 2 < len(values) <= _MOST_LIKELY_CLASSES and (values == np.floor(values)).all():
            yield f"If the target's {len(values)} values are classes, give --task classification"
