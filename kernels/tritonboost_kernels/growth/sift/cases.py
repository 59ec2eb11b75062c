from typing import Any

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases
from tritonboost_kernels.growth.samples import growth_call


def _sort_entries(call: Arguments) -> None:
    for tree, size in enumerate(call.to_partition.size):
        starts, counts = call.to_partition.start[tree, :size], call.child_sizes[tree, :size, 0]
        for start, count in zip(starts, counts, strict=True):
            call.gradients.entries[tree, start : start + count].sort()


@cases(
    Case(rows=50, features=1),
    Case(rows=4097, features=3, nodes=4, missing=True),
    Case(rows=300, features=3, nodes=2, trees=2, own_columns=True),
    timed=Case(nodes=2),
    # Every row's node both ways, a bin and a pair. Entries are left out: there may be none.
    bytes_moved=lambda call: 7 * call.row_nodes.size,
    normalise=_sort_entries,
    kernel_options=[{"shared": False}],
    ptx_options=[{"shared": True}],
)
def sift_rows(size: Size, **options: Any) -> Call:
    return growth_call("sift_rows", size, **options)
