"""The losses for censored times: Cox's proportional hazards, and accelerated failure time (AFT).

Each has two names. Under XGBoost's it gives XGBoost's numbers, also where those are inexact.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.metadata import Metadata
from tritonboost.objectives import censoring
from tritonboost.objectives.averages import weighted_mean
from tritonboost.objectives.losses import Objective
from tritonboost_kernels.common.elementary.reference import exp64, log64
from tritonboost_kernels.survival.aft.reference import Bounds, make_settings
from tritonboost_kernels.survival.cox.reference import HIGHEST, list_risk_sets

_WIDEST_MARGINS = 1.5 * HIGHEST  # the ops keep twice `HIGHEST`, and the trees need some room
_SAMPLE_ROWS = 4096  # of events, and of right-censored rows, from which AFT finds its intercept
_BISECTIONS = 24
_FAR_SCALES = 20  # no intercept lies more scales than this beyond all of the times
_STEP = 2.0
_PENALTY = (
    60.0  # near the best on simulated tables of 150 to 5,000 rows, from weak signal to strong
)


class SurvivalLoss(Objective):
    """The base of the losses whose y is a censored time; see `censoring`."""

    link = "exponent"
    is_censored = True
    sign: int  # 1 if a higher margin means a later event, and -1 if an earlier one
    as_xgboost = False

    def n_outputs(self, data: Metadata) -> int:
        return 1

    def check_targets(self, data: Metadata, user: str) -> None:
        censoring.check_times(data)

    def centre(self, sets: list[Metadata]) -> list[Metadata]:
        if not censoring.count_events(sets[0]):
            raise ValueError(f"{self.name} needs an event, but all of {sets[0].name} is censored.")
        censoring.refuse_flags(sets[0])
        return sets

    def unset_parameters(self, data: Metadata) -> dict[str, Any]:
        # Rows that end far from their prediction may have a gradient and almost no hessian.
        is_xgboosts = self.as_xgboost and not self.parameters.has_default_trees
        return {} if is_xgboosts else {"max_delta_step": _STEP * self.unit()}

    def margin_of(self, value: float) -> float:
        return float(log64(np.array([value]))[0])

    def unit(self) -> float:
        """The size of a typical error of the margin."""
        return 1.0

    def penalty(self, data: Metadata) -> float:
        # A leaf learns from its events, and each says little.
        return min(_PENALTY, censoring.count_events(data)) / (self.unit() * self.unit())

    def gradient_sizes(self, targets: np.ndarray, sample: np.ndarray) -> np.ndarray:
        return np.broadcast_to(np.float32(1), len(targets))

    def ideal_predictions(self, data: Metadata) -> np.ndarray:
        """float64 (rows,): positive values that any sound metric prefers to their reverse order."""
        times = censoring.typical_times(data)[0].astype(np.float64)
        return times if self.sign > 0 else 1 / (1 + times / (times.mean() or 1))

    def for_features(self, data: Metadata) -> Metadata:
        """Martingale residuals: a row's events, less those expected by its time and base margin."""
        (times, is_event), margins = censoring.typical_times(data), np.zeros(data.n_rows, "f")
        if data.base_margin is not None and self.sign < 0:
            margins = data.base_margin[0]
        elif data.base_margin is not None:
            times = times * exp64(-np.clip(data.base_margin[0], -HIGHEST, HIGHEST, dtype=float))
        sets = list_risk_sets(np.argsort(times, kind="stable"), times, is_event, data.weights)
        NumPyBackend.ops.derive_cox(sets, margins, found := np.zeros((2, data.n_rows), np.float32))
        return replace(data, targets=0 - found[:1], base_margin=None, given=None)


class Cox(SurvivalLoss):
    """Cox's partial likelihood with Breslow's rule for ties. It predicts hazard ratios."""

    name, metric, sign = "cox", "cox-nloglik", -1

    def check_targets(self, data: Metadata, user: str) -> None:
        super().check_targets(data, user)
        if censoring.has_intervals(data):
            raise ValueError(
                f"{user} takes only exact and right-censored times, but y of {data.name} has "
                "intervals. Use objective='aft'."
            )
        if data.base_margin is not None and np.ptp(data.base_margin) > _WIDEST_MARGINS:
            raise ValueError(
                f"base_margin of {data.name} spans more than {_WIDEST_MARGINS:g}, but under {user} "
                "it is the logarithm of a hazard ratio."
            )

    def intercepts(self, data: Metadata) -> list[float]:
        return [0.0]  # the loss ignores it


