"""Whether 16 bits are enough for the gradients. The data decides, never the device."""

import numpy as np

from tritonboost.data.sampling import sample_rows
from tritonboost.data.training_set import TrainingSet
from tritonboost.objectives.losses import Objective
from tritonboost.parameters import Parameters

_FEW_ROWS = 20_000  # below this, rounding noise averages out less and speed matters less
_SMALL_QUANTILE = 0.05
_WIDEST_RANGE = 4096  # leaves a small value at least four steps of the rounding


def needs_high_precision(parameters: Parameters, data: TrainingSet, objective: Objective) -> bool:
    if parameters.precision != "auto":
        return parameters.precision == "high"
    if len(data.targets) < _FEW_ROWS:
        return True
    rows = sample_rows(len(data.targets), parameters.random_state)
    with np.errstate(over="ignore"):
        sizes = objective.gradient_sizes(data.targets, data.targets[rows])
        if data.weights is None:
            return _ranges_widely(sizes, rows)
        return _ranges_widely(data.weights, rows) or _ranges_widely(sizes * data.weights, rows)


def _ranges_widely(sizes: np.ndarray, rows: np.ndarray) -> bool:
    sample = sizes[rows]
    sample = sample[sample > 0]
    if len(sample) == 0:
        return bool(sizes.any())
    return bool(sizes.max() / _WIDEST_RANGE > np.quantile(sample, _SMALL_QUANTILE, method="lower"))
