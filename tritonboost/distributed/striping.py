"""A worker's share of a table that every worker can read."""

from typing import Any

import numpy as np

from tritonboost.data.foreign import on_host
from tritonboost.data.queries import QueryReader, RawQueries
from tritonboost.data.raw import take_rows
from tritonboost.parameters import (
    check,
    integers,
)
from tritonboost_kernels.ranking.groups import rows_at


def stripe(
    X: Any,
    y: Any = None,
    *,
    worker: int,
    n_workers: int,
    sample_weight: Any = None,
    base_margin: Any = None,
    qid: Any = None,
    group: Any = None,
    group_weight: Any = None,
    pairs: Any = None,
    pair_weight: Any = None,
) -> dict[str, Any]:
    """The arguments of `fit` for one worker: an even share of the rows, in whole queries.

    Pairs go with their query and are renumbered. Interleaved queries come out grouped.
    """
    check("worker", worker, integers(0, check("n_workers", n_workers, integers(1)) - 1))
    n_rows, own = np.shape(X)[0], {}
    rows: Any = slice(*(n_rows * index // n_workers for index in (worker, worker + 1)))
    raw = RawQueries(qid, group, group_weight, pairs, pair_weight)
    if any(each is not None for each in vars(raw).values()):
        queries = QueryReader(raw, "the striped set", (n_rows,)).group(None).queries
        part = queries.groups.stripe(worker, n_workers)
        rows, own["group"] = rows_at(queries, slice(part.bias, part.bias + part.n_rows)), part.sizes
        if group_weight is not None:
            first = np.searchsorted(queries.groups.offsets, part.bias)
            own["group_weight"] = np.asarray(on_host(group_weight))[first : first + len(part.sizes)]
        if part.pairs is not None:
            own |= {"pairs": part.pairs - part.bias, "pair_weight": part.pair_weights}
    by_row = {"X": X, "y": y, "sample_weight": sample_weight, "base_margin": base_margin}
    for name, given in by_row.items():
        if np.shape(given)[:1] not in [(), (n_rows,)]:
            raise ValueError(f"{name} has {np.shape(given)[0]:,} rows, but X has {n_rows:,}.")
    return {
        name: take_rows(given, rows) for name, given in by_row.items() if given is not None
    } | own
