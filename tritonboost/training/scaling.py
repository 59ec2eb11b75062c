"""Unset parameters that have units, taken from the sizes of the targets and weights.

XGBoost's values assume errors and hessians of about 1. `docs/defaults.md` states the rule. It sums
only integers, so every device agrees.
"""

from dataclasses import replace
from typing import Any

from tritonboost.data.dataset import Dataset
from tritonboost.objectives.averages import weighted_mean
from tritonboost.objectives.task import Task
from tritonboost.parameters import Parameters

_NEAR = 4  # a factor nearer to 1 than this counts as 1, so that ordinary data gets XGBoost's trees


def scale_parameters(task: Task, data: Dataset) -> Parameters:
    """The task's parameters, with those that the user left unset brought to the data's scale."""
    parameters, unit = task.objective.parameters, hessian_unit(task, data)
    scaled: dict[str, Any] = {
        "reg_lambda": parameters.reg_lambda * unit,
        "min_child_weight": parameters.min_child_weight * unit,
    }
    if task.function is None:
        scaled |= task.objective.unset_parameters(data)
        if (noise := task.objective.noise(data)) > _NEAR:
            scaled["reg_lambda"] *= noise
    unset = {name: value for name, value in scaled.items() if name not in parameters.set_by_user}
    return replace(parameters, **unset)


def hessian_unit(task: Task, data: Dataset) -> float:
    """What penalties and least sums of hessians are multiplied by.

    It is never above 1, since a weight of 5 must act as five rows do.
    """
    weight = 1.0 if data.weights is None else weighted_mean(data.weights, None)
    if task.function is not None:
        return _if_small(weight)
    weight /= task.objective.mean_weight(data)
    return _if_small(weight) * _if_small(task.objective.hessian_scale(data) * max(weight, 1))


def _if_small(factor: float) -> float:
    return factor if 0 < factor < 1 / _NEAR else 1.0
