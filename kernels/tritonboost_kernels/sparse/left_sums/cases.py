from typing import Any

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases
from tritonboost_kernels.sparse.samples import growth_call


def _clear_scratch(call: Arguments) -> None:
    call.stray_sums[:] = 0


@cases(
    Case(rows=2500, features=3, nodes=4, share=0.9),
    Case(rows=200, features=3, nodes=2, share=0.6, trees=2, symmetric=True, high=True),
    timed=Case(nodes=16),
    large=[Case(rows=70_000, features=9, nodes=256, trees=2, share=0.5)],
    normalise=_clear_scratch,
)
def sum_left_children(size: Size, **options: Any) -> Call:
    return growth_call("sum_left_children", size, **options)
