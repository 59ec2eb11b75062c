from typing import Any

from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.growth.samples import growth_call


@cases(
    Case(rows=2, features=1),
    Case(rows=600, features=3, nodes=16, trees=2, constrained=True),
    timed=Case(nodes=32),
)
def finish_trees(size: Size, **options: Any) -> Call:
    return growth_call("finish_trees", size, **options)
