"""The arrays of ordered target statistics, which CatBoost calls CTRs.

A *key* is a categorical column or a combination of *components*, and a *label* is one of its
values: a category, known by a 64-bit hash. *Time* is a row's place in the fit's random permutation.
A *unit* is rows that must not see each other's targets: a query, or a row with its copies. Ops work
on a *pack* of keys at once.
"""

from typing import NamedTuple

from tritonboost_kernels.records import Array

# A component of a key is four int32: its kind, its source, a code and the bits of a float32
# threshold. Each kind gives a row this integer to hash:
CATEGORY = 0  # the code in the row `source` of `KeyColumns.codes`
EQUALS = 1  # 1 if that code is the component's
# 1 unless the column `source` of `KeyColumns.values` is less than the threshold, or is missing
# and the code is 1
AT_LEAST = 2
VALUE = 3  # the bits of that column's value


class KeyColumns(NamedTuple):
    """The columns that keys are made from: category codes and numeric values."""

    codes: Array  # int32 (categorical columns, rows)
    values: Array  # float32 (rows, columns), with any strides


class Keys(NamedTuple):
    """The components of several keys, end to end."""

    bounds: Array  # int32 (keys + 1,): where each key's components start
    parts: Array  # int32 (components, 4)


class Permutation(NamedTuple):
    """The training row at each time, and its unit. The rows of a unit follow each other."""

    rows: Array  # int32 (times,)
    units: Array  # int32 (times,)


class MeanTerms(NamedTuple):
    """What each row adds to the numerator and the denominator of its label's mean."""

    by_row: Array  # float32 (outputs, 2, rows)
    scales: Array  # float64 (outputs, 2): powers of two, by which they become integers


class Counts(NamedTuple):
    """Prefix sums over the training rows, from which any label's statistic is a difference.

    For each key the rows are sorted by label and then by time, and a *place* is an index into that
    order. A *run* is one unit's rows of one label.
    """

    numbers: Array  # int32 (keys, 2, times): of the place's label, and of its run
    starts: Array  # int32 (keys, 2, times + 1): the first place of each, then the number of times
    sums: Array  # int64 (keys, outputs, 2, times + 1): of the terms before each place


class Statistics(NamedTuple):
    """The target statistics to compute, one for each column. Every field starts with that axis.

    Each is `(sum of numerators + prior) / (sum of denominators + strength)` in float64. A column
    holds *levels*, which are its bins: how many of its cuts are at or below the statistic.
    """

    key: Array  # int32 (columns,): its place in the pack
    output: Array  # int32; -1 asks for the number of units with the label
    is_ordered: Array  # int32: 1 if a training row sums earlier units only, 0 if it sums all
    prior: Array  # float64
    strength: Array  # float64, positive
    cuts: Array  # float64 (columns, 256), rising. The last at least is NaN, as padding
    first_label: Array  # int64: where the levels of its labels start


class Tables(NamedTuple):
    """A model's tables from each key's labels to the values of its columns, end to end."""

    keys: Keys
    bounds: Array  # int64 (keys + 1, 3): where a key's hashes, entries and columns start
    hashes: Array  # int64, rising within each key
    entries: Array  # float32: for each key (its columns, its hashes and then the unseen)
    columns: Array  # int32: where each is written
