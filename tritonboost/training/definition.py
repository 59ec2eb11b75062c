"""From the arguments of a fit to a checked job, the same on every worker."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from tritonboost.data.columns import TEXT
from tritonboost.data.dataset import Dataset, RawSet, read_dataset
from tritonboost.defaults import Shape
from tritonboost.grower.constraints import read_interactions, read_monotone
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.native import write_native
from tritonboost.model.thresholds import columns_to_continue
from tritonboost.objectives.classes import find_positive, weigh_classes
from tritonboost.objectives.metrics import check_metric_names
from tritonboost.objectives.task import CUSTOM, define_task, find_loss
from tritonboost.parameters import refuse_unread_settings, resolve_parameters
from tritonboost.training.boosting import Job
from tritonboost.training.scaling import scale_parameters
from tritonboost.training.start import in_dialect_of, starting_ensemble
from tritonboost.training.zeros import (
    find_sparse_columns,
    find_zero_columns,
    with_zeros_for_missing,
)
from tritonboost.workers.base import Workers
from tritonboost.workers.shards import read_shared_dataset


def define_job(
    given: Mapping[str, Any],
    training: RawSet,
    watched: list[RawSet],
    earlier: Ensemble | None,
    classify: bool,
    workers: Workers,
) -> Job:
    """`given` holds the estimator's parameters."""
    read = partial(read_dataset, classify=classify)
    if not workers.is_alone:
        read = partial(read_shared_dataset, workers, classify=classify)
        kind = "ranker" if training.queries else "classifier" if classify else "regressor"
        workers.agree({
            "the estimator": kind,
            "the length of eval_set": len(watched),
            "init_model": earlier and hashlib.sha256(write_native(earlier)).hexdigest()[:16],
        })  # fmt: skip
    with workers.together():
        training, *watched = (in_dialect_of(earlier, each) for each in (training, *watched))
    columns, classes = (columns_to_continue(earlier), earlier.classes) if earlier else (None, None)
    data = read(training, columns=columns, classes=classes, declaring=given)
    again = partial(read, columns=columns, classes=data.classes, declaring=given)
    data = weigh_classes(given.get("class_weight"), data, training, again)
    columns, objective = data.table.columns, given["objective"]
    sets = [
        read(each, name=f"validation_{index}", columns=columns, classes=data.classes)
        for index, each in enumerate(watched)
    ]

    with workers.together():
        kind_of_loss = find_loss(objective, data)
        loss = CUSTOM if callable(objective) else kind_of_loss.name
        parameters = resolve_parameters(given, loss, _shape_of(data, loss))
        if parameters.tree_method == "exact" and not workers.is_alone:
            raise ValueError("tree_method='exact' cannot serve a process_group. Use 'hist'.")
        metrics = check_metric_names(given["eval_metric"])
        refuse_unread_settings(parameters, loss, metrics)
        task = define_task(objective, parameters, data)
        for each in sets:
            task.check(each)
        data, *sets = task.objective.centre([data, *sets])
        parameters = scale_parameters(task, data)
        task = define_task(objective, parameters, data)
        positive = find_positive(
            given.get("pos_label"), data, parameters.scale_pos_weight, metrics if sets else []
        )
        task = replace(task, positive=positive)
        monotone = read_monotone(parameters.monotone_constraints, columns)
        groups = read_interactions(parameters.interaction_constraints, columns)
    workers.agree(
        vars(parameters)
        | {
            "monotone_constraints": monotone.tolist(),
            "interaction_constraints": None if groups is None else groups.tolist(),
            "set_by_user": None,  # only the values must agree
            "objective": task.name,
            "pos_label": positive,
            "class_weight": given.get("class_weight"),
            "eval_metric": ["a function" if callable(each) else each for each in metrics],
        }
    )
    start = replace(
        starting_ensemble(earlier, data, task), sparse_columns=find_sparse_columns(training.X)
    )
    zeros = find_zero_columns(data, workers)
    sets = [with_zeros_for_missing(each, zeros) for each in sets]
    return Job(data, task, parameters, start, (monotone, groups), sets, metrics, zero_columns=zeros)


def _shape_of(data: Dataset, loss: str) -> Shape:
    if data.grouping is not None:
        task = "ranking"
    elif data.classes is not None:
        task = "binary" if len(data.classes) == 2 else "multiclass"
    else:
        task = "binary" if loss == "logloss" else "regression"
    columns, n_classes = data.table.columns, 0 if data.classes is None else len(data.classes)
    return Shape(task, data.n_rows, columns.count, bool(columns.of_kind(TEXT)), n_classes)
