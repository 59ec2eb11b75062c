from typing import Any

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.categorical.samples import COUNTED, TIMED, Counting


@cases(
    Case(rows=1, features=1),
    *COUNTED,
    timed=TIMED,
    bytes_moved=whole("hashes", "times", "counts.numbers", "counts.sums"),
)
def count_in_order(size: Size, **options: Any) -> Call:
    return Counting(size, **options).call
