from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.growth.samples import growth_call
from tritonboost_kernels.growth.split_ahead import reference
from tritonboost_kernels.records import Nodes


@cases(
    Case(rows=50, features=1, max_leaves=2),
    Case(rows=300, features=3, nodes=8, trees=2, max_leaves=10),
    Case(rows=300, features=3, nodes=8, max_leaves=5),
    Case(rows=300, features=3, nodes=8, constrained=True, max_leaves=12),
    timed=Case(nodes=16),
    large=[Case(rows=30_000, features=2, nodes=512, max_leaves=700)],
)
def split_ahead(size: Size, max_leaves: int | None = None, **options: Any) -> Call:
    """The pool is a tree that grew by levels, in which only the root is reached so far."""
    *scanned, pool, to_partition, child_sizes = growth_call(
        "split_nodes", size, **options
    ).arguments
    numbers = np.full_like(pool.left, -1)
    numbers[:, 0] = 0
    return Call(
        *scanned, pool, numbers, to_partition, child_sizes, max_splits=3,
        max_leaves=max_leaves or size.nodes + 1, max_depth=size.nodes,
    )  # fmt: skip


@cases(
    Case(rows=50, features=1),
    Case(rows=300, features=3, nodes=8, trees=2, constrained=True),
    timed=Case(nodes=16),
    large=[Case(rows=30_000, features=2, nodes=512)],
)
def keep_reached_nodes(size: Size, **options: Any) -> Call:
    call = split_ahead.builder(size, **options)
    call.run(reference.split_ahead)
    pool, numbers = call.arguments[4:6]
    return Call(pool, numbers, Nodes(*map(np.zeros_like, pool)))
