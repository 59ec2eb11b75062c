"""Numba code for summing derivatives by the leaves of one tree, and adding it to the margins."""

import numpy as np
from numba import uint32

from tritonboost_kernels.common.fixed_point.compiled import scale_for, to_integer
from tritonboost_kernels.cpu.intrinsics import empty
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.cpu.vectors import add_pair


@threaded
def _sum_leaf_vectors(task, n_tasks, derivatives, maxima, bits, leaves, sums):
    """A task takes a range of all (copy, output). Each copy has its own range of the rows."""
    n_copies, capacity, n_outputs, _ = sums.shape
    own = empty((capacity + 1, 2), np.int64)  # its first place takes the rows that are left out
    for item in range(*share_of(task, n_tasks, n_copies * n_outputs)):
        copy, output = divmod(np.int64(item), n_outputs)
        scales = scale_for(maxima[output, 0], bits), scale_for(maxima[output, 1], bits)
        gradients, hessians = derivatives[output, 0], derivatives[output, 1]
        own[:] = 0
        for row in range(*share_of(copy, n_copies, len(leaves))):
            pair = to_integer(gradients[row], scales[0]), to_integer(hessians[row], scales[1])
            add_pair(own, (leaves[row] + 1, 0), pair[0], pair[1])
        for node in range(capacity):
            for part in range(2):
                sums[copy, node, output, part] = own[node + 1, part]


def sum_leaf_vectors(
    derivatives: np.ndarray, maxima: np.ndarray, bits: int, leaves: np.ndarray, sums: np.ndarray
) -> None:
    """Sum every output's gradients and hessians by the leaves of one tree; see the reference."""
    _sum_leaf_vectors(plan_tasks(derivatives.size, 32_768), derivatives, maxima, bits, leaves, sums)


@threaded
def _add_leaf_vectors(task, n_tasks, leaves, weights, rate, margins):
    """A task takes a range of the rows."""
    for output in range(len(margins)):
        margin, own = margins[output], weights[output]
        for row in range(*share_of(task, n_tasks, len(leaves))):
            margin[row] += own[uint32(leaves[row])] * rate


def add_leaf_vectors(
    leaves: np.ndarray, weights: np.ndarray, rate: float, margins: np.ndarray
) -> None:
    """Add `rate` times the weights of each row's leaf to its margins; see the reference."""
    _add_leaf_vectors(plan_tasks(margins.size, 32_768), leaves, weights, np.float32(rate), margins)
