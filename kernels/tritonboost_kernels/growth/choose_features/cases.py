import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.common.samples import make_draws, make_stream
from tritonboost_kernels.growth.samples import growth_call


@cases(
    Case(rows=50, features=33),
    Case(rows=300, features=9, nodes=4, n_groups=9),
    timed=Case(nodes=16),
)
def choose_features(size: Size, n_groups: int = 0) -> Call:
    level, _, _, _, nodes, *_ = growth_call("split_nodes", size).arguments
    counts = tuple(max(size.features * tenths // 10, 1) for tenths in (9, 7, 5))
    groups = size.rng().integers(0, 2, (n_groups, size.features), np.uint8) if n_groups else None
    allowed = np.zeros((1, size.nodes, size.features), np.uint8)
    return Call(level, nodes, make_stream(), 2, counts, groups, allowed, max_open=size.nodes)


@cases(Case(rows=300, features=35, nodes=4), timed=Case(nodes=16))
def choose_run_features(size: Size, trees: int = 3) -> Call:
    level, _, _, _, nodes, *_ = growth_call("split_nodes", size).arguments
    level, nodes = (
        each._make(np.repeat(own, trees, axis=0) for own in each) for each in (level, nodes)
    )
    allowed = np.zeros((trees, size.nodes, size.features), np.uint8)
    draws, round_number = make_draws(trees, size.features), make_stream().round_number
    return Call(level, nodes, draws, round_number, None, allowed, max_open=size.nodes)
