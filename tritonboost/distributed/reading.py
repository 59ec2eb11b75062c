"""Read a set whose rows are spread over workers, in the order of their ranks.

Numeric features stay where they are. Everything else is small beside them, and every worker gets it
whole, so that intercepts, categories and metrics come from the code that serves a single process.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from tritonboost.data.categories import Coded, read_labels
from tritonboost.data.columns import CATEGORY, NUMBER, Columns, read_declared
from tritonboost.data.foreign import on_host
from tritonboost.data.frames import has_categorical_type
from tritonboost.data.metadata import MetadataReader
from tritonboost.data.numerals import spells_measurements
from tritonboost.data.queries import QueryReader, RawQueries, read_whole_numbers
from tritonboost.data.raw import RawSet
from tritonboost.data.sets import CheckedSet, Reading
from tritonboost.data.table import Table, find_columns, read_column, read_training_table
from tritonboost.data.vectors import read_numbers, read_targets, read_vector, refuse_rows
from tritonboost.distributed.collectives import GroupCollectives
from tritonboost.distributed.shard import WorkerShard
from tritonboost_kernels.records import MAX_ROWS


def check_spread_set(workers: GroupCollectives, raw: RawSet, reading: Reading) -> CheckedSet:
    """Like `check_set`, where `raw` holds only this worker's rows."""
    name = reading.name
    columns = reading.columns or _agree_on_columns(workers, raw.X, reading.declared)
    with workers.together():
        table = read_training_table(raw.X, columns, reading.declared, least_rows=0)
        is_idle = not len(table.values) and np.shape(raw.y)[:1] in [(), (0,)]
        vectors = {} if is_idle else _read_vectors(raw, name, table.values.shape)
    parts = workers.gather((_without_numbers(table), vectors))
    bounds = np.cumsum([0, *(len(each.values) for each, _ in parts)])
    if not 0 < bounds[-1] <= MAX_ROWS:
        raise ValueError(
            f"The workers hold {bounds[-1]:,} rows of {name}, but need from 1 to {MAX_ROWS:,}."
        )
    filled = [rank for rank, (_, own) in enumerate(parts) if own]
    joined = _join_vectors({rank: parts[rank][1] for rank in filled}, bounds, name)
    queries = raw.queries and RawQueries(*(joined[each.name] for each in fields(RawQueries)))
    whole = RawSet(None, joined["y"], joined["sample_weight"], joined["base_margin"], queries)
    labels = _join_tables([parts[rank][0] for rank in filled])
    metadata = MetadataReader(whole, name, labels.values.shape)
    return CheckedSet(table.values, labels, metadata, WorkerShard.between(bounds, workers))


def _agree_on_columns(workers: GroupCollectives, X: Any, declaring: Mapping[str, Any]) -> Columns:
    """The kinds that one process would find. A worker's own rows may suggest others."""
    with workers.together():
        columns = find_columns(X, declaring)
    workers.agree({"the number of columns": columns.count, "the columns' names": columns.names})
    workers.agree({"the declared columns": read_declared(declaring, columns)})
    found = workers.gather(columns.kinds or (NUMBER,) * columns.count)
    kinds = []
    for column, own in enumerate(zip(*found, strict=True)):
        is_agreed = len(set(own)) == 1
        kinds.append(own[0] if is_agreed else _judge_strings(workers, X, columns, column))
    times = {key: own for each in workers.gather(columns.breaks or {}) for key, own in each.items()}
    return replace(
        columns,
        kinds=None if set(kinds) <= {NUMBER} else tuple(kinds),
        breaks=dict(sorted(times.items())) or None,
    )


def _judge_strings(workers: GroupCollectives, X: Any, columns: Columns, column: int) -> str:
    """Whether a column that only some workers take for labels spells measurements, as a whole."""
    with workers.together():
        given = read_column(X, column)
        own = has_categorical_type(given), read_labels(given, columns.label(column)).compact()
    are_declared, parts = zip(*workers.gather(own), strict=True)
    codes, labels, _ = Coded.join(parts)
    strings = np.array(labels, object)[codes]
    is_numeric = not any(are_declared) and spells_measurements(strings, columns.label(column))
    return NUMBER if is_numeric else CATEGORY


def _without_numbers(table: Table) -> Table:
    coded = {column: each.compact() for column, each in table.coded.items()}
    return replace(table.without_numbers(), coded=coded)


def _read_vectors(raw: RawSet, name: str, shape: tuple[int, ...]) -> dict[str, Any]:
    """Read this worker's targets, weights and queries, with the checks that cannot wait.

    The other checks follow once the workers' rows are joined.
    """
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
        elif key == "y":
            vectors[key] = read_targets(given, f"y of {name}", shape)
        elif key == "base_margin":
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
