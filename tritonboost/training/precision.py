"""Whether 16 bits are enough for the gradients. The data decides, never the device."""

import numpy as np

from tritonboost.data.metadata import Metadata
from tritonboost.data.sampling import sample_rows
from tritonboost.objectives.task import Task
from tritonboost.parameters import Parameters

_FEW_ROWS = 20_000  # below this, rounding noise averages out less and speed matters less
_SMALL_SHARE = 0.05
_WIDEST_RANGE = 4096  # leaves a small value at least four steps of the rounding


def needs_high_precision(parameters: Parameters, data: Metadata, task: Task) -> bool:
    """Whether to use high precision: as `precision` says, or for few rows or a wide range."""
    if parameters.precision != "auto":
        return parameters.precision == "high"
    if data.n_rows < _FEW_ROWS or task.function is not None:  # a user's gradients are unknown
        return True
    key = "precision", task.name, task.objective.setting(), parameters.random_state
    return data.remember(key, lambda: _has_wide_range(data, task, parameters.random_state))


def _has_wide_range(data: Metadata, task: Task, seed: int) -> bool:
    rows = sample_rows(data.n_rows, seed)
    if data.weights is not None and _ranges_widely(data.weights, rows):
        return True
    if task.name in ("pair_logit", "query_softmax"):  # their gradients grow with the query
        queries = data.ranked.queries
        if _ranges_widely(queries.groups.sizes[queries.ids], rows):
            return True
    targets = data.targets
    if data.weights is None and task.name != "softmax":  # then only the ends can exceed the sample
        targets = np.c_[targets[:, rows], *data.target_ranges]
        rows = np.arange(len(rows))
    with np.errstate(over="ignore"):
        sizes = (task.objective.gradient_sizes(y, y[rows]) for y in targets)
        weighted = (each if data.weights is None else each * data.weights for each in sizes)
        return any(_ranges_widely(each, rows) for each in weighted)


def _ranges_widely(sizes: np.ndarray, rows: np.ndarray) -> bool:
    sample = sizes[rows]
    if not (n_positive := np.count_nonzero(sample > 0)):
        return bool(sizes.any())
    n_small = np.count_nonzero((sample > 0) & (sample < sizes.max() / _WIDEST_RANGE))
    return bool(n_small > _SMALL_SHARE * (n_positive - 1))
