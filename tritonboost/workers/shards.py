"""A data set whose rows are spread over workers, in the order of their ranks.

Numeric features stay where they are. Everything else is small beside them, and every worker gets it
whole, so that intercepts, categories and metrics come from the code that serves a single process.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from tritonboost.data.categories import Coded
from tritonboost.data.columns import NUMBER, Columns
from tritonboost.data.dataset import TRAINING_SET, Dataset, RawSet, Shard, complete_dataset
from tritonboost.data.foreign import on_host
from tritonboost.data.queries import QueryReader, RawQueries, read_whole_numbers
from tritonboost.data.table import Table, find_columns, read_training_table
from tritonboost.data.vectors import read_numbers, read_vector, refuse_rows
from tritonboost.data.widening import widen
from tritonboost.workers.base import Workers
from tritonboost_kernels.records import MAX_ROWS


def read_shared_dataset(
    workers: Workers,
    raw: RawSet,
    *,
    classify: bool,
    name: str = TRAINING_SET,
    columns: Columns | None = None,
    classes: np.ndarray | None = None,
    declaring: Mapping[str, Any] | None = None,
) -> Dataset:
    """Like `read_dataset`."""
    columns = columns or _agree_on_columns(workers, raw.X, declaring or {})
    with workers.together():
        table = read_training_table(raw.X, columns, declaring or {}, least_rows=0)
        is_idle = not len(table.values) and np.shape(raw.y)[:1] in [(), (0,)]
        vectors = {} if is_idle else _read_vectors(raw, name, table.values.shape, classify)
    parts = workers.gather((_without_numbers(table), vectors))
    bounds = np.cumsum([0, *(len(each.values) for each, _ in parts)])
    if not 0 < bounds[-1] <= MAX_ROWS:
        raise ValueError(
            f"The workers hold {bounds[-1]:,} rows of {name}, but need from 1 to {MAX_ROWS:,}."
        )
    filled = [rank for rank, (_, own) in enumerate(parts) if own]
    joined = _join_vectors({rank: parts[rank][1] for rank in filled}, bounds, name)
    queries = (
        None
        if raw.queries is None
        else RawQueries(*(joined[each.name] for each in fields(RawQueries)))
    )
    whole = RawSet(None, joined["y"], joined["sample_weight"], joined["base_margin"], queries)
    data, kept = complete_dataset(
        whole, _join_tables([parts[rank][0] for rank in filled]), classify, name, classes
    )

    if kept is not None:
        start, stop = bounds[workers.rank : workers.rank + 2]
        kept, bounds = kept[(kept >= start) & (kept < stop)] - start, np.searchsorted(kept, bounds)
        table = table.take(kept)
    _refuse_spanning_queries(data, bounds)
    rows = slice(*bounds[workers.rank : workers.rank + 2].tolist())
    if name == TRAINING_SET:
        table = widen(table, raw.X, kept, rows, workers.gather)
        data = replace(data, table=replace(data.table, columns=table.columns))
    if is_empty := rows.start == rows.stop:
        rows = slice(0, 1)
        table = replace(data.table.take(rows), values=np.zeros((1, columns.count), np.float32))
    own = Dataset(
        name, table, data.targets[:, rows], None if data.weights is None else data.weights[rows],
        None if data.base_margin is None else data.base_margin[:, rows], data.classes,
        None if is_empty or data.grouping is None else data.grouping.slice_rows(rows),
    )  # fmt: skip
    return replace(data, shard=Shard(own, rows, is_empty))


def _agree_on_columns(workers: Workers, X: Any, declaring: Mapping[str, Any]) -> Columns:
    """A worker whose rows of a column are all missing may not see that it holds labels."""
    with workers.together():
        columns = find_columns(X, declaring)
    workers.agree({"the number of columns": columns.count, "the columns' names": columns.names})
    found = [each for each in workers.gather(columns.kinds) if each is not None]
    kinds = tuple(
        next((kind for kind in own if kind != NUMBER), NUMBER) for own in zip(*found, strict=True)
    )
    times = {key: own for each in workers.gather(columns.breaks or {}) for key, own in each.items()}
    return replace(columns, kinds=kinds or None, breaks=dict(sorted(times.items())) or None)


def _without_numbers(table: Table) -> Table:
    coded = {column: each.compact() for column, each in table.coded.items()}
    return Table(np.zeros((len(table.values), 0), np.float32), table.columns, coded, table.vectors)


def _read_vectors(raw: RawSet, name: str, shape: tuple[int, ...], classify: bool) -> dict[str, Any]:
    """Only what cannot be checked once the workers' rows are joined is checked here."""
    vectors = vars(raw.queries or RawQueries()) | {
        key: getattr(raw, key) for key in ("y", "sample_weight", "base_margin")
    }
    for key, given in vectors.items():
        if given is None:
            continue
        if key in ("group", "pairs"):
            vectors[key] = read_whole_numbers(given, f"{key} of {name}")
        elif key in ("group_weight", "pair_weight"):
            vectors[key] = np.atleast_1d(on_host(given))
        elif key == "base_margin" or (key == "y" and not classify):
            vectors[key] = read_numbers(given, f"{key} of {name}", shape).T
        else:
            vectors[key] = read_vector(given, f"{key} of {name}", shape)
    if vectors["group"] is not None and (total := vectors["group"].sum()) != shape[0]:
        raise ValueError(f"group of {name} sums to {total:,} rows, but X has {shape[0]:,}.")
    if (pairs := vectors["pairs"]) is not None:
        refuse_rows(
            (pairs < 0) | (pairs >= shape[0]), f"pairs of {name} names a row that this worker lacks"
        )
    if vectors["group_weight"] is not None or vectors["pair_weight"] is not None:
        QueryReader(raw.queries or RawQueries(), name, shape)  # joined, only their total would show
    return vectors


