"""A data set on a backend's device."""

from dataclasses import dataclass

from tritonboost_kernels.records import Array, WalkedTable
from tritonboost_kernels.sparse.records import SparseRows


@dataclass(frozen=True)
class Rows:
    """A set's features, targets, weights and current margins, on the device."""

    table: WalkedTable | SparseRows
    targets: Array  # float32 (targets, rows)
    weights: Array | None  # float32 (rows,)
    margins: Array  # float32 (outputs, rows): the raw predictions so far