class XGBoostCox(Cox):
    """XGBoost's Cox loss: risk sets ignore the weights, and ties are taken in the rows' order."""

    name, as_xgboost = "survival:cox", True

    def intercepts(self, data: Metadata) -> list[float]:
        # One Newton step. These gradients, unlike the true ones, need not sum to 0.
        sets = censoring.place_risk_sets(data, True, backend := NumPyBackend())
        margins, found = np.zeros(data.n_rows, np.float32), np.zeros((2, data.n_rows), np.float32)
        backend.ops.derive_cox(sets, margins, found)
        gradient, hessian = (weighted_mean(each, data.weights) for each in found)
        return [-gradient / hessian if hessian else 0.0]


class AFT(SurvivalLoss):
    """The likelihood of log(time) = margin + scale * noise. It predicts times."""

    name, metric, sign = "aft", "aft-nloglik", 1

    def setting(self) -> float:
        return self.parameters.aft_loss_distribution_scale

    def unit(self) -> float:
        return self.setting()

    def noise_settings(self) -> tuple[str, float]:
        """The distribution and the scale."""
        return self.parameters.aft_loss_distribution, self.setting()

    def op_settings(self) -> np.ndarray:
        """The `settings` of the ops."""
        return make_settings(*self.noise_settings(), self.as_xgboost)

    def hessian_scale(self, data: Metadata) -> float:
        is_xgboosts = self.as_xgboost and not self.parameters.has_default_trees
        return 1.0 if is_xgboosts else 1 / (self.setting() * self.setting())

    def intercepts(self, data: Metadata) -> list[float]:
        """The likeliest constant, by bisection on a sample. The loss is convex."""
        sample, ops = _sample_times(data), NumPyBackend.ops
        bounds, n_rows = censoring.place_bounds(sample, True, NumPyBackend()), sample.n_rows
        distribution = self.parameters.aft_loss_distribution
        settings, found = make_settings(distribution, self.setting()), np.zeros((2, n_rows), "f")
        low, high = _span(bounds, _FAR_SCALES * self.setting())
        for _ in range(_BISECTIONS):
            margins = np.full(n_rows, middle := (low + high) / 2, np.float32)
            ops.derive_aft(distribution, settings, margins, bounds, None, found, np.zeros(2, "i4"))
            is_too_high = weighted_mean(found[0], sample.weights) > 0
            low, high = (low, middle) if is_too_high else (middle, high)
        return [high]


class XGBoostAFT(AFT):
    """XGBoost's AFT loss, with its limits and its rounding in the tails; see `make_settings`."""

    name, as_xgboost = "survival:aft", True


def _sample_times(data: Metadata) -> Metadata:
    """Some events and some right-censored rows, weighted to stand for all."""
    is_event, rows, weights = censoring.read_bounds(data.targets)[1] < np.inf, [], []
    for own in filter(len, (np.flatnonzero(is_event), np.flatnonzero(~is_event))):
        step = -(-len(own) // _SAMPLE_ROWS)
        rows.append(own[::step])
        weights.append(np.full(len(rows[-1]), len(own) / len(rows[-1])))
    chosen = np.concatenate(rows)
    factors = np.concatenate(weights) * (1 if data.weights is None else data.weights[chosen])
    return Metadata(data.name, data.targets[:, chosen], factors, None, None)


def _span(bounds: Bounds, reach: float) -> tuple[float, float]:
    logs = np.array([bounds.lower, bounds.upper])
    logs = logs[np.isfinite(logs)]
    return logs.min() - reach, logs.max() + reach


SURVIVAL: dict[str, type[SurvivalLoss]] = {
    each.name: each for each in (Cox, XGBoostCox, AFT, XGBoostAFT)
}
