"""NumPy references for the accelerated failure time loss."""

import math
from typing import NamedTuple

import numpy as np

from tritonboost_kernels.common.elementary.reference import exp64, log64
from tritonboost_kernels.common.exact_sum.reference import add_terms
from tritonboost_kernels.gradients.derivatives.reference import LEAST_HESSIAN
from tritonboost_kernels.records import Array

DISTRIBUTIONS = ("normal", "logistic", "extreme")
FARTHEST = 700.0  # z is clipped to this, where exp(z) is still finite
LEAST_MASS = 1e-290
SMALL_RATE = 1e-5  # below this, 1 - exp(-x) is taken from its series
NORMAL_PEAK = 0.3989422804014327
# Mills' ratio, the normal tail over the density, is P((x - 5) / (x + 5)) / (x + 5). These are the
# coefficients of a Chebyshev fit of P for x from 0 to 39, whose relative error is 2e-15.
MILLS_CENTRE = 5.0
MILLS_TERMS = (
    -3.301692394481675e-08, -1.2203880631084488e-07, 1.5291688804177218e-07, 1.0493955549438042e-06,
    -9.067059883259601e-07, -6.930840401838255e-06, 1.002152793983964e-05, 4.1816442347350495e-05,
    -0.00012475379881484683, -0.0001488359343324002, 0.0013658633925841058, -0.0019999610579765677,
    -0.007503283399998944, 0.05212550227706313, -0.17325473404405034, 0.4136447157419378,
    -0.785911075548015, 1.241547061573632, -1.667866595188945, 1.9280810471531586,
)  # fmt: skip
# The places in the ops' `settings`. `make_settings` explains them.
INVERSE_SCALE, LOG_SCALE, TURN, MOST_GRADIENT, MOST_HESSIAN, MOST_LOSS, EARLY, LATE = *range(7), 8
_CLIP, _XGBOOST_MOST_LOSS = 15.0, 27.631021115928547  # the second is -log(1e-12)
# The gradient and hessian for a row far earlier than predicted, and then for one far later.
_FAR_AWAY = {
    "normal": (FARTHEST, 1, -FARTHEST, 1),
    "logistic": (1, 0, -1, 0),
    "extreme": (1, 0, -1e30, 1e30),
}


class Bounds(NamedTuple):
    """The logarithms of the times between which each row's event lies."""

    lower: Array  # float64 (rows,); -inf if there is no bound
    upper: Array | None  # float64 (rows,); None if it is inf for all rows that are not exact
    is_exact: Array  # uint8 (rows,): 1 where the bounds are equal


class Noise(NamedTuple):
    """The noise's distribution at some values of z."""

    density: Array
    below: Array  # the chance of less, and then of more. The smaller is accurate to its last bits
    above: Array
    score: Array
    slope: Array  # of the score


def make_settings(distribution: str, scale: float, as_xgboost: bool = False) -> np.ndarray:
    """The ops' `settings`, float64 (10,).

    Derivatives are clipped to 15 in units of z, and for a lower bound above `TURN` the mass comes
    from the upper tails, where nothing cancels. XGBoost clips in units of the margin, limits the
    loss, and always subtracts the chances of less, which leaves few digits from z = 6 on.
    """
    unit, log_scale = 1 / scale, log64(np.array([scale]))[0]
    limits = [0, _CLIP * unit, _CLIP * unit * unit, math.inf]
    if as_xgboost:
        limits = [math.inf, _CLIP, _CLIP, _XGBOOST_MOST_LOSS]
    return np.array([unit, log_scale, *limits, *_FAR_AWAY[distribution]])


def take_logs(times: np.ndarray, logs: np.ndarray) -> None:
    """Fill float64 (rows,) `logs` from float32 `times`, which run from 0 through infinity."""
    found = log64(times.astype(np.float64))
    logs[:] = np.where(times == 0, -np.inf, np.where(times == np.inf, np.inf, found))


