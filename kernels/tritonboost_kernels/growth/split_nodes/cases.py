from typing import Any

import numpy as np

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases
from tritonboost_kernels.growth.samples import growth_call


def _zero_spent_sums(call: Arguments) -> None:
    """A node's `left_sums` hold only while it waits to split."""
    nodes = call.nodes
    has_had_its_turn = np.arange(nodes.left.shape[1]) < nodes.n_settled[:, None]
    nodes.left_sums[has_had_its_turn | (nodes.left > 0)] = 0


@cases(
    Case(rows=50, features=1),
    Case(rows=3000, features=2, nodes=256),
    Case(rows=300, features=3, nodes=4, trees=2, constrained=True, changes={"max_splits": 1}),
    Case(rows=300, features=3, nodes=8, constrained=True, changes={"policy": "lossguide"}),
    Case(rows=300, features=3, nodes=4, constrained=True, symmetric=True),
    timed=Case(nodes=16),
    normalise=_zero_spent_sums,
)
def split_nodes(size: Size, changes: dict[str, Any] | None = None, **options: Any) -> Call:
    """`changes` replace options of the call itself."""
    call = growth_call("split_nodes", size, **options)
    return Call(*call.arguments, **call.options | (changes or {}))
