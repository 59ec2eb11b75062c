from typing import Any

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.exact.samples import CHECKED, exact_call


@cases(*CHECKED, timed=Case(nodes=2), bytes_moved=whole("columns", "runs.sides", "regrouped"))
def regroup_columns(size: Size, **options: Any) -> Call:
    return exact_call("regroup_columns", size, **options)
