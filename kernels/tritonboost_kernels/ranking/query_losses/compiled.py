"""Numba code for QueryRMSE and QuerySoftMax. A query stays in the cache through all its passes.

Arrays are by position. `margin`, `target` and `weight` are one query's float32 slices of them.
"""

import numpy as np

from tritonboost_kernels.common.elementary.compiled import exp32, log64
from tritonboost_kernels.common.exact_sum.compiled import add_terms
from tritonboost_kernels.common.fixed_point.compiled import scale_for, to_integer
from tritonboost_kernels.cpu.compiling import inlined, internal
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.query_losses.reference import LN_2, ODDS_SCALE, SUM_BITS, QueryLoss
from tritonboost_kernels.ranking.sharing import bounds_of, queries_of
from tritonboost_kernels.ranking.spans import PIECE_ROWS
from tritonboost_kernels.records import N_BUCKETS

_ONE = np.float32(1)
_LEAST_ROWS = 2048  # for a thread


@inlined
def _weight_at(weight, row):
    """No weights at all stand for weights of 1."""
    return weight[row] if len(weight) else _ONE


@inlined
def _peak_bits(values):
    """The float32 bits of the largest magnitude."""
    peak = np.int32(0)
    for row in range(len(values)):
        peak = max(peak, np.float32(abs(values[row])).view(np.int32))
    return peak


@internal
def _centre_errors(margin, target, weight, total, errors):
    """Fill `errors`, less their weighted mean. That is summed as `reference.group_sums` does."""
    for row in range(len(errors)):
        errors[row] = _weight_at(weight, row) * (margin[row] - target[row])
    scale, joined = scale_for(_peak_bits(errors), SUM_BITS), 0
    for first in range(0, len(errors), PIECE_ROWS):
        piece, summed = errors[first : first + PIECE_ROWS], 0
        own_scale = scale_for(_peak_bits(piece), SUM_BITS)
        for row in range(len(piece)):
            summed += to_integer(piece[row], own_scale)
        joined += to_integer(summed, scale / own_scale)
    mean = np.float32(joined / scale) / total
    for row in range(len(errors)):
        errors[row] = margin[row] - target[row] - mean


@inlined
def _split_weight(weight):
    """A factor from 1 to 2, and the logarithm of the power of two that remains."""
    bits = np.float32(weight).view(np.int32)
    factor = np.int32(bits & 0x7FFFFF | 127 << 23).view(np.float32)
    return factor, np.float32(np.int32((bits >> 23) - 127)) * np.float32(LN_2)


@inlined
def _largest(values):
    """NaN if any is."""
    peak = values[0]
    for row in range(len(values)):
        peak = values[row] if values[row] > peak or values[row] != values[row] else peak
    return peak


@internal
def _softmax(margin, weight, beta, exponents):
    """Fill `exponents`, and return the normaliser; see `reference._softmax`."""
    for row in range(len(exponents)):
        exponents[row] = beta * margin[row] + _split_weight(_weight_at(weight, row))[1]
    peak, joined = _largest(exponents), 0
    for first in range(0, len(exponents), PIECE_ROWS):
        logits, own = exponents[first : first + PIECE_ROWS], weight[first : first + PIECE_ROWS]
        own_peak, summed = peak if len(logits) == len(exponents) else _largest(logits), 0
        for row in range(len(logits)):
            odds = _split_weight(_weight_at(own, row))[0] * exp32(logits[row] - own_peak)
            summed += np.uint32(odds * np.float32(ODDS_SCALE) if odds == odds else np.float32(0))
        joined += to_integer(summed, np.float64(exp32(own_peak - peak)))
    for row in range(len(exponents)):
        exponents[row] -= peak
    return np.float32(joined / ODDS_SCALE)


@threaded
def _derive_rmse(task, n_tasks, ids, bounds, margins, targets, weights, totals, _, __, out):
    for query in range(*queries_of(task, n_tasks, ids)):
        own = slice(bounds[query], bounds[query + 1])
        weight, gradient, hessian = weights[own], out[0][own], out[1][own]
        _centre_errors(margins[own], targets[own], weight, totals[query], gradient)
        for row in range(len(gradient)):
            hessian[row] = _weight_at(weight, row)
            gradient[row] *= hessian[row]


