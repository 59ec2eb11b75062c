from typing import Any

import numpy as np
import torch

from tritonboost_kernels.cases import Arguments, Call, Case, Rival, Size, cases, whole
from tritonboost_kernels.common.samples import make_weights
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.query_losses.reference import QueryLoss
from tritonboost_kernels.ranking.samples import make_ranking
from tritonboost_kernels.ranking.spans import tile_queries
from tritonboost_kernels.records import N_BUCKETS

_SOFTMAX = {"name": "query_softmax", "weighted": True, "shuffled": True}
_CHECKED = (
    Case(rows=1050, lengths=(1, 65, 129, 257, 513)),  # each tile of one query, and pieces in turn
    Case(
        rows=1640, lengths=(*[1] * 9, *[3] * 9, *[17] * 2), skew=0.94
    ),  # the others, and a long one
    Case(rows=30, lengths=(9,), shuffled=True),
    Case(rows=700, lengths=(3, 40), skew=0.9, **_SOFTMAX),
)
_LENGTHS = 1, 1, 1, 2, 3, 8, 9, 32, 64, 65, 128, 129, 256, 257, 384, 385, 512, 513, 1536
_LARGE = (
    Case(rows=300_000, lengths=_LENGTHS),
    Case(rows=300_000, lengths=(*[1] * 200, *range(1, 40)), skew=0.3),
    Case(rows=300_000, lengths=_LENGTHS, skew=0.3, **_SOFTMAX),
)


def _make_loss(
    size: Size, name: str = "query_rmse", weighted: bool = False, **options: Any
) -> tuple[QueryLoss, Queries, np.ndarray]:
    queries, margins, grades = make_ranking(size, **options)
    weights = make_weights(size) if weighted else None
    masses = np.ones(size.rows) if weights is None else weights
    masses = masses * grades if name == "query_softmax" else masses
    totals = np.bincount(queries.ids, masses[rows_at(queries)]).astype(np.float32)
    tiling = tile_queries(queries.groups, prefers_even=name == "query_rmse")
    return QueryLoss(name, 0.8, 0.01, grades, weights, totals, tiling), queries, margins


def _rmse_in_torch(call: Arguments) -> torch.Tensor:
    errors, ids = call.margins[0] - call.loss.targets, call.queries.ids
    means = torch.zeros_like(call.loss.totals).index_add_(0, ids, errors) / call.loss.totals
    return torch.stack([errors - means[ids], torch.ones_like(errors)])[None]


@cases(
    *_CHECKED,
    large=_LARGE,
    bytes_moved=whole("margins", "loss.targets", "derivatives"),
    in_torch=Rival(_rmse_in_torch, lambda call: call.derivatives),
)
def derive_query_loss(size: Size, **options: Any) -> Call:
    derivatives, maxima = np.zeros((1, 2, size.rows), np.float32), np.zeros((1, 2), np.int32)
    return Call(*_make_loss(size, **options), derivatives, maxima)


@cases(*_CHECKED, large=_LARGE, bytes_moved=whole("margins", "loss.targets"))
def sum_query_loss(size: Size, **options: Any) -> Call:
    return Call(*_make_loss(size, **options), np.zeros(N_BUCKETS, np.int64))
