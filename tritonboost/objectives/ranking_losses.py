"""The ranking losses. Each prepares what its ops need once, and then derives a round at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.centring import centre_queries
from tritonboost.data.metadata import Metadata
from tritonboost.objectives.averages import weighted_mean
from tritonboost.objectives.dcg import dcg_discounts, dcg_gains, ideal_dcg, order_worst_first
from tritonboost.objectives.losses import Objective
from tritonboost.objectives.sizes import mean_of_positives
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.lambdamart.reference import TOP_RANKS, NdcgTerms
from tritonboost_kernels.ranking.query_losses.reference import QueryLoss
from tritonboost_kernels.ranking.spans import divide_queries, tile_queries
from tritonboost_kernels.records import Array, RandomStream

Derive = Callable[..., None]  # from margins to the arrays that the loss fills
_REPEATS = 10  # YetiRank's noisy rankings in a round
_YETIRANK_WEIGHTS = 0.15 * np.cumprod([1] + [0.85] * 255) / _REPEATS  # the rest are under 1e-19


class RankingLoss(Objective):
    """The base of the losses that compare only rows of the same query."""

    compares_rows = True

    def centre(self, sets: list[Metadata]) -> list[Metadata]:
        if self.domain != "of any size":  # y is an amount, so its zero has a meaning
            return sets
        return centre_queries(sets, of_residuals=self.name == "query_rmse")

    def intercepts(self, data: Metadata) -> list[float]:
        return [0.0]  # a constant changes no order

    def gradient_sizes(self, targets: np.ndarray, sample: np.ndarray) -> np.ndarray:
        return np.broadcast_to(np.float32(1), len(targets))


class QueryRMSE(RankingLoss):
    """CatBoost's QueryRMSE: squared error after each query's mean residual is subtracted."""

    name = metric = "query_rmse"
    gradient_sizes = Objective.gradient_sizes

    def describe(self, data: Metadata, backend: Backend) -> QueryLoss:
        """The record of this loss on `data` that the query ops take, on the device."""
        with np.errstate(over="ignore"):
            totals = self.totals(data).astype(np.float32)
        settings = self.parameters.query_softmax_beta, self.parameters.query_softmax_lambda
        tiling = tile_queries(data.ranked.queries.groups, prefers_even=self.name == "query_rmse")
        return backend.upload_all(
            QueryLoss(self.name, *settings, data.targets[0], data.weights, totals, tiling)
        )

    def totals(self, data: Metadata) -> np.ndarray:
        """Each query's total weight, float64 (queries,). Their sum is the metric's divisor."""
        queries = data.ranked.queries
        return np.bincount(queries.ids, self._masses(data)[rows_at(queries)])

    def _masses(self, data: Metadata) -> np.ndarray:
        return np.ones(data.n_rows) if data.weights is None else data.weights.astype(np.float64)


class QuerySoftMax(QueryRMSE):
    """CatBoost's QuerySoftMax: cross-entropy of the targets with a softmax over each query."""

    name = metric = "query_softmax"
    domain = "of 0 or more"
    gradient_sizes = RankingLoss.gradient_sizes

    def hessian_scale(self, data: Metadata) -> float:
        beta = self.parameters.query_softmax_beta
        return beta * beta * mean_of_positives(data)

    def _masses(self, data: Metadata) -> np.ndarray:
        return super()._masses(data) * data.targets[0]


class PairwiseLoss(RankingLoss, ABC):
    """The base of the losses that sum over pairs of rows within a query."""

    centres_trees = True

    @abstractmethod
    def prepare(
        self,
        data: Metadata,
        held: Metadata,
        queries: Queries,
        stream: RandomStream,
        backend: Backend,
    ) -> Derive:
        """A function that fills float32 (2, 1, rows) with derivatives before the rows' weights.

        It takes the margins of the `held` rows of `data`, whose `queries` are on the device.
        """


