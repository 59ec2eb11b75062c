"""Numba code for the concordance index. One thread needs no merges: it keeps a Fenwick tree."""

import numpy as np

from tritonboost_kernels.common.exact_sum.compiled import add_term
from tritonboost_kernels.cpu.compiling import compiled
from tritonboost_kernels.survival.concordance.reference import Comparisons


@compiled
def _add_pairs(pairs, ranks, tree, buckets):
    """`ranks` count from 1 at the highest score, and `tree` sums the weights so far by rank."""
    n_added = 0
    for event, place in enumerate(pairs.place):
        while n_added < pairs.n_later[event]:
            node = ranks[n_added]
            while node < len(tree):
                tree[node] += pairs.weights[n_added]
                node += node & -node
            n_added += 1
        total = 0
        for node in ranks[place] - 1, ranks[place]:
            while node:
                total += tree[node]
                node &= node - 1
        add_term(np.float64(total) * pairs.weights[place], buckets)


def sum_concordance(pairs: Comparisons, scores: np.ndarray, sign: int, buckets: np.ndarray) -> None:
    """Add twice the weight of the concordant pairs to an exact sum; see the reference."""
    distinct, ranks = np.unique(-sign * scores[pairs.row], return_inverse=True)
    _add_pairs(pairs, ranks + 1, np.zeros(len(distinct) + 1, np.int64), buckets)
