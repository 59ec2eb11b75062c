"""The buffers in which trees grow. They are allocated once, so that a round can be replayed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import numpy.typing as npt

from tritonboost_kernels.records import (
    N_BINS,
    Array,
    Gradients,
    Level,
    Nodes,
    Rules,
    Segments,
    padded_width,
)

Allocate = Callable[[tuple[int, ...], npt.DTypeLike], Array]


@dataclass(frozen=True)
class TreeBounds:
    """The most that one tree can need. Every node holds a row, so rows bound it as depth does."""

    n_rows: int
    n_features: int
    max_depth: int
    high_precision: bool

    @cached_property
    def open_nodes(self) -> list[int]:
        """For each level that is scanned."""
        depth = max(min(self.max_depth, self.n_rows - 1), 1)
        return [min(2**level, max(self.n_rows // 2 * 2, 1)) for level in range(depth)]

    @cached_property
    def slots(self) -> list[int]:
        """Where each level's fresh histograms start, one for two siblings; then the total."""
        return [0, *accumulate((width + 1) // 2 for width in self.open_nodes)]

    @property
    def capacity(self) -> int:
        return 2 * min(2**self.max_depth, self.n_rows) - 1

    @property
    def workspace_bytes(self) -> int:
        sizes: list[int] = []
        Workspace(
            self, 1, lambda shape, kind: sizes.append(math.prod(shape) * np.dtype(kind).itemsize)
        )
        return sum(sizes)


class Workspace:
    """For `n_trees` trees side by side. `records` describes the arrays."""

    def __init__(self, bounds: TreeBounds, n_trees: int, zeros: Allocate) -> None:
        def per_tree(*shape: int, dtype: npt.DTypeLike = np.int32) -> Array:
            return zeros((n_trees, *shape), dtype)

        def lists(count: int) -> list[Array]:
            return [per_tree(bounds.capacity) for _ in range(count)]

        self.histograms = zeros(
            (bounds.slots[-1], n_trees, N_BINS, 2, padded_width(bounds.n_features)), np.int64
        )
        self.gradients = Gradients(
            entries=per_tree(2 * bounds.n_rows, dtype=np.int64),
            wide=per_tree(bounds.n_rows, 2, dtype=np.int64) if bounds.high_precision else None,
            scales=per_tree(2, dtype=np.float64),
            totals=per_tree(2, dtype=np.int64),
        )
        self.rules = Rules(*(per_tree(dtype=np.float64) for _ in Rules._fields))
        self.nodes = Nodes(
            n_splits=per_tree(),
            left=per_tree(bounds.capacity),
            split=per_tree(bounds.capacity),
            best=per_tree(bounds.capacity, dtype=np.int64),
            sums=per_tree(bounds.capacity, 2, dtype=np.int64),
            start=per_tree(bounds.capacity),
            stop=per_tree(bounds.capacity),
            slot=per_tree(bounds.capacity),
        )
        self.level = Level(per_tree(), *lists(3))
        self.to_build = Segments(per_tree(), per_tree(), *lists(4))
        self.to_partition = Segments(per_tree(), per_tree(), *lists(4))
        self.child_sizes = per_tree(bounds.capacity, 2)
        self.left_sums = per_tree(bounds.open_nodes[-1], bounds.n_features, 2, dtype=np.int64)
        self.values = per_tree(bounds.capacity, dtype=np.float32)
