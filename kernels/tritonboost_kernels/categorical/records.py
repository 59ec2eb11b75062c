"""The arrays of target statistics. *Time* is a row's place in the permutation of the fit."""

from typing import NamedTuple

from tritonboost_kernels.records import Array

# A part of a key is four int32: its kind, its source, a code and the bits of a float32 threshold.
CATEGORY = 0  # the code in the row `source` of `Cells.codes`
EQUALS = 1  # 1 if that code is the part's
AT_LEAST = (
    2  # 1 if the column `source` of `Cells.values` goes right; missing goes left if code is 1
)
COUNT_LEVELS = 124  # the highest level of a count


class Cells(NamedTuple):
    """What keys are made from."""

    codes: Array  # int32 (categorical columns, rows)
    values: Array  # float32 or uint8 bins (rows, columns), with any strides


class Timeline(NamedTuple):
    """The training rows, by time."""

    rows: Array  # int32
    marks: Array  # uint8 (channels, rows): what each row adds to the hits of its key
    units: Array | None  # int32: the row's query, whose other rows are no history to it


class Counts(NamedTuple):
    """By place in the order of key, then time. A *run* is the rows of one key and one unit."""

    numbers: Array  # int32 (1 or 2, rows): of the place's key and, with units, of its run
    starts: Array  # int32 (1 or 2, rows + 1): the first place of each, then the number of rows
    hits: Array  # int32 (channels, rows + 1): the sum of the marks before each place


class Recipes(NamedTuple):
    """A statistic is `((hits + prior) / (count + strength) + shift) * scale`, in float32."""

    channel: Array  # int32; -1 asks for the count itself, in four levels to a doubling
    prior: Array
    strength: Array
    shift: Array
    scale: Array
    is_whole: Array  # int32: 1 to round it down, as bins are
    column: Array  # int32: where it is written


class Tables(NamedTuple):
    """Many keys with their counts, end to end."""

    bounds: Array  # int64 (keys + 1, 4): where a key's parts, hashes, counts and recipes start
    parts: Array  # int32 (parts, 4)
    hashes: Array  # int64, rising within each key
    counts: Array  # int32: for each key (1 + channels, its hashes), the count and then the hits
    recipes: Recipes
