"""A checksum of a batch's contents, by which a later pass over the batches knows it again."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np

from tritonboost.data.categories import read_vectors
from tritonboost.data.columns import Columns
from tritonboost.data.factorising import factorise
from tritonboost.data.frames import Frame, Series
from tritonboost.data.numeric import is_numeric_matrix, unmask
from tritonboost.data.table import open_matched
from tritonboost.data.times import find_time_unit, read_times


def checksum(X: Any, vectors: Iterable[np.ndarray | None]) -> int:
    """The CRC-32 of a frame or a matrix, and of the arrays that come with it."""
    others = (_of_column(each.ravel()) for each in vectors if each is not None)
    total = 0
    for array in chain(_of_table(X), *others):
        is_by_column = array.flags.f_contiguous
        total = crc32((array.T if is_by_column else np.ascontiguousarray(array)).data, total)
    return total


def _of_table(X: Any) -> Iterator[np.ndarray]:
    source, left = open_matched(X, Columns(X.shape[1], None)), dict.fromkeys(range(X.shape[1]))
    if is_numeric_matrix(source):
        yield unmask(source)
    elif isinstance(source, Frame):
        for some, block in source.read_plain(list(left)):
            yield block
            for column in some:
                del left[column]
        for column in left:
            yield from _of_column(source.column(column))
    else:
        for column in left:
            yield from _of_column(source[:, column])


def _of_column(column: Series | np.ndarray) -> Iterable[np.ndarray]:
    """Arrays of numbers that depend on the column's values, and not on how it stores them."""
    if isinstance(column, np.ndarray) and is_numeric_matrix(column):
        return [column]
    if unit := find_time_unit(column):
        return read_times(column, unit, "of times")
    try:
        distinct, codes = factorise(column, "of labels")
    except TypeError:
        return [read_vectors(column, "of lists", 0)]
    labels = [crc32(repr(each).encode()) for each in [*distinct.tolist(), None]]
    return [np.array(labels, np.uint32)[codes]]
