from typing import Any

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.sparse.samples import growth_call


@cases(
    Case(rows=1100, features=3, nodes=4, share=0.9),
    Case(rows=200, features=3, nodes=2, share=0.6, trees=2, symmetric=True),
    timed=Case(nodes=16),
    large=[Case(rows=70_000, features=9, nodes=256, trees=2, share=0.5)],
    bytes_moved=whole("row_nodes", "row_nodes"),
)
def move_rows(size: Size, **options: Any) -> Call:
    return growth_call("move_rows", size, **options)
