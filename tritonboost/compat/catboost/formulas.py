"""What each of CatBoost's metrics computes: one of our own metrics, or a formula on the host."""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tritonboost.compat.catboost.losses import Description
from tritonboost.compat.refusals import not_offered

# From the description, y, the raw predictions, (outputs, rows), and the weights, to the score.
HostFormula = Callable[[Description, np.ndarray, np.ndarray, np.ndarray], float]


class Formula(NamedTuple):
    """One metric. `ours` serves the links in `links`, and `on_host` the others."""

    maximize: bool = False
    ours: str = ""  # a metric of ours, which runs on the device
    links: tuple[str, ...] = ()
    on_host: HostFormula | None = None
    options: tuple[str, ...] = ()
    finish: Callable[[float, int], float] | None = None  # of our score and the number of outputs


def _mean_of(loss: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> HostFormula:
    return lambda _, y, raw, weights: float(np.average(loss(y, raw).mean(axis=0), weights=weights))


def _rmse(given: Description, y: np.ndarray, raw: np.ndarray, weights: np.ndarray) -> float:
    return math.sqrt(np.average(((y - raw) ** 2).sum(axis=0), weights=weights))


def _r2(given: Description, y: np.ndarray, raw: np.ndarray, weights: np.ndarray) -> float:
    mean = np.average(y, axis=1, weights=weights)[:, None]
    return 1 - (_rmse(given, y, raw, weights) / _rmse(given, y, mean, weights)) ** 2


def _pinball(given: Description, y: np.ndarray, raw: np.ndarray, weights: np.ndarray) -> float:
    alpha = np.array(given.numbers("alpha", 0.5))[:, None]
    return float(np.average(((alpha - (y < raw)) * (y - raw)).mean(axis=0), weights=weights))


def _huber(given: Description, y: np.ndarray, raw: np.ndarray, weights: np.ndarray) -> float:
    error = np.abs(y - raw)[0]
    inner = np.minimum(error, given.numbers("delta")[0])
    return float(np.average(inner * (error - inner / 2), weights=weights))


def _tweedie(given: Description, y: np.ndarray, raw: np.ndarray, weights: np.ndarray) -> float:
    [power] = given.numbers("variance_power")
    losses = np.exp((2 - power) * raw) / (2 - power) - y * np.exp((1 - power) * raw) / (1 - power)
    return float(np.average(losses[0], weights=weights))


def _confusion(y: np.ndarray, raw: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the rows by their true class, and then by their predicted one."""
    if len(y) > 1:
        raise not_offered("this metric for several labels in a row")
    size = max(len(raw), 2)
    true, predicted = (y[0], raw.argmax(axis=0)) if len(raw) > 1 else (y[0] > 0.5, raw[0] > 0)
    cells = size * true.astype(np.intp) + predicted
    return np.bincount(cells, weights, size * size).reshape(size, size)


def _of_class(score: Callable[[float, float, float], float]) -> HostFormula:
    """`score` gets the weights of a class's hits, of its rows, and of those predicted as it."""

    def formula(given: Description, y: np.ndarray, raw: np.ndarray, weights: np.ndarray) -> float:
        table, own = _confusion(y, raw, weights), int(given.numbers("class", 1)[0])
        return score(table[own, own], table[own].sum(), table[:, own].sum())

    return formula


def _auc_mu(given: Description, y: np.ndarray, raw: np.ndarray, weights: np.ndarray) -> float:
    """The mean over pairs of classes of the AUC of the difference of their raw predictions."""
    from sklearn.metrics import roc_auc_score  # slow to import

    if len(y) > 1:
        raise not_offered("AUC for several labels in a row")
    areas = []
    for one, other in combinations(np.unique(y).astype(np.intp), 2):
        rows = np.isin(y[0], (one, other))
        lead = raw[one, rows] - raw[other, rows]
        areas.append(roc_auc_score(y[0, rows] == one, lead, sample_weight=weights[rows]))
    return float(np.mean(areas))


def _accuracy(given: Description, y: np.ndarray, raw: np.ndarray, weights: np.ndarray) -> float:
    """With several labels in a row, all must be right."""
    is_right = raw.argmax(axis=0) == y[0] if len(raw) > len(y) else ((raw > 0) == (y > 0.5)).all(0)
    return float(np.average(is_right, weights=weights))


def _ratio(part: float, whole: float, otherwise: float = 0.0) -> float:
    return part / whole if whole else otherwise


def _beyond_chance(table: np.ndarray) -> float:
    return table.sum() * np.trace(table) - table.sum(0) @ table.sum(1)


def _matthews(table: np.ndarray) -> float:
    spreads = [table.sum() ** 2 - each @ each for each in (table.sum(0), table.sum(1))]
    return _ratio(_beyond_chance(table), math.sqrt(math.prod(spreads)))


def _kappa(table: np.ndarray) -> float:
    return _ratio(_beyond_chance(table), table.sum() ** 2 - table.sum(0) @ table.sum(1))


def _complement(score: float, n_outputs: int) -> float:
    return 1 - score


_PLAIN, _BINARY, _CLASSES = ("identity",), ("sigmoid",), ("sigmoid", "softmax")
_ANY = "identity", "sigmoid", "exponent"
_LOGLOSS = Formula(
    False, "logloss", _BINARY, _mean_of(lambda y, raw: np.logaddexp(0, raw) - y * raw)
)
_precision = _of_class(lambda hits, true, predicted: _ratio(hits, predicted, 1.0))
_recall = _of_class(lambda hits, true, predicted: _ratio(hits, true, 1.0))
_f1 = _of_class(lambda hits, true, predicted: _ratio(2 * hits, true + predicted))

# CatBoost scores the raw predictions, also under a log link, where ours score their exponents.
FORMULAS = {
    "RMSE": Formula(False, "rmse", _PLAIN, _rmse),
    "MultiRMSE": Formula(
        False, "rmse", _PLAIN, _rmse, finish=lambda score, n: score * math.sqrt(n)
    ),
    "MAE": Formula(False, "mae", _PLAIN, _mean_of(lambda y, raw: np.abs(y - raw))),
    "R2": Formula(True, "r2", _PLAIN, _r2),
    "Quantile": Formula(False, "quantile", _PLAIN, _pinball, ("alpha",)),
    "MultiQuantile": Formula(False, "quantile", _PLAIN, _pinball, ("alpha",)),
    "Huber": Formula(on_host=_huber, options=("delta",)),
    "Poisson": Formula(False, "poisson-nloglik", ("exponent",)),
    "Tweedie": Formula(False, "tweedie-nloglik", ("exponent",), _tweedie, ("variance_power",)),
    "MAPE": Formula(on_host=_mean_of(lambda y, raw: np.abs(y - raw) / np.maximum(np.abs(y), 1))),
    "SMAPE": Formula(
        on_host=_mean_of(lambda y, raw: 200 * abs(y - raw) / np.maximum(abs(y) + abs(raw), 1e-300))
    ),
    "MSLE": Formula(on_host=_mean_of(lambda y, raw: (np.log1p(y) - np.log1p(raw)) ** 2)),
    "MedianAbsoluteError": Formula(on_host=lambda _, y, raw, weights: np.median(np.abs(y - raw))),
    "Logloss": _LOGLOSS,
    "CrossEntropy": _LOGLOSS,
    "MultiLogloss": _LOGLOSS,
    "MultiCrossEntropy": _LOGLOSS,
    "MultiClass": Formula(False, "mlogloss", ("softmax",)),
    "AUC": Formula(True, "auc", _ANY, _auc_mu, ("type",)),
    "Accuracy": Formula(True, "error", _CLASSES, _accuracy, finish=_complement),
    "ZeroOneLoss": Formula(False, "error", _CLASSES, lambda *given: 1 - _accuracy(*given)),
    "HammingLoss": Formula(False, "error", _CLASSES),
    "BalancedAccuracy": Formula(True, "balanced_accuracy", _BINARY),
    "F1": Formula(True, "f1", _BINARY, _f1, ("class",)),
    "TotalF1": Formula(True, "f1_", _CLASSES, options=("average",)),
    "Precision": Formula(True, on_host=_precision, options=("class",)),
    "Recall": Formula(True, on_host=_recall, options=("class",)),
    "MCC": Formula(True, on_host=lambda _, *given: _matthews(_confusion(*given))),
    "Kappa": Formula(True, on_host=lambda _, *given: _kappa(_confusion(*given))),
    "NDCG": Formula(True, "ndcg", _ANY, options=("top", "type")),
    "MAP": Formula(True, "map", _ANY, options=("top",)),
    "MRR": Formula(True, "mrr", _ANY, options=("top",)),
    "PFound": Formula(True, "pfound", _ANY, options=("top",)),
    "QueryRMSE": Formula(False, "query_rmse", _ANY),
    "QuerySoftMax": Formula(False, "query_softmax", _ANY, options=("beta", "lambda")),
    "PairLogit": Formula(False, "pair_logit", _ANY),
}
