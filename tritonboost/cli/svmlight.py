"""SVMlight files. Features are named by their numbers, so a model remembers where those start."""

import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from sklearn.datasets import load_svmlight_file

from tritonboost.cli.data_file import SVMLIGHT_QID, SVMLIGHT_TARGET, DataFile
from tritonboost.data.columns import Columns
from tritonboost.data.sparse import NamedMatrix
from tritonboost_kernels.records import MAX_FEATURES


def read_svmlight(path: Path, content: bytes, features: Columns | None) -> DataFile:
    """Parse SVMlight into a sparse matrix, with zero for absent entries.

    Given a model's `features`, the result has exactly those.
    """
    try:
        matrix, labels, queries = load_svmlight_file(
            io.BytesIO(re.sub(rb"\r\n?", b"\n", content)), zero_based=True, query_id=True
        )
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path} cannot be read as SVMlight: {error}") from None
    if len(queries) not in (0, len(labels)):
        raise ValueError(f"{path}: only {len(queries):,} of its {len(labels):,} rows have a qid.")

    present = range(0 if (matrix.indices == 0).any() else 1, matrix.shape[1])
    if features is None and len(present) > MAX_FEATURES:
        raise ValueError(f"{path} has {len(present):,} features; the limit is {MAX_FEATURES:,}.")
    numbers = present if features is None else _numbers_of(features, present, path)
    matrix.resize(len(labels), max(numbers, default=0) + 1)
    names = (features and features.names) or map(str, numbers)
    cells = {SVMLIGHT_TARGET: labels} | ({SVMLIGHT_QID: queries} if len(queries) else {})
    return DataFile(path, pa.table(cells), sparse=NamedMatrix.of(matrix[:, list(numbers)], names))


def _refuse_shifted(present: range, trained: range, path: Path) -> None:
    """Raise if both ends of the numbering are off by one, so that all features may be shifted."""
    if {present.start, trained.start} == {0, 1} and len(present) == len(trained):
        raise ValueError(
            f"{path} numbers its features from {present[0]} to {present[-1]}, but training's ran "
            f"from {trained[0]} to {trained[-1]}. Renumber them, or if the numbers mean the same, "
            f"add {trained[-1] if trained.start else 0}:0 to a row."
        )


def _numbers_of(features: Columns, present: range, path: Path) -> Sequence[int]:
    if features.names and all(re.fullmatch("[0-9]{1,7}", name) for name in features.names):
        numbers = list(map(int, features.names))
        _refuse_shifted(present, range(min(numbers), max(numbers) + 1), path)
        # No error, since a rare feature may be absent from training and so of no use to the model.
        if present and (present[0] == 0 < min(numbers) or present[-1] > max(numbers)):
            warnings.warn(
                f"{path} numbers its features from {present[0]} to {present[-1]}, but only "
                f"{min(numbers)} to {max(numbers)} are used.",
                stacklevel=1,
            )
        return numbers
    if len(present) > features.count:
        raise ValueError(f"{path} has {len(present)} features, but the model has {features.count}.")
    if present.start == 1 and len(present) < features.count:
        raise ValueError(
            f"{path}: the model does not say whether its {features.count} features count from 0 "
            f"or 1. Show which by adding 0:0 or {features.count}:0 to a row."
        )
    return range(present.start, present.start + features.count)
