from typing import Any

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases
from tritonboost_kernels.growth.samples import clear_unreached_bins, growth_call
from tritonboost_kernels.growth.scan.cases import keep_the_winners_sums
from tritonboost_kernels.records import N_BINS, PLANE_ROWS


def _normalise(call: Arguments) -> None:
    keep_the_winners_sums(call)
    clear_unreached_bins(call.histograms, call.bins)


@cases(
    Case(rows=300, features=5, missing=True),
    Case(rows=300, features=5, nodes=4, small_rows=70, missing=True),
    Case(rows=300, features=2, nodes=2, trees=2, small_rows=70, constrained=True),
    Case(rows=300, features=2, nodes=2, layout="partitioned", high=True, small_rows=-1),
    timed=Case(nodes=16),
    bytes_moved=lambda call: int(call.level.size.sum()) * len(call.bins.n_cuts) * N_BINS * 8,
    normalise=_normalise,
)
def scan_packed_histograms(size: Size, small_rows: int = PLANE_ROWS, **options: Any) -> Call:
    return growth_call("scan_packed_histograms", size, small_rows=small_rows, **options)
