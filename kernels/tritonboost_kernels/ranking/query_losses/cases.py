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

_CHECKED = (
    Case(rows=1450, lengths=(1, 5, 33, 129, 257, 1025)),  # each width of tile, and pieces
    Case(rows=30, lengths=(9,), shuffled=True),
    Case(rows=700, lengths=(3, 40), skew=0.9, name="query_softmax", weighted=True, shuffled=True),
)


def _make_loss(
    size: Size, name: str = "query_rmse", weighted: bool = False, **options: Any
) -> tuple[QueryLoss, Queries, np.ndarray]:
    queries, margins, grades = make_ranking(size, **options)
    weights = make_weights(size) if weighted else None
    masses = np.ones(size.rows) if weights is None else weights
    masses = masses * grades if name == "query_softmax" else masses
    totals = np.bincount(queries.ids, masses[rows_at(queries)]).astype(np.float32)
    loss = QueryLoss(name, 0.8, 0.01, grades, weights, totals, tile_queries(queries.groups))
    return loss, queries, margins


def _rmse_in_torch(call: Arguments) -> torch.Tensor:
    errors, ids = call.margins[0] - call.loss.targets, call.queries.ids
    means = torch.zeros_like(call.loss.totals).index_add_(0, ids, errors) / call.loss.totals
    return torch.stack([errors - means[ids], torch.ones_like(errors)])[None]


@cases(
    *_CHECKED,
    bytes_moved=whole("margins", "loss.targets", "derivatives"),
    in_torch=Rival(_rmse_in_torch, lambda call: call.derivatives),
)
def derive_query_loss(size: Size, **options: Any) -> Call:
    derivatives, maxima = np.zeros((1, 2, size.rows), np.float32), np.zeros((1, 2), np.int32)
    return Call(*_make_loss(size, **options), derivatives, maxima)


@cases(*_CHECKED, bytes_moved=whole("margins", "loss.targets"))
def sum_query_loss(size: Size, **options: Any) -> Call:
    return Call(*_make_loss(size, **options), np.zeros(N_BUCKETS, np.int64))
