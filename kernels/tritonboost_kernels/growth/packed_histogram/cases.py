from typing import Any

import numpy as np

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases
from tritonboost_kernels.growth.histogram import cases as plain
from tritonboost_kernels.growth.samples import clear_unreached_bins, growth_call
from tritonboost_kernels.records import PLANE_ROWS


def _zero_the_unused(call: Arguments) -> None:
    clear_unreached_bins(call.histograms, call.bins)
    slots, segments = np.arange(len(call.histograms)), call.to_build
    call.histograms[slots[:, None] >= segments.size] = 0
    call.histograms[(segments.stop - segments.start).T[slots] <= call.small_rows, 1] = 0


@cases(
    Case(rows=1025, features=17, missing=True),
    Case(rows=600, features=2, nodes=4, trees=2, small_rows=130),
    Case(rows=300, features=2, nodes=2, layout="partitioned", high=True, small_rows=-1),
    bytes_moved=plain.build_histograms.bytes_moved,
    normalise=_zero_the_unused,
    kernel_options=[{"shared": False}],
    ptx_options=[{"shared": True}],
    large=[
        Case(rows=300_000, features=20, nodes=4, missing=True, skew=0.5),
        Case(rows=5000, features=20, nodes=8, trees=2, own_columns=True),
    ],
)
def build_packed_histograms(size: Size, small_rows: int = PLANE_ROWS, **options: Any) -> Call:
    """The histograms start with arbitrary contents."""
    call = growth_call("build_packed_histograms", size, small_rows=small_rows, **options)
    call.arguments[-1][:] = 1
    return call
