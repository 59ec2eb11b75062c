"""The metrics for censored times."""

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.metadata import Metadata
from tritonboost.data.rows import Rows
from tritonboost.objectives import censoring
from tritonboost.objectives.averages import weighted_mean
from tritonboost.objectives.losses import Objective
from tritonboost.objectives.metric import Metric
from tritonboost.objectives.survival_losses import AFT, Cox, SurvivalLoss
from tritonboost_kernels.common.exact_sum.reference import add_terms, read_sum
from tritonboost_kernels.records import N_BUCKETS, Array

# The losses that each metric can score.
SURVIVAL_METRICS: dict[str, type[SurvivalLoss]] = {
    "cox-nloglik": Cox,
    "aft-nloglik": AFT,
    "interval-regression-accuracy": AFT,
    "concordance": SurvivalLoss,
}


def make_survival_metric(name: str, loss: Objective, data: Metadata, backend: Backend) -> Metric:
    """The metric of that name, where it or the loss is one of survival."""
    suited = [each for each, kind in SURVIVAL_METRICS.items() if isinstance(loss, kind)]
    if name not in suited or not isinstance(loss, SurvivalLoss):
        advice = f"These can: {suited}." if suited else "It needs objective='cox' or 'aft'."
        raise ValueError(f"eval_metric {name!r} cannot score {loss.name}. {advice}")
    if name == "concordance":
        return Concordance(loss.sign, data, backend)
    if isinstance(loss, AFT):
        return AFTScore(name, loss, data, backend)
    return CoxLoss(loss.as_xgboost, data, backend)


class _Ratio(Metric):
    """An exact sum over a constant `total`."""

    n_sums = 1
    total: float

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        return read_sum(sums[0]) / self.total


class CoxLoss(_Ratio):
    """The negative log partial likelihood for each event. XGBoost's ignores the weights."""

    name = "cox-nloglik"

    def __init__(self, as_xgboost: bool, data: Metadata, backend: Backend) -> None:
        if not censoring.count_events(data):
            raise ValueError(f"{self.name} needs an event, but all of {data.name} is censored.")
        self._backend, self._sets = backend, censoring.place_risk_sets(data, as_xgboost, backend)
        self.total = censoring.count_events(data)
        if not (as_xgboost or data.weights is None):
            self.total *= weighted_mean(data.weights[censoring.typical_times(data)[1]], None)

    def add_to(self, rows: Rows, sums: Array) -> None:
        self._backend.ops.sum_cox_losses(self._sets, rows.margins[0], sums[0])


class AFTScore(_Ratio):
    """The mean negative log likelihood, or the share of predictions within their bounds."""

    def __init__(self, name: str, loss: AFT, data: Metadata, backend: Backend) -> None:
        self.name, self.maximize = name, name == "interval-regression-accuracy"
        self._distribution = None if self.maximize else loss.parameters.aft_loss_distribution
        self._backend, self._settings = backend, backend.upload(loss.op_settings())
        self._bounds = censoring.place_bounds(data, censoring.has_intervals(data), backend)
        self.total = data.n_rows if data.weights is None else _sum_exactly(data.weights)

    def add_to(self, rows: Rows, sums: Array) -> None:
        self._backend.ops.sum_aft_losses(
            self._distribution, self._settings, rows.margins[0], self._bounds, rows.weights, sums[0]
        )


class Concordance(_Ratio):
    """Harrell's index: of the pairs whose order is known, the weighted share predicted rightly.

    `sign` is 1 if a higher margin means a later event, and else -1.
    """

    name, maximize = "concordance", True

    def __init__(self, sign: int, data: Metadata, backend: Backend) -> None:
        pairs = censoring.list_comparisons(data, backend)
        if not len(pairs.place):
            raise ValueError(
                f"{self.name} needs a row of {data.name} that outlasts another's event."
            )
        # Rounded as the op's terms are, so that the best and worst scores are exactly 1 and 0.
        later = np.cumsum(pairs.weights)[pairs.n_later - 1].astype(np.float64)
        self.total = 2 * _sum_exactly(later * pairs.weights[pairs.place])
        self._sign, self._backend, self._pairs = sign, backend, backend.upload_all(pairs)

    def add_to(self, rows: Rows, sums: Array) -> None:
        self._backend.ops.sum_concordance(self._pairs, rows.margins[0], self._sign, sums[0])


def _sum_exactly(terms: np.ndarray) -> float:
    add_terms(terms.astype(np.float64), buckets := np.zeros(N_BUCKETS, np.int64))
    return read_sum(buckets)
