"""The margins that a data set starts a fit with."""

from collections.abc import Iterable

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.dataset import Dataset
from tritonboost.data.rows import Rows
from tritonboost.data.table import row_blocks
from tritonboost.model.ensemble import Ensemble
from tritonboost_kernels.records import Array, WalkedTable


def starting_margins(
    data: Dataset,
    start: Ensemble,
    backend: Backend,
    blocks: Iterable[tuple[int, Array]] | None = None,
) -> Array:
    """`start` is added tree by tree, as in training, so a resumed fit equals an unbroken one.

    `blocks` are the trees' inputs, each with its first row, if they are not just the table's.
    """
    margins = backend.zeros((len(start.bias), data.n_rows), np.float32)
    bias = (start.bias[:, None] - (0 if data.offsets is None else data.offsets)).astype(np.float32)
    margins[:] = backend.upload(bias if data.base_margin is None else data.base_margin)
    if start.n_rounds:
        forest, values = backend.upload_all(start.forest), data.table.values
        plain = ((rows.start, backend.upload(values[rows])) for rows in row_blocks(*values.shape))
        for first_row, block in blocks or plain:
            backend.ops.add_to_margins(block, forest, first_row, margins)
    return margins


def place_rows(data: Dataset, table: WalkedTable, start: Ensemble, backend: Backend) -> Rows:
    weights = None if data.weights is None else backend.upload(data.weights)
    return Rows(
        table, backend.upload(data.targets), weights, starting_margins(data, start, backend)
    )
