"""The other libraries, and problems to share models with them on."""

import numpy as np
import pytest
import scipy.sparse

from tables import (
    TASKS,
    make_categories,
    make_table,
    targets_for,
)
from tritonboost import load

catboost, lightgbm, xgboost = map(pytest.importorskip, ["catboost", "lightgbm", "xgboost"])
QUIET = dict(verbose=0, allow_writing_files=False, thread_count=1)
UNSEEN, _ = make_table(n_rows=400, missing=0.2, levels=16, seed=1)
UNSEEN[::7, 1] = np.nan


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def reloaded(path, format):
    """Imported, and then through our own file."""
    load(path, format=format).save(path.with_name("ours.json"))
    return load(path.with_name("ours.json"))


def sparse_problem():
    X, y = make_table(levels=16)
    X[np.random.default_rng(1).random(X.shape) < 0.5] = 0
    return scipy.sparse.csr_matrix(X), y + 2 * (X[:, 0] == 0) + X[:, 1]


def numeric_problem(kind):
    X, y = make_table(kind if kind in TASKS else "regression", missing=0.2, levels=8)
    return X, np.c_[y, -y + X[:, 1]] if kind == "several" else targets_for(kind, y)


def categorical_problem(task, seed=0):
    X, y = make_categories(task, 1500, (9, 40, 2), seed)
    X.loc[::9, "c0"] = None
    X["c1"] = X.c1.str[6:].astype(int) * 7
    return X.astype(dict.fromkeys(["c0", "c1", "c2"], "category")), y


def save_catboost_with_statistics(task, path, iterations=40, **parameters):
    X, y = categorical_problem(task)
    X, y = X.astype({"c0": object}).fillna({"c0": "none"}), np.array(["b", "a", "c"])[y]
    pool = catboost.Pool(X, y, cat_features=[1, 2, 3])
    theirs = catboost.CatBoostClassifier(
        iterations, max_ctr_complexity=3, **QUIET | parameters
    ).fit(pool)
    theirs.save_model(path, format="json", pool=pool)
    return theirs, X