def derive_aft(
    distribution: str,
    settings: np.ndarray,
    margins: np.ndarray,
    bounds: Bounds,
    weights: np.ndarray | None,
    derivatives: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """Compute each row's weighted gradient and hessian, and their maxima.

    - `distribution`: one of `DISTRIBUTIONS`. `settings` are from `make_settings`.
    - `margins`, `weights`: float32 (rows,). None stands for weights of 1.
    - `derivatives`, `maxima`: float32 (2, rows) and int32 (2,), as in `compute_gradients`.
    """
    z, low, high, mass = _measure(distribution, settings, margins, bounds)
    inverse = 1 / np.where(mass < LEAST_MASS, 1, mass)
    at_low, at_high = low.density * inverse, high.density * inverse
    gradient = at_high - at_low
    hessian = gradient * gradient + (high.score * at_high - low.score * at_low)
    far = np.where(z > 0, settings[LATE:, None], settings[EARLY:LATE, None])
    gradient, hessian = np.where(mass < LEAST_MASS, far, [gradient, hessian])
    gradient, hessian = np.where(bounds.is_exact, [0 - low.score, low.slope], [gradient, hessian])

    unit, most = settings[INVERSE_SCALE], settings[MOST_GRADIENT]
    with np.errstate(over="ignore"):
        derivatives[0] = np.clip(gradient * unit, -most, most)
        derivatives[1] = np.clip(hessian * unit * unit, LEAST_HESSIAN, settings[MOST_HESSIAN])
        if weights is not None:
            derivatives *= weights
    maxima[:] = np.abs(derivatives).view(np.int32).max(axis=1)


def sum_aft_losses(
    distribution: str | None,
    settings: np.ndarray,
    margins: np.ndarray,
    bounds: Bounds,
    weights: np.ndarray | None,
    buckets: np.ndarray,
) -> None:
    """Add each row's weighted negative log likelihood to the exact sum in `buckets`, int64 (256,).

    With no `distribution`, a row adds its weight if its margin lies within its bounds.
    """
    if distribution is None:
        upper = bounds.upper
        upper = np.where(bounds.is_exact, bounds.lower, np.inf) if upper is None else upper
        losses = ((bounds.lower <= margins) & (margins <= upper)).astype(np.float64)
    else:
        _, low, _, mass = _measure(distribution, settings, margins, bounds)
        likelihood = np.maximum(np.where(bounds.is_exact, low.density, mass), LEAST_MASS)
        # The density is that of z, and the likelihood that of the time.
        stretch = np.where(bounds.is_exact, bounds.lower + settings[LOG_SCALE], 0)
        losses = np.minimum(stretch - log64(likelihood), settings[MOST_LOSS])
    add_terms(losses if weights is None else losses * weights, buckets)


def _measure(
    distribution: str, settings: np.ndarray, margins: np.ndarray, bounds: Bounds
) -> tuple[np.ndarray, Noise, Noise, np.ndarray]:
    """z at the lower bound, the noise at both bounds, and the mass between them."""

    def standardise(logs: np.ndarray) -> np.ndarray:
        return np.clip((logs - margins) * settings[INVERSE_SCALE], -FARTHEST, FARTHEST)

    low, high = _describe(distribution, z := standardise(bounds.lower)), Noise(0, 1, 0, 0, 0)
    if bounds.upper is not None:
        high = _describe(distribution, standardise(bounds.upper))
    mass = np.where(z > settings[TURN], low.above - high.above, high.below - low.below)
    return z, low, high, mass


def _describe(distribution: str, z: np.ndarray) -> Noise:
    if distribution == "extreme":
        above = exp64(-(rate := exp64(z)))
        small = np.minimum(rate, SMALL_RATE)
        series = small * (1 - small * (0.5 - small * (1 / 6)))
        below = np.where(rate < SMALL_RATE, series, 1 - above)
        return Noise(rate * above, below, above, rate - 1, rate)
    if distribution == "logistic":
        larger = 1 / (1 + (odds := exp64(-np.abs(z))))
        tail = odds * larger
        below, above = np.where(z > 0, [1 - tail, tail], [tail, 1 - tail])
        return Noise(tail * larger, below, above, below - above, 2 * (tail * larger))
    density, inverse = exp64(-0.5 * z * z) * NORMAL_PEAK, 1 / (np.abs(z) + MILLS_CENTRE)
    tail = density * (np.polyval(MILLS_TERMS, (np.abs(z) - MILLS_CENTRE) * inverse) * inverse)
    # Rounded as (1 + erf) / 2 is, so that XGBoost's masses can be had to their last bit.
    below, above = np.where(z > 0, [0.5 * (1 + (1 - 2 * tail)), tail], [tail, 1 - tail])
    return Noise(density, below, above, z, np.ones_like(z))
