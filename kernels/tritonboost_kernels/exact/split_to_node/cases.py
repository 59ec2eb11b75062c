from typing import Any

from tritonboost_kernels.cases import Call, Size, cases
from tritonboost_kernels.exact.samples import CHECKED, exact_call


@cases(*CHECKED)
def read_splits(size: Size, **options: Any) -> Call:
    return exact_call("read_splits", size, **options)
