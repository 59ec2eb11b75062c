"""The metrics that need queries. `docs/ranking.md` gives their rules."""

import math

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.metadata import Metadata
from tritonboost.data.rows import Rows
from tritonboost.objectives.dcg import dcg_discounts, dcg_gains, ideal_dcg, order_worst_first
from tritonboost.objectives.losses import check_domain
from tritonboost.objectives.metric import Metric
from tritonboost.objectives.ranking_losses import QueryRMSE, QuerySoftMax
from tritonboost.parameters import Parameters
from tritonboost_kernels.common.exact_sum.reference import read_sum
from tritonboost_kernels.ranking.groups import rows_at
from tritonboost_kernels.records import N_BUCKETS, Array, RandomStream

_BY_RANK = {
    "ndcg": "of 0 or more",
    "map": "of any size",
    "mrr": "of any size",
    "pfound": "from 0 to 1",
}
_QUERY_LOSSES = {loss.name: loss for loss in (QueryRMSE, QuerySoftMax)}
RANKING_METRICS = (*_BY_RANK, *_QUERY_LOSSES, "pair_logit")
_READING_ON = np.cumprod([1] + [0.85] * 255)  # PFound's reader; the rest are under 1e-18


def is_rank_metric(name: str) -> bool:
    """Whether this names a `RankMetric`, with a valid cutoff or none."""
    kind, has_cutoff, cutoff = name.partition("@")
    return kind in _BY_RANK and (not has_cutoff or (cutoff.isdecimal() and int(cutoff) > 0))


def make_ranking_metric(
    name: str, parameters: Parameters, data: Metadata, backend: Backend
) -> Metric:
    """Build one of the `RANKING_METRICS` from its name, which may have a cutoff: "ndcg@10"."""
    kind, has_cutoff, _ = name.partition("@")
    if data.grouping is None:
        raise ValueError(f"eval_metric {name!r} needs queries. Use TritonBoostRanker.")
    if has_cutoff and not is_rank_metric(name):
        raise ValueError(f"eval_metric {name!r}: only {list(_BY_RANK)} take @k, with k from 1.")
    if kind in _BY_RANK:
        return RankMetric(name, data, backend)
    if kind in _QUERY_LOSSES:
        return MeanQueryLoss(_QUERY_LOSSES[kind](parameters), data, backend)
    return MeanPairLoss(data, backend)


class RankMetric(Metric):
    """NDCG, MAP, MRR or PFound, as a weighted mean over the queries with a relevant row."""

    n_sums = 1
    maximize = True

    def __init__(self, name: str, data: Metadata, backend: Backend) -> None:
        self.name, self.backend = name, backend
        self.kind, _, cutoff = name.partition("@")
        check_domain(data, _BY_RANK[self.kind], name)
        groups, targets = data.ranked.queries.groups, data.targets[0]
        n_ranks = min(int(cutoff or data.n_rows), int(groups.sizes.max()))
        queries, placed = data.ranked.place(backend), data.on(backend)[0][0]
        self.order = order_worst_first(queries, placed, backend)
        rows = rows_at(data.ranked.queries, to_host(self.order))  # this settles ties in score

        if self.kind == "ndcg":
            relevance, discounts = dcg_gains(placed, targets.max(), backend), dcg_discounts(n_ranks)
            divisors = ideal_dcg(queries, self.order, relevance, discounts, backend)
        else:
            is_pfound = self.kind == "pfound"
            relevance = targets if is_pfound else (targets > 0.5).astype(np.float32)
            discounts = _READING_ON[:n_ranks] if is_pfound else 1 / np.arange(1, n_ranks + 1)
            n_relevant = np.bincount(data.ranked.queries.ids, relevance[rows] > 0)
            divisors = np.minimum(n_relevant, n_ranks if self.kind == "map" else 1)
        weights = np.where(divisors > 0, data.ranked.weights, 0)
        self.total_weight = math.fsum(weights.tolist())
        if self.total_weight == 0:
            raise ValueError(f"{name} needs a relevant row, but y of {data.name} has none.")
        factors = weights / np.where(divisors > 0, divisors, 1)
        self.constants = [backend.upload_all(each) for each in (relevance, discounts, factors)]
        self.queries = data.ranked.place(backend, rows)

    def add_to(self, rows: Rows, sums: Array) -> None:
        self._add(rows.margins, sums[0])

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        return read_sum(sums[0]) / self.total_weight

    def score_once(self, margins: np.ndarray) -> float:
        """Score float32 (1, rows) margins outside a fit. The backend must be the CPU's."""
        self._add(margins, buckets := np.zeros(N_BUCKETS, np.int64))
        return read_sum(buckets) / self.total_weight

    def _add(self, margins: Array, buckets: Array) -> None:
        ops = self.backend.ops
        ops.sort_queries(self.queries, margins[0], None, 0, self.order)
        ops.sum_rank_metric(self.kind, self.queries, self.order, *self.constants, buckets)


class MeanQueryLoss(Metric):
    """`QueryRMSE` or `QuerySoftMax` as a metric."""

    n_sums = 1

    def __init__(self, loss: QueryRMSE, data: Metadata, backend: Backend) -> None:
        self.name, self.backend = loss.name, backend
        check_domain(data, loss.domain, loss.name)
        self.total = math.fsum(loss.totals(data).tolist())
        if self.total == 0:
            raise ValueError(f"{self.name} needs a relevant row, but y of {data.name} has none.")
        self.loss, self.queries = loss.describe(data, backend), data.ranked.place(backend)

    def add_to(self, rows: Rows, sums: Array) -> None:
        self.backend.ops.sum_query_loss(self.loss, self.queries, rows.margins, sums[0])

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        mean = read_sum(sums[0]) / self.total
        return math.sqrt(mean) if self.name == "query_rmse" else mean


class MeanPairLoss(Metric):
    """The weighted mean logistic loss of the given or the generated pairs."""

    name = "pair_logit"
    n_sums = 2

    def __init__(self, data: Metadata, backend: Backend) -> None:
        queries = data.ranked.queries
        targets = data.targets[0, rows_at(queries)]
        if (
            queries.groups.pairs is None
            and (targets == targets[queries.groups.offsets][queries.ids]).all()
        ):
            raise ValueError(
                f"pair_logit needs pairs, but no query of {data.name} has two different y. "
                "Give eval_pairs."
            )
        self.backend, self.queries = backend, data.ranked.place(backend)
        self.weights = backend.upload(data.ranked.weights)
        self.stream = RandomStream(
            0, backend.zeros(1, np.int32)
        )  # the same partners in every round

    def add_to(self, rows: Rows, sums: Array) -> None:
        if self.queries.groups.pairs is not None:
            self.backend.ops.sum_given_pair_loss(self.queries, rows.margins, sums)
        else:
            self.backend.ops.sum_generated_pair_loss(
                self.queries, rows.margins, rows.targets[0], self.stream, self.weights, sums
            )

    def score(self, rows: Rows, sums: np.ndarray) -> float:
        weight = read_sum(sums[1])
        return read_sum(sums[0]) / weight if weight else math.nan
