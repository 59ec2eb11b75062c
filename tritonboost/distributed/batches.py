"""The first pass over each worker's own batches."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from tritonboost.data.batches.rows import read_batches
from tritonboost.data.queries import RawQueries
from tritonboost.data.raw import RawSet
from tritonboost.distributed.workers import Workers


def read_own_batches(
    workers: Workers, make_batches: Callable[[], Any], declared: Mapping[str, Any]
) -> RawSet:
    """Like `read_batches`. A worker without rows learns from another what a batch is like."""
    with workers.together():
        raw = read_batches(make_batches, declared)
    margins = None if raw.base_margin is None else raw.base_margin[:0]
    own = RawSet(raw.X.example, None, None, margins, raw.queries and RawQueries())
    forms = [each for each in workers.gather(own if len(raw.X) else None) if each is not None]
    if not forms:
        raise ValueError("make_batches gave no rows.")
    workers.agree({"whether batches have queries": (own if len(raw.X) else forms[0]).queries})
    if len(raw.X):
        return raw
    raw.X.source.example = forms[0].X
    return replace(forms[0], X=raw.X)
