from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.common.samples import make_directions, make_trees


@cases(Case(nodes=1), Case(features=3, nodes=70, trees=2), timed=Case(nodes=64))
def order_leaves(size: Size, trees: int = 1) -> Call:
    grown, limits = make_trees(size, trees)
    return Call(make_directions(size), limits, grown)
