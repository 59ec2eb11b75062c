"""Small sparse problems."""

import numpy as np
import scipy.sparse

from tables import _targets


def make_sparse(task="regression", n_rows=500, n_features=60, share=0.03, missing=0.05):
    """A float32 CSR matrix and y, which depends on the first three columns. Those are fuller.

    Columns from the second on hold small whole numbers or any, in turn, and every third has NaN.
    """
    rng = np.random.default_rng(0)
    n_leading, n_others = n_rows, int(share * n_rows * n_features)
    column = np.r_[rng.integers(0, 3, n_leading), rng.integers(0, n_features, n_others)]
    row, column = np.divmod(
        np.unique(rng.integers(0, n_rows, len(column)) * n_features + column), n_features
    )
    values = rng.normal(size=len(row))
    values = np.where((column % 2 == 1) | (column == 4), np.ceil(np.abs(2 * values)), values)
    values[(rng.random(len(row)) < missing) & (column % 3 == 2)] = np.nan
    X = scipy.sparse.csr_array((values.astype(np.float32), (row, column)), (n_rows, n_features))
    first, second, third = np.nan_to_num(X[:, :3].toarray(), nan=-2).T
    signal = np.sin(2 * first) - 0.4 * second + third * (1 + (first == 0))
    return X, _targets(task, signal + 0.3 * rng.normal(size=n_rows))


def with_absent_as_nan(X):
    dense, entries = np.full(X.shape, np.nan, np.float32), X.tocoo()
    dense[entries.row, entries.col] = entries.data
    return dense
