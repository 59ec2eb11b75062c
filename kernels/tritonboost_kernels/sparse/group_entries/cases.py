import numpy as np

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases, whole
from tritonboost_kernels.sparse.samples import group_rows, make_rows


def _sort_each_cell(call: Arguments) -> None:
    cell = np.searchsorted(call.ends, np.arange(len(call.rows)), side="right")
    call.rows[:] = call.rows[np.lexsort([call.rows, cell])]


@cases(
    Case(rows=9, features=70),
    Case(rows=33, features=3, counts=True),
    bytes_moved=whole("table.column", "table.bin", "rows"),
    normalise=_sort_each_cell,
    axes=["rows", "features", "skew"],
)
def group_entries(size: Size, counts: bool = False) -> Call:
    table, first_cell = make_rows(size, share=0.6)
    grouped = group_rows(table, first_cell)
    rows = np.zeros(0 if counts else len(grouped.row), np.int32)
    return Call(table, first_cell, grouped.start[:-1] * (not counts), rows)
