from typing import Any

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases, whole
from tritonboost_kernels.exact.samples import CHECKED, exact_call


def _zero_the_scratch(call: Arguments) -> None:
    call.runs.last_node[:] = call.runs.last_sums[:] = call.runs.ranges[:] = 0


@cases(
    *CHECKED,
    timed=Case(nodes=2),
    bytes_moved=whole("columns.row", "runs.sides"),
    normalise=_zero_the_scratch,
)
def scan_gradients(size: Size, **options: Any) -> Call:
    return exact_call("scan_gradients", size, **options)
