from typing import Any

from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.growth.samples import growth_call


@cases(
    Case(rows=300, features=2, nodes=4, trees=2),
    Case(rows=3000, features=2, nodes=256, layout="partitioned"),
    Case(
        rows=300,
        features=2,
        nodes=4,
        layout="partitioned",
        changes={"parents": range(1, 3), "subtract": False},
    ),
    timed=Case(nodes=8),
)
def open_children(size: Size, changes: dict[str, Any] | None = None, **options: Any) -> Call:
    """`changes` replace options of the call itself."""
    call = growth_call("open_children", size, **options)
    return Call(*call.arguments, **call.options | (changes or {}))
