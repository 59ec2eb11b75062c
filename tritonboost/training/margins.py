"""The margins that a set starts a fit with."""

from collections.abc import Iterable

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.sets import RowSet
from tritonboost.data.stored import StoredTable
from tritonboost.data.table import row_blocks
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.sparse_evaluator import pack_float_trees, upload_rows, walks_sparse_rows
from tritonboost.model.vector_leaves import add_to_margins
from tritonboost_kernels.records import Array

Inputs = Iterable[tuple[int, Array]]  # blocks of what a model's trees read, each with its first row


def starting_margins(data: RowSet, start: Ensemble, inputs: Inputs, backend: Backend) -> Array:
    """The intercept or `base_margin` plus any trees: float32 (outputs, held rows) on the device.

    `start` is added tree by tree, as in training, so a resumed fit equals an unbroken one. `inputs`
    are read only if it has trees, and those cannot walk the set's sparse rows.
    """
    held = data.table.shard.hold(data.metadata)
    margins = backend.zeros((len(start.bias), held.n_rows), np.float32)
    bias = (start.bias[:, None] - (0 if held.offsets is None else held.offsets)).astype(np.float32)
    margins[:] = backend.upload(bias if held.base_margin is None else held.base_margin)
    if start.n_rounds and data.table.is_sparse and walks_sparse_rows(start):
        rows, trees = upload_rows(data.table.values, backend), pack_float_trees(start)
        backend.ops.add_sparse_leaves(
            rows, backend.upload_all(trees), range(len(trees.depth)), margins
        )
    elif start.n_rounds:
        forest = backend.upload_all(start.forest)
        for first_row, block in inputs:
            add_to_margins(block, forest, first_row, margins, backend)
    return margins


def plain_inputs(table: StoredTable, backend: Backend) -> Inputs:
    """The inputs of a model that has no derived features."""
    for rows in row_blocks(*table.values.shape):
        yield rows.start, backend.upload(table.values[rows])
