"""Refuse an evaluation set whose scores would say nothing about the model."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.data.columns import NUMBER
from tritonboost.data.raw import RawSet, Streamed
from tritonboost.data.sampling import scale_rows
from tritonboost.data.sparse import NamedMatrix
from tritonboost.data.stored import StoredTable
from tritonboost.data.vectors import name_targets

_PIPELINE = (
    "Prepare it as X was. In a Pipeline, set transform_input=['eval_set'] and call the "
    "estimator's set_fit_request(eval_set=True)."
)
_LEAST_ROWS = 30


def check_arguments(training: RawSet, watched: Sequence[RawSet]) -> None:
    """Catch a set whose column names, order of targets or `base_margin` are unlike training's."""
    for index, each in enumerate(watched):
        found, wanted = name_targets(each.y), name_targets(training.y)
        if found != wanted and sorted(found) == sorted(wanted):
            raise ValueError(
                f"y of eval_set[{index}] has the columns {found}. Put them in training's order, "
                f"{wanted}."
            )
        if _has_names(_example(each.X)) and not _is_frame(_example(training.X)):
            raise ValueError(f"eval_set[{index}] has column names, but X has none. {_PIPELINE}")
        if training.base_margin is not None and each.base_margin is None:
            raise ValueError(
                f"The training set has a base_margin, but eval_set[{index}] has none. Give one for "
                "each set in base_margin_eval_set."
            )


def check_scales(training: StoredTable, watched: Sequence[StoredTable]) -> None:
    """Catch a set that skipped a scaler: X lies around 0, and most of the set's columns far away.

    A set from a later time passes, since only its few columns with a trend have moved.
    """
    others = {at: each for at, each in enumerate(watched) if each.origin is not training.origin}
    if not others or training.shard.n_rows < _LEAST_ROWS:
        return
    columns = training.columns.of_kind(NUMBER)
    if training.is_sparse:  # a column without entries is constant, and so says nothing
        sample = training.values.take(scale_rows(training.shard.n_rows))
        columns = np.intersect1d(columns, sample.entries.indices).tolist()
    values = _sample_numbers(training, columns)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_scaled = (low < high) & (low <= (high - low) / 4) & (high >= 0)
    for index, each in others.items():
        values = _sample_numbers(each, columns)
        is_far = (values < 2 * low - high) | (values > 2 * high - low)
        n_apart = np.count_nonzero(is_scaled & (is_far.mean(axis=0) > 0.5))
        if n_apart > max(np.count_nonzero(low < high) / 2, 1):
            raise ValueError(
                f"{n_apart} columns of eval_set[{index}] lie far outside their range in X. "
                + _PIPELINE
            )


def _sample_numbers(table: StoredTable, columns: list[int]) -> np.ndarray:
    shard, rows = table.shard, scale_rows(table.shard.n_rows)
    if table.is_sparse:
        values = table.values.take(rows)[:, columns]
    else:
        values = np.concatenate(shard.collect(to_host(table.values[shard.find(rows)])))[:, columns]
    return np.where(np.isinf(values), np.nan, values.astype(np.float64))


def _example(X: Any) -> Any:
    return X.example if isinstance(X, Streamed) else X


def _is_frame(X: Any) -> bool:
    return isinstance(X, NamedMatrix) or nw.dependencies.is_into_dataframe(X)


def _has_names(X: Any) -> bool:
    """Whether X is a frame with real column names, and not the numbers that pandas gives."""
    return _is_frame(X) and not isinstance(next(iter(getattr(X, "columns", [])), ""), int)
