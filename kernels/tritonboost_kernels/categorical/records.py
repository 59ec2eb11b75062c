"""The arrays of target statistics.

A *key* is a categorical column or a combination, and a *label* is one of its values. *Time* is a
row's place in the fit's random order. A *unit* is rows that must not see each other's targets: a
query, or a row with its copies. Ops work on a *pack* of keys at once.
"""

from typing import NamedTuple

from tritonboost_kernels.records import Array

# A part of a key is four int32: its kind, its source, a code and the bits of a float32 threshold.
CATEGORY = 0  # the code in the row `source` of `KeyColumns.codes`
EQUALS = 1  # 1 if that code is the part's
AT_LEAST = (
    2  # 1 unless the column `source` of `KeyColumns.values` is less, or missing with a code of 1
)
VALUE = 3  # the bits of that column's value


class KeyColumns(NamedTuple):
    """What keys are made from."""

    codes: Array  # int32 (categorical columns, rows)
    values: Array  # float32 (rows, columns), with any strides


class Keys(NamedTuple):
    """The parts of several keys, end to end."""

    bounds: Array  # int32 (keys + 1,): where each key's parts start
    parts: Array  # int32 (parts, 4)


class Permutation(NamedTuple):
    """Training rows by time. The rows of a unit follow each other."""

    rows: Array  # int32 (times,)
    units: Array  # int32 (times,)


class MeanTerms(NamedTuple):
    """What each row adds to the numerator and the denominator of its label's mean."""

    by_row: Array  # float32 (outputs, 2, rows)
    scales: Array  # float64 (outputs, 2): powers of two, by which they become integers


class Counts(NamedTuple):
    """By *place*, in the order of label and then time. A *run* is one unit's rows of one label."""

    numbers: Array  # int32 (keys, 2, times): of the place's label, and of its run
    starts: Array  # int32 (keys, 2, times + 1): the first place of each, then the number of times
    sums: Array  # int64 (keys, outputs, 2, times + 1): of the terms before each place


class Statistics(NamedTuple):
    """Columns to compute, each `(numerators + prior) / (denominators + strength)` in float64.

    A column holds *levels*: how many of its cuts are at or below the statistic.
    """

    key: Array  # int32 (columns,): its place in the pack
    output: Array  # int32; -1 asks for the number of units with the label
    is_ordered: Array  # int32: 1 if a training row sums earlier units only, 0 if it sums all
    prior: Array  # float64
    strength: Array  # float64, positive
    cuts: Array  # float64 (columns, 256), rising. The last at least is NaN, as padding
    first_label: Array  # int64: where the levels of its labels start


class Tables(NamedTuple):
    """Keys with a row of values for each column that they give, end to end."""

    keys: Keys
    bounds: Array  # int64 (keys + 1, 3): where a key's hashes, entries and columns start
    hashes: Array  # int64, rising within each key
    entries: Array  # float32: for each key (its columns, its hashes and then the unseen)
    columns: Array  # int32: where each is written
