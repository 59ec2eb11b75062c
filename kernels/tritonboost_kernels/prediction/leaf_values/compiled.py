"""Numba code for adding up leaves that hold a value for each output."""

import numpy as np

from tritonboost_kernels.cpu.compiling import brief

_BLOCK_ROWS = 256  # whose totals stay in the cache, beside one tree's values


@brief
def _add_leaf_values(leaves, roots, value, totals):
    for first in range(0, len(leaves), _BLOCK_ROWS):
        for tree in range(len(roots)):
            for row in range(first, min(first + _BLOCK_ROWS, len(leaves))):
                total, own = totals[row], value[roots[tree] + leaves[row, tree]]
                for output in range(len(total)):
                    total[output] += totals.dtype.type(own[output])


def add_leaf_values(
    leaves: np.ndarray, roots: np.ndarray, value: np.ndarray, totals: np.ndarray
) -> None:
    """Add the values of each row's leaves to its totals, tree by tree; see the reference."""
    _add_leaf_values(leaves, roots, value, totals)
