from typing import Any

from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.growth.samples import growth_call


@cases(
    Case(rows=50, features=1),
    Case(rows=300, features=3, nodes=4, trees=2, missing=True, resume=True),
    timed=Case(nodes=16),
    bytes_moved=lambda call: int(call.level.size.sum()) * call.gains[0, 0].nbytes,
)
def sum_level_gains(size: Size, resume: bool = False, **options: Any) -> Call:
    gains, level, totals, best = growth_call(
        "sum_level_gains", size, symmetric=True, **options
    ).arguments
    totals[:] = gains[:, 0]  # as from an earlier batch
    return Call(gains, level, totals, best, resume=resume)


@cases(
    Case(rows=50, features=1),
    Case(rows=300, features=3, nodes=4, trees=2, missing=True),
    timed=Case(nodes=16),
)
def adopt_level_split(size: Size, **options: Any) -> Call:
    return growth_call("adopt_level_split", size, symmetric=True, **options)
