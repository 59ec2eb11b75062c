from typing import Any

from tritonboost_kernels.cases import Call, Size, cases, whole
from tritonboost_kernels.exact.samples import CHECKED, exact_call


@cases(*CHECKED, bytes_moved=whole("columns"))
def find_best_splits(size: Size, **options: Any) -> Call:
    return exact_call("find_best_splits", size, **options)
