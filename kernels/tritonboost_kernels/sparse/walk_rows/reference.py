"""NumPy reference for sending sparse rows through a round's trees."""

import numpy as np

from tritonboost_kernels.common.routing.reference import decode_split, goes_left
from tritonboost_kernels.records import GrownTrees
from tritonboost_kernels.sparse.columns.reference import columns_of, look_up
from tritonboost_kernels.sparse.records import SparseRows


def walk_sparse_rows(
    table: SparseRows, grown: GrownTrees, rate: float, margins: np.ndarray
) -> None:
    """`walk_trees` for a sparse table. At each split, a row's entries are searched for its column.

    - `grown`: one tree for each output.
    - `margins`: float32 (outputs, rows). Each gets `rate` times the weight of its row's leaf added.
    """
    read = look_up(*table[:4])
    for output, height in enumerate(grown.height):
        node = np.zeros(margins.shape[1], np.intp)
        for _ in range(height):
            left, split = grown.left[output, node], grown.split[output, node]
            column = columns_of(table.columns, output)[decode_split(split)[0]]
            node = np.where(left > 0, left + ~goes_left(read(column), split), node)
        with np.errstate(over="ignore", invalid="ignore"):
            margins[output] += grown.weight[output, node] * np.float32(rate)
