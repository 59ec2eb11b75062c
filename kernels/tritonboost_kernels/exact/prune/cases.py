from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.exact.samples import exact_call

_CHECKED = Case(rows=20, features=1), Case(rows=1500, features=2, nodes=128)


@cases(*_CHECKED, timed=Case(features=4, nodes=32))
def prune_tree(size: Size) -> Call:
    return exact_call("prune_tree", size)


@cases(*_CHECKED, timed=Case(features=4, nodes=32), bytes_moved=whole("entries", "leaves"))
def settle_rows(size: Size) -> Call:
    return exact_call("settle_rows", size)
