"""From an estimator's parameters and its sets of rows to a checked run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tritonboost.data.columns import TEXT
from tritonboost.data.metadata import Metadata
from tritonboost.data.sets import RowSet
from tritonboost.defaults import Precedent, Shape, choose_sketch_size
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
from tritonboost.parameters import (
    VECTOR_LEAVES,
    refuse_other_lengths,
    refuse_unread_settings,
    resolve_parameters,
)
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
    is_shared = str(given.get("multi_strategy")) == VECTOR_LEAVES and loss not in SURVIVAL
    parameters = resolve_parameters(given, loss, _shape_of(data, loss, is_shared), precedent)
    metrics = check_metric_names(given["eval_metric"])
    refuse_unread_settings(parameters, loss, metrics)

    task = define_task(objective, parameters, training)
    refuse_other_lengths(parameters, task.n_outputs)
    for each in watched:
        task.check(each.metadata)
    training, *evaluated = task.objective.centre([each.metadata for each in (data, *watched)])
    parameters = scale_parameters(task, training)
    if is_shared and "sketch_size" not in parameters.set_by_user:
        parameters = replace(parameters, sketch_size=choose_sketch_size(task.n_outputs))
    positive = find_positive(
        given["pos_label"], training, parameters.scale_pos_weight, metrics if watched else []
    )
    task = replace(define_task(objective, parameters, training), positive=positive)
    is_high = needs_high_precision(parameters, task.weighted_for_gradients(training), task)

    run = Run(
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
    if run.has_vector_leaves:
        _refuse_for_vector_leaves(run)
    return run


def _refuse_for_vector_leaves(run: Run) -> None:
    refused = {
        "tree_method='exact'": run.parameters.tree_method == "exact",
        "monotone_constraints": run.constraints.monotone.any(),
    }
    for name in (name for name, is_given in refused.items() if is_given):
        raise ValueError(f"{name} cannot serve vector leaves. Leave it or multi_strategy unset.")


def _shape_of(data: RowSet, loss: str, is_shared: bool) -> Shape:
    metadata, columns = data.metadata, data.table.columns
    n_classes = 0 if metadata.classes is None else len(metadata.classes)
    if metadata.grouping is not None:
        task = "ranking"
    elif n_classes:
        task = "binary" if n_classes == 2 else "multiclass"
    else:
        # A censored time, like a label, says little about its row.
        task = "binary" if loss == "logloss" or loss in SURVIVAL else "regression"
    shape = Shape(task, metadata.n_rows, columns.count, bool(columns.of_kind(TEXT)), n_classes)
    return shape._replace(n_shared=count_sharers(metadata)) if is_shared else shape


def count_sharers(data: Metadata) -> int:
    """The classes or targets that would share a tree with vector leaves.

    Quantiles of one target, and two classes, want the same splits, and count as one.
    """
    return (
        len(data.targets) if data.classes is None or len(data.classes) == 2 else len(data.classes)
    )
