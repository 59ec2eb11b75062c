"""Random queries with scores and grades, for cases."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tritonboost_kernels.cases import Size
from tritonboost_kernels.ranking.groups import Groups, Queries
from tritonboost_kernels.ranking.sort_queries.reference import sort_queries


class Ranking(NamedTuple):
    """A ranking problem, some rounds into a fit."""

    queries: Queries
    margins: np.ndarray  # float32 (1, rows)
    grades: np.ndarray  # float32 (rows,): 0 to 4

    def order(self) -> np.ndarray:
        """int64 (rows,): each query's positions by falling margin."""
        order = np.zeros(len(self.grades), np.int64)
        sort_queries(self.queries, self.margins[0], None, 0, order)
        return order

    def empty_derivatives(self) -> np.ndarray:
        """float32 (2, 1, rows), for a pairwise loss to fill."""
        return np.zeros((2, *self.margins.shape), np.float32)


def make_ranking(
    size: Size, lengths: Sequence[int] = range(40, 201, 20), shuffled: bool = False
) -> Ranking:
    """One query has `size.skew` of the rows, and the others take `lengths` in turn.

    If `shuffled`, the rows of a query do not lie together.
    """
    rng = size.rng()
    in_turn = np.tile(lengths, size.rows // sum(lengths) + 1)
    stops = np.minimum(np.cumsum([int(size.skew * size.rows), *in_turn]), size.rows)
    sizes = np.diff(np.unique([0, *stops]))
    rows = rng.permutation(size.rows).astype(np.int32) if shuffled else None
    ids = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    margins = rng.standard_normal((1, size.rows), np.float32)
    grades = rng.integers(0, 5, size.rows).astype(np.float32)
    return Ranking(Queries(Groups.of_sizes(sizes), rows, ids), margins, grades)
