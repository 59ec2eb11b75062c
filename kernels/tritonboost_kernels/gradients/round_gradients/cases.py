from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases, whole
from tritonboost_kernels.common.hashing.reference import EVERY_ROW
from tritonboost_kernels.common.samples import make_derivatives, make_units
from tritonboost_kernels.gradients.samples import RowLayout, rounding_call


def _sort_sampled_entries(call: Arguments) -> None:
    if not call.by_row and call.gradients.pairs is None:
        call.gradients.entries[:, : call.gradients.n_sampled[0]].sort()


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
