import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.common.samples import make_stream
from tritonboost_kernels.growth.samples import growth_call


@cases(
    Case(rows=50, features=65, tenths=(10, 10, 5)),
    Case(rows=300, features=9, nodes=2, tenths=(9, 7, 3)),
    timed=Case(nodes=16, tenths=(10, 10, 5)),
)
def draw_weighted_features(size: Size, tenths: tuple[int, ...]) -> Call:
    level, _, _, _, nodes, *_ = growth_call("split_nodes", size).arguments
    counts = tuple(max(size.features * each // 10, 1) for each in tenths)
    mean_times = size.rng().choice([1.0, 2.5, 1e12], size.features)
    allowed = (size.rng().random((1, size.nodes, size.features)) < 0.9).astype(np.uint8)
    return Call(level, nodes, make_stream(), 2, counts, mean_times, allowed, max_open=size.nodes)
