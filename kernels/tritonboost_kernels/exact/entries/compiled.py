"""Numba code for what the exact method's ops share. Their threads share out the columns."""

import numpy as np

from tritonboost_kernels.cpu.compiling import inlined
from tritonboost_kernels.records import Gradients

LEAST_ENTRIES = 4096  # for a thread
_NOT_WIDE = np.zeros((0, 2), np.int64)


def unpack(gradients: Gradients) -> tuple[np.ndarray, np.ndarray]:
    """The tree's entries, and its wide gradients, of which ordinary precision has none."""
    return gradients.entries[0], _NOT_WIDE if gradients.wide is None else gradients.wide[0]


@inlined
def node_of(entries, row):
    """The node that a row is in."""
    return entries[np.uint32(row)] & 0x7FFFFFFF


@inlined
def derivatives_of(entries, wide, row):
    """A row's gradient and hessian, as int64."""
    row = np.uint32(row)
    if len(wide):
        return wide[row, 0], wide[row, 1]
    return entries[row] >> 48, entries[row] << 16 >> 48
