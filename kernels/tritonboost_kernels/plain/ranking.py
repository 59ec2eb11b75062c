"""CatBoost's QueryRMSE and QuerySoftMax: their derivatives, and losses for torch's autograd."""

from typing import Any, NamedTuple

import numpy as np

from tritonboost_kernels.plain.arrays import LARGEST_FLOAT, Arrays, is_tensor, plain, to_host
from tritonboost_kernels.ranking.groups import Groups, Queries
from tritonboost_kernels.ranking.query_losses.reference import QueryLoss
from tritonboost_kernels.ranking.spans import MOST_ROWS_ALONE, PIECE_ROWS, Spans, Tiling
from tritonboost_kernels.records import MAX_ROWS, N_BUCKETS, Array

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
    return _Problem("query_rmse", scores, labels, offsets, weights).derivatives


@plain
def query_softmax(scores: Any, labels: Any, offsets: Any, weights: Any = None) -> Derivatives:
    """The derivatives of the cross-entropy between the labels and each query's softmax.

    With p the softmax of `scores + log(weights)` and T the query's sum of `weights * labels`, the
    gradient is `T * p - weights * labels`, and the hessian `T * (p * (1 - p) + 0.01)`, which has
    CatBoost's lambda. The arguments are those of `query_rmse`, but labels must be 0 or more.
    """
    return _Problem("query_softmax", scores, labels, offsets, weights).derivatives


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
    return problem.sum_loss(), problem.derivatives.gradient


class _Problem:
    """A query loss's arguments on their device, and its `derivatives`.

    Tensors go straight to the kernel, which checks them as it reads. Only if a query is too long
    for one program are they laid out as in a fit, and the kernel launched again.
    """

    def __init__(self, name: str, scores: Any, labels: Any, offsets: Any, weights: Any) -> None:
        self.on = on = Arrays(scores)
        self.name, self.scores = name, on.floats("scores", scores, ["rows"])
        self.n_rows = n_rows = self.scores.shape[0]
        self.labels = on.floats("labels", labels, [n_rows])
        self.weights = None if weights is None else on.floats("weights", weights, [n_rows])
        self.offsets = on.indices("offsets", offsets, ["segments + 1"])
        self.results = on.empty((1, 2, n_rows), np.float32)
        if on.device is None or not n_rows or self.offsets.shape[0] < 2:
            self._expect()
            on.settle()
        elif self._derive_at_once():
            return
        self._derive_as_in_a_fit()

    def sum_loss(self) -> Array:
        """float32 (1,). It reads the exact sum on the device; see `common.exact_sum`."""
        on = self.on
        buckets = on.zeros(N_BUCKETS, np.int64)
        if self.n_rows:
            on.ops.sum_query_loss(self.loss, self.queries, self.scores[None], buckets)
        units = on.view(on.arange(N_BUCKETS, np.int64) << 55, np.float64) * 2.0**-23
        total = (buckets * units).sum().reshape(1)
        return on.cast(total if self.name == "query_softmax" else total / 2, np.float32)

    def _expect(self) -> None:
        on = self.on
        on.expect_finite("scores", self.scores)
        if self.name == "query_softmax":
            on.expect("labels", self.labels, 0, LARGEST_FLOAT, "be finite and 0 or more")
        else:
            on.expect_finite("labels", self.labels)
        if self.weights is not None:
            rule = "be finite and positive"
            on.expect("weights", self.weights, _LEAST_WEIGHT, LARGEST_FLOAT, rule)
        on.expect_offsets(self.offsets, self.n_rows)

    def _derive_at_once(self) -> bool:
        """Raises if an argument is wrong, and returns False if a query is too long."""
        from tritonboost_kernels.ranking.query_losses.kernel import derive_unchecked

        fault = self.on.watch(self._expect)
        self._describe(Tiling(self.offsets), None)
        derive_unchecked(self.loss, self.scores, self.results, fault)
        self.queries = Queries(Groups(None, None, 0), None, None)  # the tiling has the offsets
        self.derivatives = Derivatives(self.results[0, 0], self.results[0, 1])
        seen = to_host(fault)  # a view, made while the kernel runs
        self.on.confirm()
        return not seen[0]

    def _derive_as_in_a_fit(self) -> None:
        on, offsets = self.on, self.on.cast(self.offsets, np.int32)
        if on.device is None:
            offsets = np.unique(offsets)  # the reference takes no empty query
        sizes = offsets[1:] - offsets[:-1]
        runs, pieces = on.empty((0, 2), np.int32), _cut_pieces(on, offsets, sizes)
        self._describe(Tiling(offsets, runs, pieces), on.cast(sizes, np.float32))
        # Only the reference reads each row's query.
        ids = on.repeat(sizes, self.n_rows) if on.device is None else None
        self.queries = Queries(Groups(sizes, offsets[:-1], 0), None, ids)
        if self.n_rows:
            arguments = self.loss, self.queries, self.scores[None], self.results
            on.ops.derive_query_loss(*arguments, on.empty((1, 2), np.int32))
        self.derivatives = Derivatives(*self.results[0])

    def _describe(self, tiling: Tiling, sizes: Array) -> None:
        """Make the record of the loss. Its totals are the `sizes`, if no row weighs otherwise."""
        masses = self.labels if self.name == "query_softmax" else None, self.weights
        factors = [each for each in masses if each is not None]
        totals = _sum_queries(self.on, tiling, *factors) if factors and self.n_rows else sizes
        self.loss = QueryLoss(self.name, BETA, LAMBDA, self.labels, self.weights, totals, tiling)


def _cut_pieces(on: Arrays, offsets: Array, sizes: Array) -> Spans:
    """The pieces of the queries above `MOST_ROWS_ALONE`: `spans.cut_spans` on the device."""
    n_pieces = (sizes > MOST_ROWS_ALONE) * ((sizes + (PIECE_ROWS - 1)) // PIECE_ROWS)
    group = on.repeat(n_pieces, total := int(n_pieces.sum()))
    skipped = (on.arange(total) - (n_pieces.cumsum(0) - n_pieces)[group]) * PIECE_ROWS
    first, length = offsets[group] + skipped, (sizes[group] - skipped).clip(0, PIECE_ROWS)
    return Spans(*(on.cast(each, np.int32) for each in (group, first, length)))


def _sum_queries(on: Arrays, tiling: Tiling, values: Array, factors: Array | None = None) -> Array:
    """Each query's sum of `values * factors`, float32 (queries,). A long one's goes by pieces."""
    bounds, totals = tiling.bounds, on.empty(tiling.bounds.shape[0] - 1, np.float32)
    if tiling.pieces is None:
        on.ops.sum_spans(bounds, values, factors, MOST_ROWS_ALONE, totals)
        return totals
    cuts = on.sort(on.xp.concatenate([bounds, tiling.pieces.first]))[0]
    sums = on.empty(len(cuts) - 1, np.float64)
    on.ops.sum_spans(cuts, values, factors, MOST_ROWS_ALONE, sums)
    on.ops.sum_spans(on.xp.searchsorted(cuts, bounds), sums, None, MAX_ROWS, totals)
    return totals
