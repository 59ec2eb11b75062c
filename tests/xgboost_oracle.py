"""XGBoost 3.2 as the judge of our trees. Without it, a file that imports this one is skipped."""

import numpy as np
import pytest

from tables import make_estimator

xgboost = pytest.importorskip("xgboost")
if not xgboost.__version__.startswith("3.2."):
    pytest.skip("other versions cut and score differently", allow_module_level=True)

OBJECTIVES = {
    "regression": {"objective": "reg:squarederror"},
    "binary": {"objective": "binary:logistic"},
    "multiclass": {"objective": "multi:softprob", "num_class": 3},
}


def assert_same_margins(task, X, y, weights, unseen, base_margin=None, **parameters):
    """Fit both libraries, compare their margins on X and on `unseen`, and return the two fits."""
    parameters = {"max_depth": 4, "learning_rate": 0.3} | parameters
    ours = make_estimator(task, n_estimators=8, precision="high", **parameters)
    ours.fit(X, y, weights, base_margin=base_margin)
    settings = OBJECTIVES[task] | {"tree_method": "hist", "nthread": 1} | parameters
    theirs = xgboost.train(
        settings, xgboost.DMatrix(X, y, weight=weights, base_margin=base_margin), 8
    )
    for rows, offsets in (X, base_margin), (unseen, None):
        expected = theirs.predict(xgboost.DMatrix(rows, base_margin=offsets), output_margin=True)
        margins = ours.predict(rows, output_margin=True, base_margin=offsets)
        np.testing.assert_allclose(margins, expected, rtol=0, atol=1e-5)
    return ours, theirs


def unseen_rows(n_features):
    """Between and beyond the training values, with NaN also in the columns that had none."""
    rng = np.random.default_rng(9)
    X = rng.normal(scale=2.5, size=(500, n_features)).astype(np.float32)
    return np.where(rng.random(X.shape) < 0.2, np.float32("nan"), X)
