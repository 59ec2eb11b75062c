"""The losses. Their gradients are the op `compute_gradients`, which knows them by `name`."""

import math
from decimal import Context, Decimal
from typing import Any

import numpy as np

from tritonboost.backends.threads import map_blocks
from tritonboost.data import centring
from tritonboost.data.metadata import Metadata
from tritonboost.objectives import sizes
from tritonboost.objectives.averages import class_shares, quantile, weighted_mean
from tritonboost.parameters import Parameters
from tritonboost_kernels.common.elementary.reference import exp64

_LEAST_SHARE = 1e-6
_LEAST_MEAN = 1e-30
_CHECKED_ROWS = 4093
_HUBER_STEP = 6.0  # in slopes; up to a rate of 0.5, a step of this length cannot start a cycle
_LOG_STEP = 4.0
_MANY_ZEROS = 0.6  # with a lower share, few leaves hold nothing else
# Near the best on simulated tables of 1,000 rows, from weak signal to almost no noise.
_POSITIVES_PER_DEVIANCE, _MOST_POSITIVES, _POISSON_POSITIVES = 80, 150, 60
DOMAINS = {
    "of any size": lambda low, high: True,
    "from 0 to 1": lambda low, high: low >= 0 and high <= 1,
    "of 0 or more": lambda low, high: low >= 0,
    "above 0": lambda low, high: low > 0,
}


def check_domain(data: Metadata, domain: str, user: str) -> None:
    """Raise unless the targets lie in one of the `DOMAINS`. `user` names the loss or metric."""
    lows, highs = data.target_ranges if data.offsets is None else (data.y, data.y)
    low, high = lows.min(), highs.max()
    if high == np.inf:  # reading lets it pass where it could be an upper bound
        counted = "" if data.weights is None else " of those with a weight"
        raise ValueError(
            f"y of {data.name} is NaN or infinite, first in row {data.y[-1].argmax()}{counted}. "
            "Only the bounds of a survival loss may be infinite."
        )
    if not DOMAINS[domain](low, high):
        raise ValueError(
            f"{user} needs y {domain}, but y of {data.name} runs from {low} to {high}."
        )


class Objective:
    """The base class of the losses, and itself squared error."""

    name = "squared_error"
    link = "identity"  # from raw predictions to values
    metric = "rmse"
    domain = "of any size"
    refits_quantile = False  # if so, the setting is the quantile's level
    centres_trees = False
    is_robust = False  # whether a target pulls no harder for being far off
    is_censored = False  # whether y holds times of which some are only bounds
    compares_rows = False  # whether margins count only beside those of the same query

    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters

    def n_outputs(self, data: Metadata) -> int:
        """The number of margins that each row has, which is the number of trees in a round."""
        return len(data.targets)

    def check_targets(self, data: Metadata, user: str) -> None:
        """Raise if a set's y does not suit this loss, which messages call `user`."""
        check_domain(data, self.domain, user)

    def setting(self) -> float | tuple[float, ...]:
        """The loss's parameter: one for all outputs, or one for each."""
        return 0.0

    def for_features(self, data: Metadata) -> Metadata:
        """The training rows with the targets that statistics, text and embeddings learn from."""
        return data

    def centre(self, sets: list[Metadata]) -> list[Metadata]:
        """The training and evaluation sets, less an offset if float32 needs one."""
        return centring.centre_differences(sets) if self.link == "identity" else sets

    def unset_parameters(self, data: Metadata) -> dict[str, Any]:
        """This loss's own defaults, which replace XGBoost's for parameters that are not set."""
        return {}

    def hessian_scale(self, data: Metadata) -> float:
        """The size of the unweighted hessians, relative to what XGBoost's penalties assume."""
        return 1.0

    def mean_weight(self, data: Metadata) -> float:
        """What the rows' weights are divided by."""
        return 1.0

    def noise(self, data: Metadata) -> float:
        """A factor on the default penalty, so that a leaf does not trust a few noisy rows."""
        return 1.0

    def penalty(self, data: Metadata) -> float:
        """The least `reg_lambda` of the default trees, for weights of 1."""
        return 0.0

    def intercepts(self, data: Metadata) -> list[float]:
        """The margin that each output starts from. `data` has the weights of the gradients."""
        means = [weighted_mean(each, data.weights) for each in data.targets]
        if self.link == "identity":
            means = [
                _mean_or_median(*each, data.weights)
                for each in zip(means, data.targets, strict=True)
            ]
        return list(map(self.margin_of, means))

    def margin_of(self, value: float) -> float:
        """The inverse of the link."""
        return value

    def gradient_sizes(self, targets: np.ndarray, sample: np.ndarray) -> np.ndarray:
        """Roughly how large each row's gradient will be, up to a factor, given sampled targets."""
        middle = (len(sample) - 1) // 2
        # An outlier drags the intercept away from the other rows, but only for a few rounds.
        return np.abs(targets - np.partition(sample, middle)[middle])


