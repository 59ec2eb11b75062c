"""The scale of an unset `reg_lambda` and `min_child_weight`. `docs/defaults.md` states the rule."""

import numpy as np

from tritonboost.data.metadata import Metadata
from tritonboost.data.sampling import sample_rows
from tritonboost.objectives.sizes import mean_weight
from tritonboost.objectives.task import Task

NEAR = 4  # a factor nearer to 1 than this counts as 1, so that ordinary data gets XGBoost's trees
_LIGHT_SHARE = 0.05
_SUMMARY_ROWS = 1000  # the fewer rows under this, the likelier that heavy weights are counts


def hessian_unit(task: Task, data: Metadata, our_trees: bool) -> float:
    """What penalties and least sums of hessians are multiplied by.

    `our_trees` says whether their shape is our own choice, and not one that XGBoost would match.
    """
    unit, rest = _split_weights(task, data, our_trees)
    scale = task.objective.hessian_scale(data) if task.function is None else 1.0
    return unit * _if_small(scale * max(rest, 1))


def least_penalty(task: Task, data: Metadata) -> float:
    """The `reg_lambda` that keeps the many rounds of the default trees from fitting noise."""
    if data.offsets is not None:  # centred targets barely scatter
        return 0.0
    return _split_weights(task, data, our_trees=True)[0] * task.objective.penalty(data)


def _split_weights(task: Task, data: Metadata, our_trees: bool) -> tuple[float, float]:
    """Factor the mean weight into that of one observation, and the observations in a mean row.

    Counts nearly always include small ones. Where all weights are heavy, as in a survey, their
    common factor adds no observations, and would only switch the penalty off.
    """
    divisor = task.objective.mean_weight(data) if task.function is None else 1.0
    if data.weights is None:
        return _if_small(1 / divisor), 1 / divisor
    mean = mean_weight(data) / divisor
    light = np.quantile(data.weights[sample_rows(data.n_rows, 0)], _LIGHT_SHARE, method="lower")
    common = float(light) / divisor * min(data.n_rows / _SUMMARY_ROWS, 1)
    if common > NEAR and our_trees:
        return common, mean / common
    return _if_small(mean), mean


def _if_small(factor: float) -> float:
    return factor if 0 < factor < 1 / NEAR else 1.0
