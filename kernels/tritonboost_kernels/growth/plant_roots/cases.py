from typing import Any

from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.growth.samples import growth_call


@cases(Case(rows=1, features=1), Case(rows=50, features=2, trees=3, constrained=True))
def plant_roots(size: Size, **options: Any) -> Call:
    return growth_call("plant_roots", size, **options)
