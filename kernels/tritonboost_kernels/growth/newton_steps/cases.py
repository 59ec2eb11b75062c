import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.fixed_point.reference import magnitude_bits
from tritonboost_kernels.common.samples import (
    find_maxima,
    make_derivatives,
    make_leaves,
    make_settings,
    make_trees,
)
from tritonboost_kernels.growth.newton_steps import reference

_CHECKED = Case(rows=5, copies=1), Case(rows=1025, nodes=65, skew=0.5, trees=2, copies=3)


@cases(*_CHECKED, timed=Case(nodes=64), bytes_moved=whole("derivatives", "leaves"))
def sum_by_leaf(size: Size, trees: int = 1, copies: int = 32) -> Call:
    derivatives, bits = make_derivatives(size, trees), magnitude_bits(size.rows, True)
    sums = np.ones((copies, trees, 2 * size.nodes + 1, 2), np.int64)
    return Call(derivatives, find_maxima(derivatives), bits, make_leaves(size, trees), sums)


@cases(*_CHECKED, timed=Case(nodes=64))
def take_newton_steps(size: Size, trees: int = 1, copies: int = 32) -> Call:
    (summing := sum_by_leaf.builder(size, trees, copies)).run(reference.sum_by_leaf)
    _, maxima, bits, _, sums = summing.arguments
    grown, limits = make_trees(size, trees)
    return Call(sums, maxima, bits, make_settings(trees, penalised=True), limits, grown)
