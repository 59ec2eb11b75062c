"""CatBoost's QueryRMSE and QuerySoftMax: their derivatives, and losses for torch's autograd."""

from typing import Any, NamedTuple

import numpy as np

from tritonboost_kernels.plain.arrays import LARGEST_FLOAT, Arrays, is_tensor, plain
from tritonboost_kernels.ranking.groups import Groups, Queries
from tritonboost_kernels.ranking.query_losses.reference import QueryLoss
from tritonboost_kernels.ranking.spans import PIECE_ROWS, TILE_WIDTHS, Spans, Tiling
from tritonboost_kernels.records import N_BUCKETS, Array

BETA, LAMBDA = 1.0, 0.01  # CatBoost's defaults for QuerySoftMax, and a fit's
_LEAST_WEIGHT = float(np.finfo(np.float32).tiny)


class Derivatives(NamedTuple):
    """Of a loss, by each row's score."""

    gradient: Array  # float32 (rows,)
    hessian: Array  # float32 (rows,)


@plain
def query_rmse(scores: Any, labels: Any, offsets: Any, weights: Any = None) -> Derivatives:
    """The derivatives of half the squared error, after each query's mean error is subtracted.

    As in CatBoost, the hessian is the weight.

    - `scores`, `labels`: finite numbers (rows,), read as float32.
    - `offsets`: integers that rise from 0 to the number of rows. Query q has the rows
      `offsets[q]:offsets[q + 1]`, and may be empty.
    - `weights`: positive numbers (rows,), by default 1.
    """
    return _Problem("query_rmse", scores, labels, offsets, weights).derive()


@plain
def query_softmax(scores: Any, labels: Any, offsets: Any, weights: Any = None) -> Derivatives:
    """The derivatives of the cross-entropy between the labels and each query's softmax.

    With p the softmax of `scores + log(weights)` and T the query's sum of `weights * labels`, the
    gradient is `T * p - weights * labels`, and the hessian `T * (p * (1 - p) + 0.01)`, which has
    CatBoost's lambda. The arguments are those of `query_rmse`, but labels must be 0 or more.
    """
    return _Problem("query_softmax", scores, labels, offsets, weights).derive()


def query_rmse_loss(scores: Any, labels: Any, offsets: Any, weights: Any = None) -> Array:
    """The loss whose gradient `query_rmse` gives, summed over all rows, as a float32 tensor.

    `scores` must be a tensor, by which the loss can be differentiated once.
    """
    return _attach_gradient("query_rmse", scores, labels, offsets, weights)


def query_softmax_loss(scores: Any, labels: Any, offsets: Any, weights: Any = None) -> Array:
    """The sum of `-weights * labels * log(p)`, whose gradient `query_softmax` gives.

    `scores` must be a tensor, by which the loss, a float32 tensor, can be differentiated once.
    """
    return _attach_gradient("query_softmax", scores, labels, offsets, weights)


def _attach_gradient(name: str, scores: Any, labels: Any, offsets: Any, weights: Any) -> Array:
    if not is_tensor(scores):
        raise TypeError(f"scores must be a tensor. For NumPy arrays, {name} gives the gradient.")
    if any(getattr(each, "requires_grad", False) for each in (labels, weights)):
        raise ValueError("The loss has no gradient by labels or weights. Detach them.")
    from tritonboost_kernels.plain.autograd import KnownGradient

    return KnownGradient.apply(scores, *query_loss(scores, labels, offsets, weights, name))


@plain
def query_loss(
    scores: Any, labels: Any, offsets: Any, weights: Any, name: str
) -> tuple[Array, Array]:
    """The loss of that name, float32 (1,), and its gradient."""
    problem = _Problem(name, scores, labels, offsets, weights)
    return problem.sum_loss(), problem.derive().gradient


