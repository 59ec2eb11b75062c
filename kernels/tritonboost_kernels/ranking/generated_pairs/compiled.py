"""Numba code for PairLogit over all pairs of a query's rows that differ in target.

Each thread takes a range of positions. A row's terms are computed on vectors, then summed in order.
"""

import numpy as np

from tritonboost_kernels.common.exact_sum.compiled import add_term
from tritonboost_kernels.common.hashing.compiled import random_bits
from tritonboost_kernels.common.hashing.reference import round_key
from tritonboost_kernels.cpu.compiling import inlined
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.ranking.generated_pairs.reference import MOST_PARTNERS
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.pairs.compiled import pair_derivatives, pair_loss, sign_of
from tritonboost_kernels.ranking.sharing import bounds_of
from tritonboost_kernels.records import N_BUCKETS, RandomStream

_LEAST_ROWS = 128  # for a thread


@inlined
def _list_partners(own, ids, bounds, margins, targets, key, bias, only_lower, partners):
    """Fill `partners` with the row's lead over each, then the gap in target.

    Returns how many there are, and the float32 weight of each.
    """
    first, stop = bounds[ids[own]], bounds[ids[own] + 1]
    stride = -(-np.int64(stop - first) // MOST_PARTNERS)
    first += np.int64(random_bits(key, bias + np.int64(own))) % stride
    margin, target, count = margins[own], targets[own], np.uint64(0)
    for other in range(np.uint64(first), np.uint64(stop), np.uint64(stride)):
        gap = target - targets[other]
        partners[0, count], partners[1, count] = margin - margins[other], gap
        count += np.uint64(gap > 0 if only_lower else gap != 0)  # or the next overwrites it
    return count, np.float32(stride)


@threaded
def _derive_pairs(task, n_tasks, ids, bounds, margins, targets, key, bias, out):
    partners = np.empty((2, MOST_PARTNERS), np.float32)
    terms = np.empty((2, MOST_PARTNERS), np.float32)
    for own in range(*share_of(task, n_tasks, len(ids))):
        count, weight = _list_partners(
            own, ids, bounds, margins, targets, key, bias, False, partners
        )
        for index in range(count):
            lead, sign = partners[0, index], sign_of(partners[1, index])
            terms[0, index], terms[1, index] = pair_derivatives(lead, sign, weight)
        gradient = hessian = np.float32(0)
        for index in range(count):
            gradient, hessian = gradient + terms[0, index], hessian + terms[1, index]
        out[0, own], out[1, own] = gradient, hessian


@threaded
def _sum_pair_loss(task, n_tasks, ids, bounds, margins, targets, key, bias, group_weights, buckets):
    partners, terms = np.empty((2, MOST_PARTNERS), np.float32), np.empty(MOST_PARTNERS, np.float64)
    for own in range(*share_of(task, n_tasks, len(ids))):
        count, weight = _list_partners(
            own, ids, bounds, margins, targets, key, bias, True, partners
        )
        for index in range(count):
            terms[index] = pair_loss(partners[0, index]) * weight
        loss = 0.0
        for index in range(count):
            loss += terms[index]
        add_term(loss * group_weights[ids[own]], buckets[task, 0])
        add_term(np.float64(count) * weight * group_weights[ids[own]], buckets[task, 1])


def derive_generated_pairs(
    queries: Queries,
    margins: np.ndarray,
    targets: np.ndarray,
    stream: RandomStream,
    unweighted: np.ndarray,
) -> None:
    """Sum PairLogit's gradient and hessian over each row's partners; see the reference."""
    sums, n_tasks = np.empty((2, len(targets)), np.float32), plan_tasks(len(targets), _LEAST_ROWS)
    _derive_pairs(n_tasks, *_by_position(queries, margins, targets, stream), sums)
    unweighted[:, 0, rows_at(queries)] = sums


def sum_generated_pair_loss(
    queries: Queries,
    margins: np.ndarray,
    targets: np.ndarray,
    stream: RandomStream,
    group_weights: np.ndarray,
    buckets: np.ndarray,
) -> None:
    """Add all pairs' weighted losses and weights to two exact sums; see the reference."""
    of_tasks = np.zeros((plan_tasks(len(targets), _LEAST_ROWS), 2, N_BUCKETS), np.int64)
    shared = _by_position(queries, margins, targets, stream)
    _sum_pair_loss(len(of_tasks), *shared, np.asarray(group_weights, np.float64), of_tasks)
    buckets += of_tasks.sum(axis=0)


def _by_position(
    queries: Queries, margins: np.ndarray, targets: np.ndarray, stream: RandomStream
) -> tuple:
    """The arguments that both loops start with. Rows that lie in order are not copied."""
    rows, key = rows_at(queries), int(round_key(stream)[0])
    return (
        queries.ids,
        bounds_of(queries),
        margins[0, rows],
        targets[rows],
        key,
        queries.groups.bias,
    )
