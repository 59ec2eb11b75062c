from typing import Any

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases
from tritonboost_kernels.growth.samples import growth_call


def _sort_each_child(call: Arguments) -> None:
    for tree, size in enumerate(call.to_partition.size):
        starts, sizes = call.to_partition.start[tree, :size], call.child_sizes[tree, :size]
        for start, (n_left, n_right) in zip(starts, sizes, strict=True):
            moved = call.entries[tree, (start + len(call.bins.by_row)) % call.entries.shape[1] :]
            moved[:n_left].sort()
            moved[n_left : n_left + n_right].sort()


@cases(
    Case(rows=4097, features=1),
    Case(rows=1500, features=3, nodes=4, trees=2, missing=True),
    Case(rows=300, features=3, nodes=2, trees=2, own_columns=True),
    bytes_moved=lambda call: int(call.to_partition.n_rows.sum()) * 17,  # a bin, an entry both ways
    normalise=_sort_each_child,
)
def partition_rows(size: Size, **options: Any) -> Call:
    return growth_call("partition_rows", size, layout="partitioned", **options)