@threaded
def _derive_softmax(
    task, n_tasks, ids, bounds, margins, targets, weights, totals, beta, padding, out
):
    for query in range(*queries_of(task, n_tasks, ids)):
        own, total = slice(bounds[query], bounds[query + 1]), totals[query]
        target, weight, gradient, hessian = targets[own], weights[own], out[0][own], out[1][own]
        inverse = _ONE / _softmax(margins[own], weight, beta, gradient)  # the exponents, for now
        for row in range(len(gradient)):
            mass = _weight_at(weight, row)
            share = _split_weight(mass)[0] * exp32(gradient[row]) * inverse
            gradient[row] = beta * (total * share - mass * target[row])
            hessian[row] = beta * total * (beta * share * (_ONE - share) + padding)


@threaded
def _sum_rmse(
    task, n_tasks, ids, bounds, margins, targets, weights, totals, _, errors, terms, buckets
):
    for query in range(*queries_of(task, n_tasks, ids)):
        own = slice(bounds[query], bounds[query + 1])
        weight, error, term = weights[own], errors[own], terms[own]
        _centre_errors(margins[own], targets[own], weight, totals[query], error)
        for row in range(len(term)):
            term[row] = np.float64(error[row]) * error[row] * _weight_at(weight, row)
        add_terms(term, buckets[task])


@threaded
def _sum_softmax(
    task, n_tasks, ids, bounds, margins, targets, weights, _, beta, exponents, terms, buckets
):  # fmt: skip
    for query in range(*queries_of(task, n_tasks, ids)):
        own = slice(bounds[query], bounds[query + 1])
        target, weight, exponent, term = targets[own], weights[own], exponents[own], terms[own]
        normaliser = np.float64(_softmax(margins[own], weight, beta, exponent))
        for row in range(len(term)):
            mass = _weight_at(weight, row)
            surprise = log64(normaliser / _split_weight(mass)[0]) - exponent[row]
            term[row] = target[row] * surprise * mass
        add_terms(term, buckets[task])


def derive_query_loss(
    loss: QueryLoss,
    queries: Queries,
    margins: np.ndarray,
    derivatives: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """Compute a query loss's gradients and hessians, and their maxima; see the reference."""
    by_position = derivatives[0] if queries.rows is None else np.empty_like(derivatives[0])
    derive = _derive_rmse if loss.name == "query_rmse" else _derive_softmax
    n_tasks = plan_tasks(len(queries.ids), _LEAST_ROWS)
    derive(n_tasks, *_by_position(loss, queries, margins), np.float32(loss.padding), by_position)
    if queries.rows is not None:
        derivatives[0][:, queries.rows] = by_position
    # Whichever the sign, larger bits are a larger magnitude. The negative lead among the unsigned.
    positive, negative = (
        by_position.view(each).max(axis=1, initial=0) & 0x7FFFFFFF for each in (np.int32, np.uint32)
    )
    maxima[0] = np.maximum(positive, negative)


def sum_query_loss(
    loss: QueryLoss, queries: Queries, margins: np.ndarray, buckets: np.ndarray
) -> None:
    """Add each row's weighted query loss to an exact sum; see the reference."""
    n_rows = len(queries.ids)
    of_tasks = np.zeros((plan_tasks(n_rows, _LEAST_ROWS), N_BUCKETS), np.int64)
    scratch = np.empty(n_rows, np.float32), np.empty(n_rows, np.float64)
    add = _sum_rmse if loss.name == "query_rmse" else _sum_softmax
    add(len(of_tasks), *_by_position(loss, queries, margins), *scratch, of_tasks)
    buckets += of_tasks.sum(axis=0)


def _by_position(loss: QueryLoss, queries: Queries, margins: np.ndarray) -> tuple:
    """The arguments that all four loops start with. Rows that lie in order are not copied."""
    rows = rows_at(queries)
    weights = np.zeros(0, np.float32) if loss.weights is None else loss.weights[rows]
    arrays = margins[0, rows], loss.targets[rows], weights, loss.totals
    return queries.ids, bounds_of(queries), *arrays, np.float32(loss.beta)
