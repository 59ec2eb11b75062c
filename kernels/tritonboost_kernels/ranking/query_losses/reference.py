from typing import NamedTuple

import numpy as np

from tritonboost_kernels.common.elementary.reference import exp32, log64
from tritonboost_kernels.common.exact_sum.reference import add_terms
from tritonboost_kernels.common.fixed_point.reference import scale_for
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.spans import Tiling
from tritonboost_kernels.records import Array

SUM_BITS = 31  # of the largest term of a group, so that 2**30 of them fit an int64
LN_2 = 0.6931471805599453


class QueryLoss(NamedTuple):
    """A loss and everything about it that stays the same from round to round."""

    name: str  # "query_rmse" or "query_softmax"
    beta: float
    padding: float  # CatBoost's `lambda`, which enters only the hessian
    targets: Array  # float32 (rows,)
    weights: Array | None
    totals: Array  # float32 (groups,): of the weights, or for the softmax of weight times target
    tiling: Tiling


def derive_query_loss(
    loss: QueryLoss,
    queries: Queries,
    margins: np.ndarray,
    derivatives: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """Like `compute_gradients`, for one output."""
    margin, target, weight = _gather(loss, queries, margins)
    with np.errstate(over="ignore", invalid="ignore"):
        if loss.name == "query_rmse":
            gradient, hessian = (
                weight * _centred_errors(loss, queries, margin - target, weight),
                weight,
            )
        else:
            beta, total = np.float32(loss.beta), loss.totals[queries.ids]
            factor, exponent, normaliser = _softmax(loss, queries, margin, weight)
            share = factor * exp32(exponent) / normaliser
            gradient = beta * (total * share - weight * target)
            hessian = beta * total * (beta * share * (1 - share) + np.float32(loss.padding))
    derivatives[0, 0, rows_at(queries)], derivatives[0, 1, rows_at(queries)] = gradient, hessian
    maxima[:] = np.abs(derivatives).view(np.int32).max(axis=2, initial=0)


def sum_query_loss(
    loss: QueryLoss, queries: Queries, margins: np.ndarray, buckets: np.ndarray
) -> None:
    """Add each row's weighted loss to the exact sum in `buckets`."""
    margin, target, weight = _gather(loss, queries, margins)
    with np.errstate(over="ignore", invalid="ignore"):
        if loss.name == "query_rmse":
            error = _centred_errors(loss, queries, margin - target, weight).astype(np.float64)
            terms = error * error
        else:
            factor, exponent, normaliser = _softmax(loss, queries, margin, weight)
            terms = target * (log64(normaliser.astype(np.float64) / factor) - exponent)
        add_terms(terms * weight, buckets)


def group_maxima(queries: Queries, values: np.ndarray) -> np.ndarray:
    return np.maximum.reduceat(values, queries.groups.offsets - queries.groups.bias)


def group_sums(queries: Queries, values: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """float64, through integers scaled to `peaks`, which no value of a group may exceed."""
    scales = scale_for(peaks.view(np.int32), SUM_BITS)
    integers = np.nan_to_num(values * scales[queries.ids]).astype(np.int64)
    return np.add.reduceat(integers, queries.groups.offsets - queries.groups.bias) / scales


def _gather(loss: QueryLoss, queries: Queries, margins: np.ndarray) -> list[np.ndarray]:
    weights = np.ones_like(loss.targets) if loss.weights is None else loss.weights
    return [each[rows_at(queries)] for each in (margins[0], loss.targets, weights)]


def _centred_errors(
    loss: QueryLoss, queries: Queries, error: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    terms = weight * error
    sums = group_sums(queries, terms, group_maxima(queries, np.abs(terms)))
    return error - (sums.astype(np.float32) / loss.totals)[queries.ids]


def _softmax(
    loss: QueryLoss, queries: Queries, margin: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A row's share is `factor * exp(exponent) / normaliser`.

    The weight's power of two joins the exponent, so a group's largest odds are from 1 to 2.
    """
    bits = weight.view(np.int32)
    factor = (bits & 0x7FFFFF | 127 << 23).view(np.float32)
    logit = np.float32(loss.beta) * margin + ((bits >> 23) - 127).astype(np.float32) * LN_2
    exponent = logit - group_maxima(queries, logit)[queries.ids]
    sums = group_sums(queries, factor * exp32(exponent), np.ones_like(loss.totals))
    return factor, exponent, sums.astype(np.float32)[queries.ids]
