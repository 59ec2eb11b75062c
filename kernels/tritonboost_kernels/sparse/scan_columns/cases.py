from typing import Any

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases, whole
from tritonboost_kernels.sparse.samples import growth_call


def _clear_scratch(call: Arguments) -> None:
    call.long_cells.sums[:] = 0
    if call.shared is not None:
        call.shared.totals[:] = 0


@cases(
    Case(rows=700, features=3, nodes=2, skew=0.8, share=0.95),
    Case(rows=200, features=3, nodes=8, share=0.6, symmetric=True, high=True),
    timed=Case(nodes=16),
    large=[
        Case(rows=30_000, features=300, nodes=128, trees=3, skew=0.5),
        Case(rows=30_000, features=300, nodes=64, trees=2, symmetric=True, high=True),
    ],
    bytes_moved=whole("table.row", "table.start", "row_nodes", "gradients.pairs"),
    normalise=_clear_scratch,
)
def scan_columns(size: Size, **options: Any) -> Call:
    return growth_call("scan_columns", size, **options)
