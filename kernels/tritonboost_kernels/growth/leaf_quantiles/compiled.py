"""Numba code for the radix selection of each leaf's quantile; see the reference."""

import numpy as np
from numba import uint32

from tritonboost_kernels.cpu.compiling import compiled, inlined
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.cpu.tasks import share_of
from tritonboost_kernels.records import GrownTrees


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


@inlined
def _residual_of(key):
    return np.float64(np.int32(key ^ 1 << 31 if key >> 31 else ~key).view(np.float32))


@inlined
def _position(total, level, weighted):
    """The quantile's rank, counted from 1. Without weights it may lie between two."""
    if weighted:
        return np.ceil(np.float64(np.float32(total * np.float64(level))))
    return (total + 1) * np.float64(level)


@compiled
def _pick_digits(counts, levels, shift, search, n_nodes, weight, weighted):
    n_digits = counts.shape[3]
    for output in range(len(n_nodes)):
        for node in range(n_nodes[output]):
            own, state = counts[output, node], search[output, node]
            if n_digits << shift == 1 << 32:
                state[0] = state[1] = total = 0
                for digit in range(n_digits):
                    total += own[0, digit]
                rank, state[4] = int(_position(total, levels[output], weighted)), total
                state[2] = min(max(rank, 1), total)
                state[3] = min(max(rank if weighted else rank + 1, 1), total)
            keys_differ = state[0] != state[1]
            for side in range(2):
                counted, rank, digit = own[side if keys_differ else 0], state[2 + side], 0
                while digit < n_digits and counted[digit] < rank:
                    rank, digit = rank - counted[digit], digit + 1
                state[side], state[2 + side] = state[side] * n_digits + digit, rank
            if shift == 0 and state[4]:
                low, high = _residual_of(state[0]), _residual_of(state[1])
                position = _position(state[4], levels[output], weighted)
                weight[output, node] = low + (position - np.floor(position)) * (high - low)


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
    counts[:] = 0
    of_tasks = counts[None] if n_tasks == 1 else np.zeros((n_tasks, *counts.shape), np.int64)
    weights = np.zeros(0, np.int64) if weights is None else weights
    _count_residuals(n_tasks, margins, targets, weights, leaves, search, shift, bits, of_tasks)
    if n_tasks > 1:
        of_tasks.sum(axis=0, out=counts)


def pick_digits(
    counts: np.ndarray,
    levels: np.ndarray,
    shift: int,
    search: np.ndarray,
    grown: GrownTrees,
    *,
    weighted: bool,
) -> None:
    """Find the next digit of each leaf's quantile, and at last its weight; see the reference."""
    _pick_digits(counts, levels, shift, search, grown.n_nodes, grown.weight, weighted)
