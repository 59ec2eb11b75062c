"""NumPy reference for CatBoost's QueryRMSE and QuerySoftMax."""

from typing import NamedTuple

import numpy as np

from tritonboost_kernels.common.elementary.reference import exp32, log64
from tritonboost_kernels.common.exact_sum.reference import add_terms
from tritonboost_kernels.common.fixed_point.reference import scale_for
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.spans import PIECE_ROWS, Spans, Tiling, cut_spans
from tritonboost_kernels.records import Array

SUM_BITS = 31  # of the largest term of a group, so that 2**30 of them fit an int64
ODDS_SCALE = 2.0 ** (SUM_BITS - 1)
LN_2 = 0.6931471805599453


class QueryLoss(NamedTuple):
    """A query loss, with the data that stay the same from round to round.

    `beta` multiplies the margins in the softmax. `weights` is float32 (rows,), or None for all 1.
    """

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
    """Compute a query loss's gradients and hessians, and their maxima.

    QueryRMSE is the squared error after each query's weighted mean error is subtracted.
    QuerySoftMax is the cross-entropy between the targets and a weighted softmax over the query's
    rows.

    - `margins`: float32 (1, rows).
    - `derivatives`, `maxima`: float32 (1, 2, rows) and int32 (1, 2), filled as by
      `compute_gradients`.
    """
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
            share = factor * exp32(exponent) * (1 / normaliser)  # a query takes one division
            gradient = beta * (total * share - weight * target)
            hessian = beta * total * (beta * share * (1 - share) + np.float32(loss.padding))
    derivatives[0, 0, rows_at(queries)], derivatives[0, 1, rows_at(queries)] = gradient, hessian
    maxima[:] = np.abs(derivatives).view(np.int32).max(axis=2, initial=0)


def sum_query_loss(
    loss: QueryLoss, queries: Queries, margins: np.ndarray, buckets: np.ndarray
) -> None:
    """Add each row's weighted query loss to an exact sum.

    `margins` is float32 (1, rows), and `buckets` int64 (256,). See `common.exact_sum`.
    """
    margin, target, weight = _gather(loss, queries, margins)
    with np.errstate(over="ignore", invalid="ignore"):
        if loss.name == "query_rmse":
            error = _centred_errors(loss, queries, margin - target, weight).astype(np.float64)
            terms = error * error
        else:
            factor, exponent, normaliser = _softmax(loss, queries, margin, weight)
            terms = target * (log64(normaliser.astype(np.float64) / factor) - exponent)
        add_terms(terms * weight, buckets)


def group_sums(queries: Queries, terms: np.ndarray) -> np.ndarray:
    """Each group's sum of `terms`, float32 by position, as float64 (groups,).

    Terms are added as integers, scaled to the largest, so that their order does not matter.
    """
    pieces, starts, peaks, group_peaks = _find_peaks(queries, np.abs(terms))
    scales, group_scales = (
        scale_for(each.view(np.int32), SUM_BITS) for each in (peaks, group_peaks)
    )
    sums = _sum_integers(terms * np.repeat(scales, pieces.length), starts)
    return _join_pieces(pieces, sums * (group_scales[pieces.group] / scales)) / group_scales


def group_softmax(
    queries: Queries, factors: np.ndarray, logits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's largest logit, and its sum of `factor * exp(logit - largest)` as float64.

    `factors` and `logits` are float32 by position, and both results are (groups,).
    """
    pieces, starts, peaks, group_peaks = _find_peaks(queries, logits)
    exps = factors * exp32(logits - np.repeat(peaks, pieces.length))
    sums = _sum_integers(exps * ODDS_SCALE, starts)
    return group_peaks, _join_pieces(
        pieces, sums * exp32(peaks - group_peaks[pieces.group])
    ) / ODDS_SCALE


def _find_peaks(
    queries: Queries, values: np.ndarray
) -> tuple[Spans, np.ndarray, np.ndarray, np.ndarray]:
    """The groups' pieces, their starts, and the largest value in each piece and in each group.

    A long group is summed in pieces, each on its own scale, so none need wait for the others.
    """
    pieces, bias = cut_spans(queries.groups, PIECE_ROWS), queries.groups.bias
    peaks = (
        np.maximum.reduceat(values, each - bias) for each in (pieces.first, queries.groups.offsets)
    )
    return pieces, pieces.first - bias, next(peaks), next(peaks)


def _sum_integers(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.add.reduceat(np.nan_to_num(values).astype(np.int64), starts)


def _join_pieces(pieces: Spans, sums: np.ndarray) -> np.ndarray:
    return _sum_integers(sums, np.flatnonzero(np.diff(pieces.group, prepend=-1)))


def _gather(loss: QueryLoss, queries: Queries, margins: np.ndarray) -> list[np.ndarray]:
    weights = np.ones_like(loss.targets) if loss.weights is None else loss.weights
    return [each[rows_at(queries)] for each in (margins[0], loss.targets, weights)]


def _centred_errors(
    loss: QueryLoss, queries: Queries, error: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    means = group_sums(queries, weight * error).astype(np.float32) / loss.totals
    return error - means[queries.ids]


def _softmax(
    loss: QueryLoss, queries: Queries, margin: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A row's share is `factor * exp(exponent) / normaliser`.

    The weight's power of two joins the exponent, so a group's largest odds are from 1 to 2.
    """
    bits = weight.view(np.int32)
    factor = (bits & 0x7FFFFF | 127 << 23).view(np.float32)
    logit = np.float32(loss.beta) * margin + ((bits >> 23) - 127).astype(np.float32) * LN_2
    peaks, sums = group_softmax(queries, factor, logit)
    return factor, logit - peaks[queries.ids], sums.astype(np.float32)[queries.ids]
