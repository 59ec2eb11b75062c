from collections.abc import Iterator
from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, reach, whole
from tritonboost_kernels.common.samples import make_leaves, make_trees

_CHECKED = (
    Case(rows=1),
    Case(rows=1025, nodes=3, trees=2, passes=3),
    Case(rows=130, nodes=2, weighted=True, digit_bits=4, passes=7),
)


def _refit(
    size: Size, trees: int = 1, weighted: bool = False, digit_bits: int = 8
) -> Iterator[tuple[str, Call]]:
    rng, (grown, _), leaves = size.rng(), make_trees(size, trees), make_leaves(size, trees)
    margins, targets = (rng.standard_normal((n, size.rows), np.float32) for n in (trees, 1))
    weights = rng.integers(1, 2**20, size.rows) if weighted else None
    levels = np.linspace(0.3, 0.9, trees, dtype=np.float32)
    search = np.zeros((*grown.left.shape, 5), np.int64)
    counts = np.zeros((*grown.left.shape, 2, 1 << digit_bits), np.int64)
    for shift in reversed(range(0, 32, digit_bits)):
        yield "count_residuals", Call(margins, targets, weights, leaves, search, shift, counts)
        yield "pick_digits", Call(counts, levels, shift, search, grown, weighted=weighted)


@cases(*_CHECKED, timed=Case(nodes=64), bytes_moved=whole("margins", "targets", "leaves"))
def count_residuals(size: Size, passes: int = 0, **options: Any) -> Call:
    """After so many `passes`."""
    return reach("count_residuals", _refit(size, **options), skip=passes)


@cases(*_CHECKED, timed=Case(nodes=64))
def pick_digits(size: Size, passes: int = 0, **options: Any) -> Call:
    """After so many `passes`."""
    return reach("pick_digits", _refit(size, **options), skip=passes)
