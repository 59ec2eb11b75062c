from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.common.samples import make_trees


@cases(Case(nodes=1, copies=1), Case(nodes=257, copies=3), timed=Case(nodes=64))
def centre_tree(size: Size, copies: int = 32) -> Call:
    grown, _ = make_trees(size)
    sums = size.rng().integers(1, 2**40, (copies, *grown.left.shape, 2))
    sums[:, grown.left > 0] = 0
    return Call(sums, grown)