class PairLogit(PairwiseLoss):
    """CatBoost's PairLogit: the logistic loss of given pairs, or of pairs drawn by target."""

    name = metric = "pair_logit"

    def hessian_scale(self, data: Metadata) -> float:
        weights = data.ranked.queries.groups.pair_weights
        return 1.0 if weights is None else weighted_mean(weights, None)

    def prepare(
        self,
        data: Metadata,
        held: Metadata,
        queries: Queries,
        stream: RandomStream,
        backend: Backend,
    ) -> Derive:
        ops, groups, targets = backend.ops, data.ranked.queries.groups, held.on(backend)[0]
        if groups.pairs is None or groups.pair_weights is None:
            return lambda margins, sums: ops.derive_generated_pairs(
                queries, margins, targets[0], stream, sums
            )
        heaviest = np.bincount(groups.pairs.ravel(), np.repeat(groups.pair_weights, 2)).max()
        exponent = 61 - math.frexp(heaviest)[1]
        return lambda margins, sums: ops.derive_given_pairs(queries, margins, exponent, sums)


class YetiRank(PairwiseLoss):
    """CatBoost's YetiRank: a pairwise loss of neighbours in noisy rankings of each query."""

    name = "yetirank"
    metric = f"ndcg@{TOP_RANKS}"

    def hessian_scale(self, data: Metadata) -> float:
        # However long a query is, its pairs together weigh about one gap between its targets.
        queries = data.ranked.queries
        targets = data.targets[0, rows_at(queries)].astype(np.float64)
        means = np.bincount(queries.ids, targets) / queries.groups.sizes
        gap = weighted_mean(np.abs(targets - means[queries.ids]), None)
        # Many short queries do better with the whole penalty, so it may be that of some rows.
        return gap * len(means) / data.n_rows * min(max(len(means) / 8, 1), TOP_RANKS)

    def prepare(
        self,
        data: Metadata,
        held: Metadata,
        queries: Queries,
        stream: RandomStream,
        backend: Backend,
    ) -> Derive:
        order, targets = backend.zeros(held.n_rows, np.int64), held.on(backend)[0]
        rank_weights = backend.upload(_YETIRANK_WEIGHTS.astype(np.float32))

        def derive(margins: Array, sums: Array) -> None:
            sums[:] = 0
            for repeat in range(_REPEATS):
                backend.ops.sort_queries(queries, margins[0], stream, repeat, order)
                backend.ops.add_neighbour_pairs(
                    queries, margins, targets[0], order, rank_weights, sums
                )

        return derive


class LambdaMART(PairwiseLoss):
    """A pairwise logistic loss, weighted by how much swapping the pair would change NDCG."""

    name = "lambdamart"
    metric = f"ndcg@{TOP_RANKS}"
    domain = "of 0 or more"
    centres_trees = False

    def prepare(
        self,
        data: Metadata,
        held: Metadata,
        queries: Queries,
        stream: RandomStream,
        backend: Backend,
    ) -> Derive:
        groups, targets = held.ranked.queries.groups, held.on(backend)[0][0]
        gains = dcg_gains(targets, data.target_ranges[1][0], backend)
        discounts = dcg_discounts(int(groups.sizes.max()))
        order = order_worst_first(queries, targets, backend)
        ideals = ideal_dcg(queries, order, gains, discounts[:TOP_RANKS], backend)
        inverses = np.divide(1, ideals, np.zeros_like(ideals), where=ideals > 0)
        division = divide_queries(groups)
        lambdas = backend.upload_all(
            NdcgTerms(gains, discounts.astype(np.float32), inverses.astype(np.float32), division)
        )

        def derive(margins: Array, sums: Array) -> None:
            backend.ops.sort_queries(queries, margins[0], None, 0, order)
            backend.ops.derive_lambdamart(lambdas, queries, margins, order, sums)

        return derive

    def mean_weight(self, data: Metadata) -> float:
        return math.fsum(data.ranked.weights.tolist()) / len(data.ranked.weights)
