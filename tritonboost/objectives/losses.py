"""The losses. Their gradients are the op `compute_gradients`, which knows them by `name`."""

import math
from abc import ABC, abstractmethod
from decimal import Context, Decimal

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.training_set import TrainingSet
from tritonboost.objectives.means import class_shares, weighted_mean
from tritonboost.parameters import check_choice

_LEAST_SHARE = 1e-6


class Objective(ABC):
    name: str
    link: str  # from raw predictions to values

    @abstractmethod
    def starting_margins(self, data: TrainingSet, backend: Backend) -> list[float]:
        """The intercept of each output. A target outside the loss's domain is an error."""

    @abstractmethod
    def gradient_sizes(self, targets: np.ndarray, sample: np.ndarray) -> np.ndarray:
        """Roughly how large each row's gradient will be, up to a factor, given sampled targets."""


class SquaredError(Objective):
    name = "squared_error"
    link = "identity"

    def starting_margins(self, data: TrainingSet, backend: Backend) -> list[float]:
        return [weighted_mean(data.targets, data.weights, backend)]

    def gradient_sizes(self, targets: np.ndarray, sample: np.ndarray) -> np.ndarray:
        # An outlier drags the intercept away from the other rows, but only for a few rounds.
        return np.abs(targets - np.quantile(sample, 0.5, method="lower"))


class LogLoss(Objective):
    name = "logloss"
    link = "sigmoid"

    def starting_margins(self, data: TrainingSet, backend: Backend) -> list[float]:
        low, high = data.targets.min(), data.targets.max()
        if low < 0 or high > 1:
            raise ValueError(f"logloss needs y from 0 to 1, but y runs from {low} to {high}.")
        mean = weighted_mean(data.targets, data.weights, backend)
        mean = min(max(mean, _LEAST_SHARE), 1 - _LEAST_SHARE)
        return [_log(mean / (1 - mean))]

    def gradient_sizes(self, targets: np.ndarray, sample: np.ndarray) -> np.ndarray:
        mean = math.fsum(sample.tolist()) / len(sample)
        return np.abs(targets - min(max(mean, _LEAST_SHARE), 1 - _LEAST_SHARE))


class Softmax(Objective):
    name = "softmax"
    link = "softmax"

    def starting_margins(self, data: TrainingSet, backend: Backend) -> list[float]:
        assert data.classes is not None
        shares = class_shares(data.targets, len(data.classes), data.weights, backend)
        margins = [_log(share + _LEAST_SHARE) for share in shares]
        centre = math.fsum(margins) / len(margins)
        return [margin - centre for margin in margins]

    def gradient_sizes(self, targets: np.ndarray, sample: np.ndarray) -> np.ndarray:
        # In a class's tree its own rows outweigh the others by the inverse of its share.
        places = targets.astype(np.intp)
        return (1 / np.maximum(np.bincount(places), 1))[places]


# XGBoost's and CatBoost's spellings follow ours.
_REGRESSION: dict[str, type[Objective]] = {
    **dict.fromkeys(["squared_error", "reg:squarederror", "RMSE"], SquaredError),
    **dict.fromkeys(["logloss", "reg:logistic", "binary:logistic", "CrossEntropy"], LogLoss),
}
_CLASSIFICATION: dict[str, type[Objective]] = {
    **dict.fromkeys(["logloss", "binary:logistic", "Logloss", "CrossEntropy"], LogLoss),
    **dict.fromkeys(["softmax", "multi:softprob", "multi:softmax", "MultiClass"], Softmax),
}


def choose_objective(name: str | None, classes: np.ndarray | None) -> Objective:
    """`classes` is None for regression."""
    if name is None:
        return SquaredError() if classes is None else LogLoss() if len(classes) == 2 else Softmax()
    known = _REGRESSION if classes is None else _CLASSIFICATION
    objective = known[check_choice("objective", name, known)]()
    if isinstance(objective, LogLoss) and classes is not None and len(classes) > 2:
        raise ValueError(f"{name} needs two classes, but y has {len(classes)}. Use 'softmax'.")
    return objective


def _log(value: float) -> float:
    """Correctly rounded, unlike the platform's, so the same on every machine."""
    return float(Decimal(value).ln(Context(prec=30)))