class _Robust(Objective):
    """A loss with bounded gradients, which starts from the median."""

    is_robust = True

    def intercepts(self, data: Metadata) -> list[float]:
        return [quantile(each, data.weights, 0.5) for each in data.targets]

    def gradient_sizes(self, targets: np.ndarray, sample: np.ndarray) -> np.ndarray:
        return np.broadcast_to(np.float32(1), len(targets))


class Huber(_Robust):
    """The pseudo-Huber loss: quadratic for errors below `huber_slope`, and linear beyond."""

    name = "huber"
    metric = "mphe"

    def setting(self) -> float | tuple[float, ...]:
        return self.parameters.huber_slope

    def unset_parameters(self, data: Metadata) -> dict[str, Any]:
        slopes = np.array(sizes.typical_errors(data))
        # Far from its target a row has almost no hessian, and Newton's step has no end.
        steps = _HUBER_STEP * slopes
        if "huber_slope" in self.parameters.set_by_user:
            steps = np.maximum(steps / 4, _HUBER_STEP * np.array(self.setting()))
        return {"huber_slope": tuple(slopes.tolist()), "max_delta_step": tuple(steps.tolist())}

    def gradient_sizes(self, targets: np.ndarray, sample: np.ndarray) -> np.ndarray:
        # Here the hessians are what ranges widely: they fall with the cube of the residual.
        residuals = Objective.gradient_sizes(self, targets, sample)
        ratio = np.maximum(residuals.astype(np.float64) / np.min(self.setting()), 1)
        return 1 / (ratio * ratio * ratio)


class AbsoluteError(_Robust):
    """Absolute error. Each leaf is refitted to the median of its rows' residuals."""

    name = "absolute_error"
    metric = "mae"
    refits_quantile = True

    def setting(self) -> float:
        return 0.5


class Quantile(_Robust):
    """The pinball loss at each level of `quantile_alpha`. Leaves are refitted to quantiles."""

    name = metric = "quantile"
    refits_quantile = True

    def n_outputs(self, data: Metadata) -> int:
        if len(data.targets) > 1 and len(self.setting()) > 1:
            raise ValueError("quantile_alpha must be one level when y has several columns.")
        return max(len(data.targets), len(self.setting()))

    def setting(self) -> tuple[float, ...]:
        return self.parameters.quantile_alpha

    def intercepts(self, data: Metadata) -> list[float]:
        return [quantile(y, data.weights, level) for y in data.targets for level in self.setting()]


