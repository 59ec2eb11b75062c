"""The margins that a data set starts a fit with."""

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.dataset import Dataset
from tritonboost.data.rows import Rows
from tritonboost.data.table import row_blocks
from tritonboost.model.ensemble import Ensemble
from tritonboost_kernels.records import Array, Forest, WalkedTable


def starting_margins(data: Dataset, start: Ensemble, backend: Backend) -> Array:
    """`start` is added tree by tree, as in training, so a resumed fit equals an unbroken one."""
    margins = backend.zeros((len(start.bias), data.n_rows), np.float32)
    bias = start.bias.astype(np.float32)[:, None]
    margins[:] = backend.upload(bias if data.base_margin is None else data.base_margin)
    if start.n_rounds:
        forest = Forest(*map(backend.upload, start.trees.forest))
        for block in row_blocks(data.n_rows, data.table.columns.count):
            backend.ops.add_to_margins(
                data.table.floats(block, backend), forest, block.start, margins
            )
    return margins


def place_rows(data: Dataset, table: WalkedTable, start: Ensemble, backend: Backend) -> Rows:
    weights = None if data.weights is None else backend.upload(data.weights)
    return Rows(
        table, backend.upload(data.targets), weights, starting_margins(data, start, backend)
    )
