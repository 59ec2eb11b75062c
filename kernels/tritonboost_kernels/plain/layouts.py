"""From a plain function's arguments to the records that the ops of growth take, for one tree."""

from typing import Any, NamedTuple

import numpy as np

from tritonboost_kernels.common.fixed_point.reference import magnitude_bits
from tritonboost_kernels.plain.arrays import Arrays, read_count, read_penalty
from tritonboost_kernels.records import (
    MAX_ROWS,
    PLANE_BITS,
    Array,
    Gradients,
    Level,
    Nodes,
    Regularisation,
    Segments,
)


class Rows(NamedTuple):
    """Each row's gradient, hessian and node, checked. The first two are as in `Gradients`."""

    pairs: Array  # int32 (1, rows)
    wide: Array | None
    node: Array | None  # integers (rows,), or None if all rows are in node 0
    n_nodes: int

    def with_entries(self, on: Arrays, numbers: Array, order: Array = slice(None)) -> Gradients:
        """An entry for each row in `order`. It reuses `numbers`, int64, their lower halves."""
        on.view(numbers, np.int32)[1::2] = self.pairs[0][order]
        return Gradients(numbers[None], None, self.wide, None, None, None)


def read_rows(
    on: Arrays, n_rows: int, gradient: Any, hessian: Any, node: Any, n_nodes: int
) -> Rows:
    """Values that fit 16 bits are packed in pairs, and others take the path of high precision."""
    n_nodes = read_count("n_nodes", n_nodes, 1, MAX_ROWS)
    bits, values = magnitude_bits(max(n_rows, 1), high_precision=True), {}
    for name, given in ("gradient", gradient), ("hessian", hessian):
        values[name] = on.integers(name, given, [n_rows])
        if values[name].itemsize > 2:
            on.expect(name, values[name], -(2**bits), 2**bits - 1, f"fit {bits} bits and a sign")
    if node is not None:
        node = on.integers("node", node, [n_rows])
        on.expect("node", node, 0, n_nodes - 1, f"be from 0 to n_nodes - 1, {n_nodes - 1}")
    ends = [end for name, both in on.settle().items() if name in values for end in both]

    node = None if n_nodes == 1 else node
    if all(-(2**PLANE_BITS) <= end < 2**PLANE_BITS for end in ends):
        halves = on.empty((n_rows, 2), np.int16)
        halves[:, 1], halves[:, 0] = values.values()
        return Rows(on.view(halves, np.int32).reshape(1, n_rows), None, node, n_nodes)
    wide = on.empty((1, n_rows, 2), np.int64)
    wide[0, :, 0], wide[0, :, 1] = values.values()
    return Rows(on.full((1, n_rows), 1, np.int32), wide, node, n_nodes)


def read_penalties(
    reg_lambda: float, reg_alpha: float, min_child_weight: float
) -> tuple[float, float, float]:
    """A child needs at least one unit of hessian, so that none is empty."""
    return (
        read_penalty("reg_lambda", reg_lambda), read_penalty("reg_alpha", reg_alpha),
        max(read_penalty("min_child_weight", min_child_weight), 1.0),
    )  # fmt: skip


def read_rules(
    on: Arrays, reg_lambda: float, reg_alpha: float, min_child_weight: float
) -> Regularisation:
    """`read_penalties` as the record of one tree."""
    values = *read_penalties(reg_lambda, reg_alpha, min_child_weight), np.inf, 0, 0
    return Regularisation(*(on.full(1, value, np.float64) for value in values))


def list_segments(on: Arrays, offsets: Array) -> Segments:
    """Node s has the entries `offsets[s]:offsets[s + 1]`. `offsets` is int32."""
    n_nodes, start = len(offsets) - 1, offsets[None, :-1]
    size, node = on.full(1, n_nodes, np.int32), on.arange(n_nodes)[None]
    return Segments(size, offsets[-1:], node, start, offsets[None, 1:], start)


def open_nodes(on: Arrays, numbers: Array) -> Level:
    """A level of the nodes with these int32 numbers, each with its histogram in its own slot."""
    size, siblings = on.full(1, len(numbers), np.int32), on.full((1, len(numbers)), -1, np.int32)
    return Level(size, numbers[None], numbers[None], siblings)


def blank_nodes(on: Arrays, capacity: int) -> Nodes:
    """All zeros. The int32 fields share their memory, so an op may only read them."""
    unused, shape = on.zeros((1, capacity), np.int32), (1, capacity, 2)
    count = unused[0, :1]
    return Nodes(
        n_splits=count, n_settled=count, height=count, left=unused, parent=unused, depth=unused,
        split=unused, best=on.zeros((1, capacity), np.int64), sums=on.zeros(shape, np.int64),
        left_sums=on.zeros(shape, np.int64), bounds=on.zeros(shape, np.float64), start=unused,
        stop=unused, slot=unused,
    )  # fmt: skip
