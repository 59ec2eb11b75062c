from typing import Any

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.exact.samples import CHECKED, exact_call


@cases(
    *CHECKED,
    large=[Case(rows=200_000, features=3, nodes=4, missing=True)],  # most of its runs are skipped
    bytes_moved=whole("columns"),
)
def find_best_splits(size: Size, **options: Any) -> Call:
    return exact_call("find_best_splits", size, **options)
