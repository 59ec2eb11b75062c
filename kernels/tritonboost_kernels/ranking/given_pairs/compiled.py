"""Numba code for PairLogit over a list of weighted pairs.

Each thread takes whole queries, so no two add to one row. It gathers the leads of a block of pairs
first, so that their terms can be computed on vectors.
"""

import numpy as np

from tritonboost_kernels.common.exact_sum.compiled import add_term
from tritonboost_kernels.cpu.compiling import internal
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.pairs.compiled import pair_derivatives, pair_loss
from tritonboost_kernels.ranking.sharing import queries_of
from tritonboost_kernels.records import N_BUCKETS

_BLOCK_PAIRS = 512
_LEAST_PAIRS = 2048  # for a thread


@internal
def _own_pairs(task, n_tasks, ids, offsets):
    first, stop = queries_of(task, n_tasks, ids)
    return offsets[first] - offsets[0], offsets[stop] - offsets[0]


@internal
def _gather_leads(pairs, bias, margins, leads):
    for pair in range(len(pairs)):
        leads[pair] = margins[pairs[pair, 0] - bias] - margins[pairs[pair, 1] - bias]


@threaded
def _derive_pairs(task, n_tasks, ids, offsets, all_pairs, all_weights, bias, margins, scale, sums):
    leads, terms = np.empty(_BLOCK_PAIRS, np.float32), np.empty((2, _BLOCK_PAIRS), np.float32)
    start, stop = _own_pairs(task, n_tasks, ids, offsets)
    for first in range(start, stop, _BLOCK_PAIRS):
        block = slice(first, min(first + _BLOCK_PAIRS, stop))
        pairs, weights = all_pairs[block], all_weights[block]
        _gather_leads(pairs, bias, margins, leads)
        for pair in range(len(pairs)):
            both = pair_derivatives(leads[pair], np.float32(1), weights[pair])
            terms[0, pair], terms[1, pair] = both
        for pair in range(len(pairs)):
            winner, loser = pairs[pair, 0] - bias, pairs[pair, 1] - bias
            gradient, hessian = np.int64(terms[0, pair] * scale), np.int64(terms[1, pair] * scale)
            sums[0, winner] += gradient
            sums[0, loser] -= gradient
            sums[1, winner] += hessian
            sums[1, loser] += hessian


@threaded
def _sum_pair_loss(task, n_tasks, ids, offsets, all_pairs, all_weights, bias, margins, buckets):
    leads, terms = np.empty(_BLOCK_PAIRS, np.float32), np.empty(_BLOCK_PAIRS, np.float64)
    start, stop = _own_pairs(task, n_tasks, ids, offsets)
    for first in range(start, stop, _BLOCK_PAIRS):
        block = slice(first, min(first + _BLOCK_PAIRS, stop))
        pairs, weights = all_pairs[block], all_weights[block]
        _gather_leads(pairs, bias, margins, leads)
        for pair in range(len(pairs)):
            terms[pair] = pair_loss(leads[pair]) * weights[pair]
        for pair in range(len(pairs)):
            add_term(terms[pair], buckets[task, 0])
            add_term(np.float64(weights[pair]), buckets[task, 1])


def derive_given_pairs(
    queries: Queries, margins: np.ndarray, exponent: int, unweighted: np.ndarray
) -> None:
    """Sum PairLogit's gradient and hessian over each row's given pairs; see the reference."""
    scale, sums = 2.0**exponent, np.zeros((2, margins.shape[1]), np.int64)
    _derive_pairs(*_plan(queries, margins), scale, sums)
    unweighted[:, 0, rows_at(queries)] = sums / scale


def sum_given_pair_loss(queries: Queries, margins: np.ndarray, buckets: np.ndarray) -> None:
    """Add the given pairs' weighted losses and weights to two exact sums; see the reference."""
    n_tasks, *arguments = _plan(queries, margins)
    of_tasks = np.zeros((n_tasks, 2, N_BUCKETS), np.int64)
    _sum_pair_loss(n_tasks, *arguments, of_tasks)
    buckets += of_tasks.sum(axis=0)


def _plan(queries: Queries, margins: np.ndarray) -> tuple:
    """The number of tasks, and the arguments that both loops start with. Margins go by position."""
    groups = queries.groups
    assert groups.pairs is not None
    pairs = groups.pair_offsets, groups.pairs, groups.pair_weights, groups.bias
    n_tasks = plan_tasks(len(groups.pairs), _LEAST_PAIRS)
    return n_tasks, queries.ids, *pairs, margins[0, rows_at(queries)]