def _join_vectors(
    parts: Mapping[int, dict[str, Any]], bounds: np.ndarray, name: str
) -> dict[str, Any]:
    joined = {}
    for key in next(iter(parts.values())):
        given = {rank: own[key] for rank, own in parts.items() if own[key] is not None}
        forms = {(each.shape[1:], each.dtype.kind in "UO") for each in given.values()}
        if 0 < len(given) < len(parts) or len(forms) > 1:
            raise ValueError(
                f"Every worker with rows must give {key} of {name} in the same form, or none."
            )
        arrays = [each + bounds[rank] if key == "pairs" else each for rank, each in given.items()]
        joined[key] = np.concatenate(arrays) if arrays else None
    return joined


def _join_tables(tables: Sequence[Table]) -> Table:
    coded = {at: Coded.join([each.coded[at] for each in tables]) for at in tables[0].coded}
    for column in tables[0].vectors:
        if len({each.vectors[column].shape[1] for each in tables}) > 1:
            label = tables[0].columns.label(column)
            raise ValueError(
                f"The embedding {label!r} has vectors of other lengths on some workers."
            )
    vectors = {
        column: np.concatenate([each.vectors[column] for each in tables])
        for column in tables[0].vectors
    }
    return Table(
        np.concatenate([each.values for each in tables]), tables[0].columns, coded, vectors
    )


def _refuse_spanning_queries(data: Dataset, bounds: np.ndarray) -> None:
    if data.grouping is not None:
        queries = data.grouping.queries
        worker = (
            np.searchsorted(
                bounds, np.arange(data.n_rows) if queries.rows is None else queries.rows, "right"
            )
            - 1
        )
        first = worker[queries.groups.offsets][queries.ids]
        if len(others := np.flatnonzero(worker != first)):
            raise ValueError(
                f"A query of {data.name} has rows on workers {first[others[0]]} and "
                f"{worker[others[0]]}. Give each query its own qid and one worker, as stripe does."
            )
