import numpy as np
import pytest

from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.binning import Binning, bin_table
from tritonboost.data.sampling import SAMPLE_ROWS, sample_rows
from tritonboost.data.shard import Shard
from tritonboost_kernels.records import Bins
from tritonboost_kernels.testing import checked

RNG = np.random.default_rng(0)


def binned(column, weights=None, max_bin=256):
    values = np.asarray(column, np.float32)[:, None]
    bins, cuts = bin_table(values, Shard(len(values)), weights, Binning(max_bin), NumPyBackend())
    return bins.by_column[0], cuts[0, : bins.n_cuts[0]]


def awkward_columns(n_rows):
    rng = np.random.default_rng(n_rows)
    columns = [
        rng.normal(size=n_rows),
        rng.integers(0, 7, n_rows),
        np.full(n_rows, np.nan),
        np.full(n_rows, -3.0),
        np.where(rng.random(n_rows) < 0.7, 0, rng.normal(size=n_rows)),
        rng.choice([-np.inf, -3e38, -1, 1e-45, 3e38, np.inf, np.nan], n_rows),
        rng.choice([-np.inf, np.nan], n_rows),
        rng.choice([3e38, 1], n_rows),
    ]
    return np.array(columns, np.float32).T


@pytest.mark.parametrize("n_rows", [1, 511, 512, 513, 1500])
@pytest.mark.parametrize("limit", [2, 7, 256])
def test_kernels_equal_references_on_awkward_columns(n_rows, limit):
    X = awkward_columns(n_rows)
    weights = np.random.default_rng(1).integers(1, 2**32, n_rows)
    cuts = np.zeros((8, 256), np.float32)
    limits = np.full(8, limit, np.int32)
    checked("choose_cuts")(*NumPyBackend().sort_columns(X), weights, limits, cuts)

    cuts = np.sort(cuts, axis=1)
    cuts[:, 254:] = np.nan
    tables = np.zeros((n_rows + 3, 16), np.uint8), np.zeros((8, n_rows + 3), np.uint8)
    checked("bin_features")(X, cuts, 2, Bins(*tables, limits, np.zeros(8, np.int32)))


def test_few_values_give_xgboosts_cuts():
    xgboost = pytest.importorskip("xgboost")
    column = RNG.choice([-2.5, 0, 1, 7.25], 100).astype(np.float32)
    matrix = xgboost.QuantileDMatrix(column[:, None])
    np.testing.assert_array_equal(binned(column)[1], matrix.get_quantile_cut()[1][1:])


def test_many_values_are_cut_at_quantiles():
    bins, cuts = binned(RNG.permutation(1000), max_bin=8)
    np.testing.assert_array_equal(cuts[:7], np.arange(125, 1000, 125))
    np.testing.assert_array_equal(np.bincount(bins), np.full(8, 125))


def test_a_weight_counts_as_repeated_rows():
    column, repeats = RNG.normal(size=500), RNG.choice([1, 2, 4], 500)
    weighted = binned(column, repeats.astype(np.float32), max_bin=16)[1]
    np.testing.assert_array_equal(weighted, binned(np.repeat(column, repeats), max_bin=16)[1])


def test_a_bin_counts_the_cuts_at_or_below_its_value():
    column = RNG.normal(size=2000).astype(np.float32)
    bins, cuts = binned(column)
    np.testing.assert_array_equal(bins, (cuts <= column[:, None]).sum(axis=1))


def test_256_values_keep_their_own_bins():
    np.testing.assert_array_equal(binned(np.arange(256))[0], np.arange(256))


def test_missing_values_have_the_last_bin_to_themselves():
    bins, _ = binned([*range(256), np.nan])
    assert bins[:-1].max() == 254 and bins[-1] == 255


def test_a_missing_value_outside_the_sample_has_the_last_bin_to_itself():
    column = RNG.normal(size=SAMPLE_ROWS + 1000)
    unsampled = np.setdiff1d(np.arange(len(column)), sample_rows(len(column), 0))[0]
    column[unsampled] = np.nan
    assert np.flatnonzero(binned(column)[0] == 255).tolist() == [unsampled]


def test_a_sorted_table_is_sampled_evenly():
    counts = np.bincount(binned(np.arange(3 * SAMPLE_ROWS + 17))[0])
    assert len(counts) == 256 and np.ptp(counts) <= 8


def test_a_few_heavy_rows_in_a_sampled_table_leave_the_bins_to_the_others():
    n_rows = 2 * SAMPLE_ROWS
    weights = np.ones(n_rows, np.float32)
    weights[sample_rows(n_rows, 0)[:5]] = 1e9
    assert len(binned(RNG.normal(size=n_rows), weights)[1]) > 245


def test_values_below_the_sample_get_a_bin():
    column = np.zeros(2 * SAMPLE_ROWS)
    rare = np.setdiff1d(np.arange(20), sample_rows(len(column), 0))
    column[rare] = -1
    np.testing.assert_array_equal(np.flatnonzero(binned(column)[0] == 0), rare)
