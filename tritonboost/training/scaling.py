"""Unset parameters that have units, taken from the sizes of the targets and weights.

XGBoost's values assume errors and hessians of about 1. `docs/defaults.md` states the rule. It sums
only integers, so every device agrees.
"""

from dataclasses import replace
from typing import Any

from tritonboost.data.metadata import Metadata
from tritonboost.objectives.penalties import NEAR, hessian_unit, least_penalty
from tritonboost.objectives.task import Task
from tritonboost.parameters import Parameters


def scale_parameters(task: Task, data: Metadata) -> Parameters:
    """The task's parameters, with those that the user left unset brought to the data's scale."""
    parameters = task.objective.parameters
    unit = hessian_unit(task, data, parameters.has_default_trees)
    scaled: dict[str, Any] = {
        "reg_lambda": parameters.reg_lambda * unit,
        "min_child_weight": parameters.min_child_weight * unit,
    }
    if task.function is None:
        scaled |= task.objective.unset_parameters(data)
        if (noise := task.objective.noise(data)) > NEAR:
            scaled["reg_lambda"] *= noise
        if parameters.has_default_trees:
            scaled["reg_lambda"] = max(scaled["reg_lambda"], least_penalty(task, data))
    unset = {name: value for name, value in scaled.items() if name not in parameters.set_by_user}
    return replace(parameters, **unset)
