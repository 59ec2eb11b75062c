from typing import Any

from tritonboost_kernels.cases import Call, Size, cases, whole
from tritonboost_kernels.exact.samples import CHECKED, exact_call


@cases(*CHECKED, bytes_moved=whole("entries", "entries"))
def reassign_rows(size: Size, **options: Any) -> Call:
    return exact_call("reassign_rows", size, **options)
