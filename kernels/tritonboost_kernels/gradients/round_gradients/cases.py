import numpy as np

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases, whole
from tritonboost_kernels.common.hashing.reference import EVERY_ROW
from tritonboost_kernels.common.samples import make_derivatives, make_draws, make_units
from tritonboost_kernels.gradients.samples import RowLayout, rounding_call


def _sort_sampled_entries(call: Arguments) -> None:
    if not getattr(call, "by_row", False) and call.gradients.pairs is None:
        for entries, n_sampled in zip(
            call.gradients.entries, call.gradients.n_sampled, strict=True
        ):
            entries[:n_sampled].sort()


@cases(
    Case(rows=1),
    Case(rows=4097, trees=2, sampled=True),
    Case(rows=2049, layout="partitioned", high=True, sampled=True),
    Case(rows=300, layout="partitioned"),
    Case(rows=300, layout="by row", high=True, sampled=True),
    Case(rows=300, layout="by row"),
    Case(rows=300, high=True, sampled=True, unit_rows=4),
    bytes_moved=whole("derivatives", "gradients.pairs"),
    normalise=_sort_sampled_entries,
)
def round_gradients(
    size: Size,
    trees: int = 1,
    layout: RowLayout = "sifted",
    high: bool = False,
    sampled: bool = False,
    unit_rows: int = 1,
) -> Call:
    share = EVERY_ROW // 3 if sampled else None
    return rounding_call(
        make_derivatives(size, trees), layout, high, share, make_units(size, unit_rows)
    )


@cases(
    Case(rows=1100),
    Case(rows=300, layout="partitioned", high=True, by_unit=True),
    bytes_moved=whole("derivatives", "gradients.pairs"),
    normalise=_sort_sampled_entries,
)
def round_run_gradients(
    size: Size, layout: RowLayout = "sifted", high: bool = False, by_unit: bool = False
) -> Call:
    alone = rounding_call(make_derivatives(size, 3), layout, high).arguments
    derivatives, maxima, stream, *_, bits, gradients = alone
    units = size.rng().integers(0, 50, (3, size.rows), np.int32) if by_unit else None
    return Call(derivatives, maxima, make_draws(3, 1), stream.round_number, units, bits, gradients)
