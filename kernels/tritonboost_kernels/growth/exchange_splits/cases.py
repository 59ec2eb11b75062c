import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.growth.exchange_splits import reference
from tritonboost_kernels.growth.samples import growth_call

_CHECKED = Case(rows=50, features=1), Case(rows=1000, features=3, nodes=64, trees=2)


def _offering_call(size: Size, trees: int) -> Call:
    level, left_sums, _, _, nodes, *_ = growth_call("split_nodes", size, trees=trees).arguments
    return Call(level, nodes, left_sums, 16, np.zeros((trees, size.nodes, 3), np.int64))


@cases(*_CHECKED, timed=Case(nodes=16))
def offer_splits(size: Size, trees: int = 1) -> Call:
    return _offering_call(size, trees)


@cases(*_CHECKED, timed=Case(nodes=16))
def accept_splits(size: Size, trees: int = 1, workers: int = 3) -> Call:
    (offering := _offering_call(size, trees)).run(reference.offer_splits)
    level, nodes, _, _, own = offering.arguments
    return Call(np.stack([np.roll(own, shift, axis=1) for shift in range(workers)]), level, nodes)
