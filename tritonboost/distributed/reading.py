"""Read a set whose rows are spread over workers, in the order of their ranks.

Numeric features stay where they are. Everything else is small beside them, and every worker gets it
whole, so that intercepts, categories and metrics come from the code that serves a single process.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tritonboost.data.batches.rows import Batches
from tritonboost.data.batches.survey import read_strings
from tritonboost.data.categories import read_labels
from tritonboost.data.columns import NUMBER, Columns, read_declared
from tritonboost.data.frames import has_categorical_type
from tritonboost.data.metadata import MetadataReader
from tritonboost.data.parts import join_parts, join_tables, judge_strings, read_part
from tritonboost.data.queries import RawQueries
from tritonboost.data.raw import RawSet
from tritonboost.data.sets import CheckedSet, Reading, read_table
from tritonboost.data.table import Table, find_columns, read_column
from tritonboost.distributed.collectives import GroupCollectives
from tritonboost.distributed.shard import WorkerShard
from tritonboost_kernels.records import MAX_ROWS


def check_spread_set(workers: GroupCollectives, raw: RawSet, reading: Reading) -> CheckedSet:
    """Like `check_set`, where `raw` holds only this worker's rows."""
    name = reading.name
    columns = reading.columns or _agree_on_columns(workers, raw.X, reading.declared)
    with workers.together():
        table = read_table(raw.X, columns, reading, least_rows=0)
        is_idle = not len(table.values) and np.shape(raw.y)[:1] in [(), (0,)]
        vectors = {} if is_idle else read_part(raw, name, table.values.shape, "worker")
    parts = workers.gather((_without_numbers(table), vectors))
    bounds = np.cumsum([0, *(len(each.values) for each, _ in parts)])
    if not 0 < bounds[-1] <= MAX_ROWS:
        raise ValueError(
            f"The workers hold {bounds[-1]:,} rows of {name}, but need from 1 to {MAX_ROWS:,}."
        )
    filled = [rank for rank, (_, own) in enumerate(parts) if own]
    whole = join_parts([parts[rank][1] for rank in filled], bounds[filled].tolist(), name, "worker")
    whole = replace(whole, queries=whole.queries or (raw.queries and RawQueries()))
    labels = join_tables([parts[rank][0] for rank in filled], "on some workers")
    metadata = MetadataReader(whole, name, labels.values.shape)
    return CheckedSet(table.values, labels, metadata, WorkerShard.between(bounds, workers))


def _agree_on_columns(workers: GroupCollectives, X: Any, declaring: Mapping[str, Any]) -> Columns:
    """The kinds that one process would find. A worker's own rows may suggest others."""
    is_streamed = isinstance(X, Batches)
    with workers.together():
        columns = X.find_columns(declaring) if is_streamed else find_columns(X, declaring)
    workers.agree({"the number of columns": columns.count, "the columns' names": columns.names})
    workers.agree({"the declared columns": read_declared(declaring, columns)})
    has_say = not is_streamed or len(X) > 0  # to settle a doubt would take all a pass
    listed = columns.kinds or (NUMBER,) * columns.count
    found = [each for each, counts in workers.gather((listed, has_say)) if counts]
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
        if isinstance(X, Batches):
            [own] = read_strings(X.source, columns, [column])
        else:
            given = read_column(X, column)
            own = has_categorical_type(given), read_labels(given, columns.label(column)).compact()
    return judge_strings(workers.gather(own), columns.label(column))


def _without_numbers(table: Table) -> Table:
    coded = {column: each.compact() for column, each in table.coded.items()}
    return replace(table.without_numbers(), coded=coded)
