import numpy as np

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases, whole
from tritonboost_kernels.common.fixed_point.reference import magnitude_bits
from tritonboost_kernels.common.samples import (
    empty_trees,
    find_maxima,
    make_derivatives,
    make_leaves,
    make_settings,
    make_trees,
)
from tritonboost_kernels.records import NodeLimits
from tritonboost_kernels.vector.leaves import reference

_TIMED = Case(nodes=256)
_LARGE = [Case(rows=30_001, nodes=200, skew=0.3, outputs=101)]


def _add_up_copies(call: Arguments) -> None:
    call.sums[0] = call.sums.sum(axis=0)
    call.sums[1:] = 0


@cases(
    Case(rows=1, outputs=2, copies=1),
    Case(rows=257, nodes=9, skew=0.5, outputs=17, copies=3),
    timed=_TIMED,
    bytes_moved=whole("derivatives", "leaves"),
    normalise=_add_up_copies,
    large=_LARGE,
)
def sum_leaf_vectors(size: Size, outputs: int = 16, copies: int = 8) -> Call:
    derivatives, bits = make_derivatives(size, outputs), magnitude_bits(size.rows, True)
    sums = np.ones((copies, 2 * size.nodes + 1, outputs, 2), np.int64)
    return Call(derivatives, find_maxima(derivatives), bits, make_leaves(size)[0], sums)


@cases(Case(rows=90, nodes=20, outputs=2, copies=2), timed=_TIMED, large=_LARGE)
def weigh_leaf_vectors(size: Size, outputs: int = 16, copies: int = 8) -> Call:
    (summing := sum_leaf_vectors.builder(size, outputs, copies)).run(reference.sum_leaf_vectors)
    _, maxima, bits, _, sums = summing.arguments
    sums[-1] += sums[0] // 3
    shape = outputs, sums.shape[1]
    limits = NodeLimits(np.zeros(shape, np.int32), np.zeros((*shape, 2)))
    settings = make_settings(outputs, penalised=True)
    return Call(sums, maxima, bits, settings, make_trees(size)[0], empty_trees(*shape), limits)


@cases(
    Case(rows=1, outputs=2),
    Case(rows=1025, nodes=9, outputs=5),
    timed=_TIMED,
    bytes_moved=whole("leaves", "margins", "margins"),
    large=_LARGE,
)
def add_leaf_vectors(size: Size, outputs: int = 16) -> Call:
    margins = size.rng().standard_normal((outputs, size.rows), np.float32)
    return Call(make_leaves(size)[0].clip(0), make_trees(size, outputs)[0].weight, 0.3, margins)
