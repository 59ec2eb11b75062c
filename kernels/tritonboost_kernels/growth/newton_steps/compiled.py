"""Numba code for summing derivatives by leaf."""

import numpy as np

from tritonboost_kernels.common.fixed_point.compiled import scale_for, to_integer
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of


@threaded
def _sum_by_leaf(task, n_tasks, derivatives, maxima, bits, leaves, sums):
    """A task fills some of the copies, from the rows whose turn they are."""
    n_copies, n_rows = np.uint64(len(sums)), np.uint64(leaves.shape[1])
    first_copy, stop_copy = share_of(task, n_tasks, len(sums))
    for output in range(len(leaves)):
        scales = scale_for(maxima[output, 0], bits), scale_for(maxima[output, 1], bits)
        for first in range(np.uint64(0), n_rows, n_copies):
            for copy in range(first_copy, min(stop_copy, n_rows - first)):
                leaf = leaves[output, first + copy]
                if leaf >= 0:
                    for part in range(2):
                        value = derivatives[output, part, first + copy]
                        sums[copy, output, leaf, part] += to_integer(value, scales[part])


def sum_by_leaf(
    derivatives: np.ndarray, maxima: np.ndarray, bits: int, leaves: np.ndarray, sums: np.ndarray
) -> None:
    """Sum the rows' gradients and hessians by leaf, in fixed point; see the reference."""
    sums[:] = 0
    _sum_by_leaf(plan_tasks(leaves.size, 16_384), derivatives, maxima, bits, leaves, sums)
