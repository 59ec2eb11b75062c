import numpy as np
import pytest

from replacing import references
from tables import HAS_GPU
from tritonboost_kernels.growth.histogram import clearing, kernel
from tritonboost_kernels.records import Bins, Gradients, Segments, padded_width
from tritonboost_kernels.testing import checked


def problem(table, values, lengths, high):
    """Histogram arguments for one tree, whose segments hold the shuffled rows, and those rows."""
    n_rows, n_features = table.shape
    by_row = np.zeros((n_rows, padded_width(n_features)), np.uint8)
    by_row[:, :n_features] = table
    bins = Bins(
        by_row, table.T.copy(), np.full(n_features, 255, np.int32), np.zeros(n_features, np.int32)
    )
    rows = np.random.default_rng(0).permutation(n_rows)
    entries = rows if high else values[rows, 0] << 48 | (values[rows, 1] & 0xFFFF) << 32 | rows
    gradients = Gradients(
        np.tile(entries, 2)[None], None, values[None] if high else None, None, None, None
    )
    stop = np.cumsum(lengths, dtype=np.int32)[None]
    start = stop - np.int32(lengths)
    segments = Segments(np.int32([len(lengths)]), stop[:, -1], start, start, stop, start)
    histograms = np.full((len(lengths), 1, 256, 2, by_row.shape[1]), 77)
    return (bins, gradients, segments, histograms), np.split(rows, stop[0])[:-1]


def random_problem(lengths, n_features, high):
    rng = np.random.default_rng(1)
    limit = 2**45 if high else 2**15
    values = rng.integers(-limit, limit, (sum(lengths) + 5, 2))
    table = rng.integers(0, 256, (len(values), n_features), np.uint8)
    return table, values, *problem(table, values, lengths, high)


@pytest.mark.parametrize("high", [False, True])
def test_reference_equals_a_loop_over_rows(high):
    table, values, arguments, segment_rows = random_problem([40, 0, 1, 300], 3, high)
    references.build_histograms(*arguments)
    expected = np.zeros((4, 256, 2, 3), np.int64)
    for segment, rows in enumerate(segment_rows):
        for row in rows:
            for feature, position in enumerate(table[row]):
                expected[segment, position, :, feature] += values[row]
    np.testing.assert_array_equal(arguments[-1][:, 0, :, :, :3], expected)


@pytest.mark.parametrize(
    ("lengths", "n_features", "high"),
    [
        ([1], 1, True),
        ([1023, 0, 1024, 1025], 16, False),
        ([3000, 1], 17, True),
        ([500, 513, 0, 512, 3, 2000, 400, 400], 17, False),  # whole ones, across shares
        # More segments than one step of their search covers.
        ([2] * 300 if HAS_GPU else [0, 0, 2] * 44, 2, False),
    ],
)
def test_kernel_equals_reference_on_awkward_segments(lengths, n_features, high, monkeypatch):
    monkeypatch.setattr(clearing, "CACHED_BYTES", 0)  # so whole segments are not zeroed first
    checked("build_histograms")(*random_problem(lengths, n_features, high)[2])


@pytest.mark.parametrize("gradient", [-(2**15), 2**15 - 1])
def test_extreme_values_in_one_bin_do_not_overflow(gradient, monkeypatch):
    monkeypatch.setattr(kernel, "count_processors", lambda device: 0)  # one program takes all rows
    n_rows = 70_000
    values = np.tile([gradient, gradient], (n_rows, 1))
    arguments, _ = problem(np.full((n_rows, 1), 9, np.uint8), values, [n_rows], False)
    checked("build_histograms", config=None if HAS_GPU else 0)(*arguments)
    np.testing.assert_array_equal(arguments[-1][0, 0, 9, :, 0], values.sum(axis=0))
