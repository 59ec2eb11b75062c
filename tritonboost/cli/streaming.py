"""A set whose numeric columns were left in its Parquet files, as a `Dataset` of batches."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from tritonboost.cli.training_sets import LabelledSet
from tritonboost.data.columns import DECLARING
from tritonboost.dataset import Dataset

_MOST_KEPT_CELLS = 1 << 24  # so few are not worth decoding again in each pass


def stream_set(data: LabelledSet, parameters: Mapping[str, Any]) -> Dataset:
    """The Dataset that an estimator with these parameters would make of the whole set."""
    names = *DECLARING, "max_bin", "random_state", "device", "n_jobs"
    options = {name: parameters[name] for name in names if name in parameters}
    if data.X.num_rows * data.X.num_columns <= _MOST_KEPT_CELLS:
        return Dataset.from_batches(list(_read_batches(data)).copy, **options)
    return Dataset.from_batches(lambda: _read_batches(data), **options)


def _read_batches(data: LabelledSet) -> Iterator[dict[str, Any]]:
    assert data.parquet is not None
    vectors, stop = {"y": data.y, "sample_weight": data.weights, "qid": data.queries}, 0
    for batch in data.parquet.read_batches(list(data.streamed.values())):
        start, stop = stop, stop + batch.num_rows
        columns = data.X.slice(start, batch.num_rows).columns
        for feature, name in data.streamed.items():
            columns[feature] = batch[name].cast(data.parquet.choose_batch_type(name), safe=False)
        own = {key: each[start:stop] for key, each in vectors.items() if each is not None}
        yield {"X": pa.table(columns, data.X.column_names), **own}
