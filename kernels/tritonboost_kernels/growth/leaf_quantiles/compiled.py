"""Numba code for the radix selection of each leaf's quantile; see the reference."""

import numpy as np
from numba import uint32

from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of


@threaded
def _count_residuals(
    task, n_tasks, margins, targets, weights, leaves, search, shift, bits, of_tasks
):
    """A digit has `bits` bits. No weights at all stand for weights of 1."""
    is_first_pass = shift + bits == 32
    for output in range(len(leaves)):
        target, counts = targets[min(output, len(targets) - 1)], of_tasks[task, output]
        for row in range(*share_of(task, n_tasks, leaves.shape[1])):
            if leaves[output, row] < 0:
                continue
            leaf, weight = uint32(leaves[output, row]), weights[row] if len(weights) else 1
            residual = np.int64(np.float32(target[row] - margins[output, row]).view(np.int32))
            key = (~residual if residual < 0 else residual | 1 << 31) >> shift
            prefix, digit = key >> bits, uint32(key & (1 << bits) - 1)
            if is_first_pass or prefix == search[output, leaf, 0]:
                counts[leaf, 0, digit] += weight
            elif prefix == search[output, leaf, 1]:
                counts[leaf, 1, digit] += weight


def count_residuals(
    margins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    leaves: np.ndarray,
    search: np.ndarray,
    shift: int,
    counts: np.ndarray,
) -> None:
    """Count each leaf's residuals by the next digit of their keys; see the reference."""
    # Each thread counts on its own, which pays only if it has more rows than counters.
    n_tasks, bits = (
        plan_tasks(leaves.size, max(counts.size, 16_384)),
        counts.shape[3].bit_length() - 1,
    )
    of_tasks = np.zeros((n_tasks, *counts.shape), np.int64)
    weights = np.zeros(0, np.int64) if weights is None else weights
    _count_residuals(n_tasks, margins, targets, weights, leaves, search, shift, bits, of_tasks)
    of_tasks.sum(axis=0, out=counts)