class _Problem:
    """A query loss's arguments, checked and laid out on their device as a fit would lay them."""

    def __init__(self, name: str, scores: Any, labels: Any, offsets: Any, weights: Any) -> None:
        self.on = on = Arrays(scores)
        scores = on.floats("scores", scores, ["rows"])
        self.n_rows, self.is_softmax = len(scores), name == "query_softmax"
        labels = on.floats("labels", labels, [self.n_rows])
        on.expect_finite("scores", scores)
        if self.is_softmax:
            on.expect("labels", labels, 0, LARGEST_FLOAT, "be finite and 0 or more")
        else:
            on.expect_finite("labels", labels)
        if weights is not None:
            weights = on.floats("weights", weights, [self.n_rows])
            on.expect("weights", weights, _LEAST_WEIGHT, LARGEST_FLOAT, "be finite and positive")
        groups, tiling = _tile_queries(on, *on.offsets(offsets, self.n_rows))

        factors = [
            each for each in (labels if self.is_softmax else None, weights) if each is not None
        ]
        totals = _sum_queries(on, groups, tiling, *factors) if factors else groups.sizes
        # Only the reference reads each row's query.
        ids = on.repeat(groups.sizes, self.n_rows) if on.device is None else None
        loss = QueryLoss(name, BETA, LAMBDA, labels, weights, on.cast(totals, np.float32), tiling)
        self.arguments = loss, Queries(groups, None, ids), scores[None]

    def derive(self) -> Derivatives:
        """Run `derive_query_loss`."""
        on = self.on
        derivatives = on.empty((1, 2, self.n_rows), np.float32)
        if self.n_rows:
            on.ops.derive_query_loss(*self.arguments, derivatives, on.empty((1, 2), np.int32))
        return Derivatives(*derivatives[0])

    def sum_loss(self) -> Array:
        """float32 (1,). It reads the exact sum on the device; see `common.exact_sum`."""
        on = self.on
        buckets = on.zeros(N_BUCKETS, np.int64)
        if self.n_rows:
            on.ops.sum_query_loss(*self.arguments, buckets)
        units = on.view(on.arange(N_BUCKETS, np.int64) << 55, np.float64) * 2.0**-23
        total = (buckets * units).sum().reshape(1)
        return on.cast(total if self.is_softmax else total / 2, np.float32)


def _tile_queries(on: Arrays, offsets: Array, sizes: Array) -> tuple[Groups, Tiling]:
    """`spans.tile_queries` on the device. It settles the checks, in the wait that it needs."""
    # The kind of a query is the narrowest tile that holds it, after one kind for empty queries.
    widths = on.place(np.array([0, *TILE_WIDTHS], np.int32))
    order, firsts = on.group(on.xp.searchsorted(widths, sizes), len(widths) + 1)
    n_spans = (sizes + (PIECE_ROWS - 1)) // PIECE_ROWS
    found = on.settle(firsts=firsts, n_spans=n_spans.sum().reshape(1))
    n_empty, *counts, n_long = np.diff(found["firsts"]).astype(int).tolist()
    if n_empty:
        offsets = on.xp.unique(offsets)
        return _tile_queries(on, offsets, offsets[1:] - offsets[:-1])

    group, first, length = order, offsets[order], sizes[order]
    n_pieces = int(found["n_spans"][0]) - sum(counts)
    if n_long:
        n_spans = n_spans[order]
        owner = on.repeat(n_spans, sum(counts) + n_pieces)
        skipped = (on.arange(len(owner)) - (n_spans.cumsum(0) - n_spans)[owner]) * PIECE_ROWS
        group, first = order[owner], first[owner] + skipped
        length = (length[owner] - skipped).clip(0, PIECE_ROWS)
    counts[-1] += n_pieces
    spans = Spans(*(on.cast(each, np.int32) for each in (group, first, length)))
    return Groups(sizes, offsets[:-1], 0), Tiling(spans, tuple(counts), n_pieces)


def _sum_queries(
    on: Arrays, groups: Groups, tiling: Tiling, values: Array, factors: Array | None = None
) -> Array:
    """Each query's sum of `values * factors`, float64 (queries,): by span, then over the spans."""
    spans, totals = tiling.spans, on.empty(len(groups.sizes), np.float64)
    if not len(totals):
        return totals
    sums = on.empty(len(spans.first), np.float64)
    on.ops.sum_spans(spans.first, spans.length, values, factors, sums)
    if not tiling.n_pieces:
        totals[spans.group] = sums
        return totals
    order, firsts = on.group(spans.group, len(totals))
    on.ops.sum_spans(firsts[:-1], firsts[1:] - firsts[:-1], sums[order], None, totals)
    return totals
