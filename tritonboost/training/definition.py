"""From an estimator's parameters and its sets of rows to a checked run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tritonboost.data.columns import TEXT
from tritonboost.data.sets import RowSet
from tritonboost.defaults import Precedent, Shape
from tritonboost.grower.constraints import (
    ColumnConstraints,
    read_interactions,
    read_monotone,
    read_weights,
)
from tritonboost.model.ensemble import Ensemble
from tritonboost.objectives.classes import find_positive
from tritonboost.objectives.metrics import check_metric_names
from tritonboost.objectives.survival_losses import SURVIVAL
from tritonboost.objectives.task import CUSTOM, define_task, find_loss
from tritonboost.parameters import refuse_other_lengths, refuse_unread_settings, resolve_parameters
from tritonboost.training.precision import needs_high_precision
from tritonboost.training.run import Run
from tritonboost.training.scaling import scale_parameters
from tritonboost.training.start import starting_ensemble


def define_run(
    given: Mapping[str, Any],
    data: RowSet,
    watched: Sequence[RowSet],
    earlier: Ensemble | None,
    precedent: Precedent | None = None,
) -> Run:
    """Choose the loss and every unset parameter, and check them against the rows.

    `given` holds the estimator's parameters, and `earlier` is its `init_model`.
    """
    objective, training, columns = given["objective"], data.metadata, data.table.columns
    loss = CUSTOM if callable(objective) else find_loss(objective, training).name
    parameters = resolve_parameters(given, loss, _shape_of(data, loss), precedent)
    metrics = check_metric_names(given["eval_metric"])
    refuse_unread_settings(parameters, loss, metrics)

    task = define_task(objective, parameters, training)
    refuse_other_lengths(parameters, task.n_outputs)
    for each in watched:
        task.check(each.metadata)
    training, *evaluated = task.objective.centre([each.metadata for each in (data, *watched)])
    parameters = scale_parameters(task, training)
    positive = find_positive(
        given["pos_label"], training, parameters.scale_pos_weight, metrics if watched else []
    )
    task = replace(define_task(objective, parameters, training), positive=positive)
    is_high = needs_high_precision(parameters, task.weighted_for_gradients(training), task)

    return Run(
        RowSet(data.table, training),
        [RowSet(each.table, own) for each, own in zip(watched, evaluated, strict=True)],
        task,
        replace(parameters, precision="high" if is_high else "fast"),
        ColumnConstraints(
            read_monotone(parameters.monotone_constraints, columns),
            read_interactions(parameters.interaction_constraints, columns),
            read_weights(parameters.feature_weights, columns),
        ),
        metrics,
        starting_ensemble(earlier, RowSet(data.table, training), task),
    )


def _shape_of(data: RowSet, loss: str) -> Shape:
    metadata, columns = data.metadata, data.table.columns
    n_classes = 0 if metadata.classes is None else len(metadata.classes)
    if metadata.grouping is not None:
        task = "ranking"
    elif n_classes:
        task = "binary" if n_classes == 2 else "multiclass"
    else:
        # A censored time, like a label, says little about its row.
        task = "binary" if loss == "logloss" or loss in SURVIVAL else "regression"
    return Shape(task, metadata.n_rows, columns.count, bool(columns.of_kind(TEXT)), n_classes)
