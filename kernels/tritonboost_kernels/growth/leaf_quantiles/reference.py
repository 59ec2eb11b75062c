"""NumPy reference for refitting leaves to a quantile of their residuals.

This is a radix selection, so nothing is sorted. A residual's *key* is 32 bits that sort as it does.
Each leaf seeks the two neighbouring residuals around its quantile, and a pass of `count_residuals`
and `pick_digits` finds one more digit of their keys, from the top down.

`search` is int64 (outputs, capacity, 5): the digits of both keys so far, both ranks among the rows
that share those digits, and the leaf's total weight. `shift` is the bits below the pass's digit.
"""

import numpy as np

from tritonboost_kernels.records import GrownTrees


def count_residuals(
    margins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    leaves: np.ndarray,
    search: np.ndarray,
    shift: int,
    counts: np.ndarray,
) -> None:
    """Count each leaf's residuals by the next digit of their keys.

    Only rows whose keys start with the digits found so far are counted.

    - `margins`, `targets`: as for `compute_gradients`. A residual is target minus margin.
    - `weights`: int64 (rows,), or None for all 1.
    - `leaves`: int32 (outputs, rows), from `locate_rows`. Rows at -1 are left out.
    - `search`, `shift`: see the module. The first pass ignores what `search` holds.
    - `counts`: int64 (outputs, capacity, 2, digits), filled with the weight under each next digit
      of both keys. While the keys agree, only the first is counted.
    """
    n_digits = counts.shape[3]
    counts[:] = 0
    with np.errstate(over="ignore", invalid="ignore"):
        bits = (targets - margins).view(np.int32).astype(np.int64)
    keys = np.where(bits < 0, ~bits, bits | 1 << 31) >> shift
    for output, (leaf, key) in enumerate(zip(leaves, keys, strict=True)):
        found = search[output, leaf, :2] * (n_digits << shift < 1 << 32)
        for side, is_needed in enumerate([True, found[:, 0] != found[:, 1]]):
            rows = np.flatnonzero((leaf >= 0) & is_needed & (key // n_digits == found[:, side]))
            cells = leaf[rows], side, key[rows] % n_digits
            np.add.at(counts[output], cells, 1 if weights is None else weights[rows])


def pick_digits(
    counts: np.ndarray,
    levels: np.ndarray,
    shift: int,
    search: np.ndarray,
    grown: GrownTrees,
    *,
    weighted: bool,
) -> None:
    """Find the next digit of each leaf's quantile, and at last its weight.

    Without weights the quantile at the level q lies at rank q * (n + 1), between two residuals. If
    `weighted`, it is the first residual whose running weight reaches q of the total.

    - `counts`: from `count_residuals` at the same `shift`.
    - `levels`: float32 (outputs,), each output's q.
    - `search`: advanced by one digit.
    - `grown`: at `shift` 0, `weight` gets the quantiles. A node with no rows keeps its weight.
    """
    n_digits = counts.shape[3]
    for output, n_nodes in enumerate(grown.n_nodes):
        own, state = counts[output, :n_nodes], search[output, :n_nodes]
        keys, ranks, total = state[:, :2], state[:, 2:4], state[:, 4:]
        if n_digits << shift == 1 << 32:
            total[:, 0], keys[:] = own[:, 0].sum(axis=1), 0
            ranks[:] = _ranks(total, levels[output], weighted)[0]
        own = np.where((keys[:, 0] == keys[:, 1])[:, None, None], own[:, :1], own)
        is_below = np.cumsum(own, axis=2) < ranks[:, :, None]
        ranks -= (own * is_below).sum(axis=2)
        keys[:] = keys * n_digits + is_below.sum(axis=2)
        if shift == 0:
            filled = np.flatnonzero(total)
            bits = np.where(keys >> 31, keys ^ 1 << 31, ~keys)[filled].astype(np.int32)
            low, high = bits.view(np.float32).astype(np.float64).T
            fraction = _ranks(total[filled], levels[output], weighted)[1][:, 0]
            with np.errstate(invalid="ignore"):
                grown.weight[output, filled] = low + fraction * (high - low)


def _ranks(total: np.ndarray, level: np.float32, weighted: bool) -> tuple[np.ndarray, np.ndarray]:
    """Both ranks, counted from 1 (0 in an empty node), and how far the quantile lies between."""
    if weighted:
        # float32, so that a level of 0.3 reaches exactly 3 of 10 equal weights.
        position = np.ceil((total * np.float64(level)).astype(np.float32).astype(np.float64))
    else:
        position = (total + 1) * np.float64(level)
    ranks = np.floor(position).astype(np.int64) + np.array([0, not weighted])
    return np.minimum(np.maximum(ranks, 1), total), position - np.floor(position)