class LogLink(Objective):
    """The base of the losses with a log link: Tweedie's family, whose variance is mean**power."""

    link = "exponent"
    domain = "of 0 or more"
    power: float

    def centre(self, sets: list[Metadata]) -> list[Metadata]:
        return centring.centre_ratios(sets)

    def derive(self, margins: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradients and hessians of `compute_gradients`, for float64 (outputs, rows)."""
        scale, ratio = exp64((2 - self.power) * margins), y * exp64(-margins)
        return scale * (1 - ratio), scale * (2 - self.power + (self.power - 1) * ratio)

    def unset_parameters(self, data: Metadata) -> dict[str, Any]:
        # Under gamma, Newton's step down to a tenth of the prediction is 9, where 2.3 would do.
        return {"max_delta_step": _LOG_STEP}

    def penalty(self, data: Metadata) -> float:
        # A leaf of a few small y sinks, and the next large y there costs without bound. So the
        # penalty is the hessian of as many rows as hold enough positive y, which grows with their
        # scatter. That may as well be signal, hence the limit.
        zeros = sizes.share_of_zeros(data)
        if not (share := 1 - zeros):
            return 0.0
        wanted = _POSITIVES_PER_DEVIANCE * sizes.relative_deviance(data, self.power)
        n_positives = min(wanted, _MOST_POSITIVES, 2 * data.n_rows * share)
        n_positives *= 1 + zeros * zeros  # a leaf of nothing but zeros sinks in every round
        mean = share * sizes.mean_of_positives(data)
        return n_positives / share * sizes.power(mean, 2 - self.power)

    def margin_of(self, value: float) -> float:
        return _log(max(value, _LEAST_MEAN))


class Poisson(LogLink):
    """The Poisson loss, for counts. Hessians grow by exp(`max_delta_step`), as in XGBoost."""

    name = "poisson"
    metric = "poisson-nloglik"
    power = 1.0

    def derive(self, margins: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradients, hessians = super().derive(margins, y)
        return gradients, hessians * exp64(np.array([self.setting()], np.float64))

    def setting(self) -> float | tuple[float, ...]:
        return self.parameters.max_delta_step

    def unset_parameters(self, data: Metadata) -> dict[str, Any]:
        return {"max_delta_step": 0.7}  # XGBoost's

    def penalty(self, data: Metadata) -> float:
        # Large counts scatter by their signal, so only zeros are taken as a sign of noise.
        zeros = sizes.share_of_zeros(data)
        n_positives = min(_POISSON_POSITIVES * zeros * zeros, 2 * data.n_rows * (1 - zeros))
        return n_positives * sizes.median_of_positives(data)

    def hessian_scale(self, data: Metadata) -> float:
        return sizes.mean_of_positives(data)


class Gamma(LogLink):
    """The gamma deviance, for positive amounts."""

    name = "gamma"
    metric = "gamma-deviance"
    domain = "above 0"
    power = 2.0

    def noise(self, data: Metadata) -> float:
        # Its scatter may as well be signal, so the penalty stays that of a few rows.
        deviance = sizes.relative_deviance(data, self.power) if data.offsets is None else 0
        return min(deviance * deviance, 30, data.n_rows / 30)


class Tweedie(LogLink):
    """The Tweedie loss, for amounts with many zeros, such as insurance claims."""

    name = "tweedie"

    def __init__(self, parameters: Parameters) -> None:
        super().__init__(parameters)
        self.power = self.setting()
        self.metric = f"tweedie-nloglik@{self.setting():g}"

    def setting(self) -> float:
        return self.parameters.tweedie_variance_power

    def hessian_scale(self, data: Metadata) -> float:
        return sizes.power(sizes.mean_of_positives(data), 2 - self.setting())

    def noise(self, data: Metadata) -> float:
        # A leaf of zeros sinks in every round, and the next claim there then costs without bound.
        # So the penalty is the hessian of as many rows as hold some claims.
        zeros, power = sizes.share_of_zeros(data), self.setting()
        if not _MANY_ZEROS < zeros < 1:
            return 1.0
        sinking = zeros / (2 - power)
        n_claims = min(16 * zeros * sinking * sinking, 2 * data.n_rows * (1 - zeros))
        return n_claims * sizes.power(1 - zeros, 1 - power) * max(self.hessian_scale(data), 1)


class LogLoss(Objective):
    """Binary cross-entropy, for two classes or for targets from 0 to 1."""

    name = metric = "logloss"
    link = "sigmoid"
    domain = "from 0 to 1"

    def hessian_scale(self, data: Metadata) -> float:
        return sizes.mean_of_positives(data) if data.classes is None else 1.0

    def intercepts(self, data: Metadata) -> list[float]:
        if data.classes is not None and data.weights is None:
            means = [_count_positive(each) / data.n_rows for each in data.targets]
        else:
            means = [weighted_mean(each, data.weights) for each in data.targets]
        if self.parameters.scale_pos_weight != 1:
            return [4 * mean - 2 for mean in means]  # one Newton step from 0, as in XGBoost
        return [self.margin_of(_keep_from_ends(mean)) for mean in means]

    def margin_of(self, value: float) -> float:
        return _log(value / (1 - value))

    def gradient_sizes(self, targets: np.ndarray, sample: np.ndarray) -> np.ndarray:
        return np.abs(targets - _keep_from_ends(weighted_mean(sample, None)))


class Softmax(Objective):
    """Multiclass cross-entropy, with one output for each class."""

    name = link = "softmax"
    metric = "mlogloss"

    def n_outputs(self, data: Metadata) -> int:
        assert data.classes is not None
        return len(data.classes)

    def intercepts(self, data: Metadata) -> list[float]:
        shares = class_shares(data.targets[0], self.n_outputs(data), data.weights)
        margins = [_log(share + _LEAST_SHARE) for share in shares]
        centre = math.fsum(margins) / len(margins)
        return [margin - centre for margin in margins]

    def gradient_sizes(self, targets: np.ndarray, sample: np.ndarray) -> np.ndarray:
        # In a class's tree its own rows outweigh the others by the inverse of its share.
        places = targets.astype(np.intp)
        return (1 / np.maximum(np.bincount(places), 1))[places]


def _count_positive(values: np.ndarray) -> int:
    return sum(map_blocks(lambda rows: int(np.count_nonzero(values[rows] > 0)), len(values)))


def _mean_or_median(mean: float, targets: np.ndarray, weights: np.ndarray | None) -> float:
    """The mean, or the median if a few outliers have dragged the mean far outside the rest.

    From that mean, every row would have the same large error. Any split of it loses to the penalty,
    so the trees would stay stumps for as many rounds as it takes to come back.
    """
    sample = targets[:: -(-len(targets) // _CHECKED_ROWS)]
    low, high = np.quantile(sample, [0.01, 0.99], method="nearest").tolist()
    if low == high or abs(mean - (low + high) / 2) < 2 * (high - low):
        return mean
    # Heavy rows may rightly decide the mean. They then decide this too.
    return quantile(targets, weights, 0.5)


def _keep_from_ends(share: float) -> float:
    return min(max(share, _LEAST_SHARE), 1 - _LEAST_SHARE)


def _log(value: float) -> float:
    """The natural logarithm, correctly rounded, and so the same on every machine."""
    return float(Decimal(value).ln(Context(prec=30)))
