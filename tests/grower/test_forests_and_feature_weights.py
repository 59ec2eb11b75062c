"""`forest_size` and `feature_weights`."""

import numpy as np
import pytest

from tables import file_bytes, make_categories, make_estimator, make_table


def test_a_forest_of_equal_trees_is_one_tree_at_their_summed_rate():
    X, y = make_table()
    plain = make_estimator(n_estimators=3, learning_rate=0.5).fit(X, y)
    forest = make_estimator(n_estimators=6, learning_rate=0.25, forest_size=2).fit(X, y)
    np.testing.assert_allclose(forest.predict(X), plain.predict(X), atol=1e-5)


@pytest.mark.parametrize("share", ["colsample_bytree", "colsample_bylevel", "colsample_bynode"])
def test_features_are_drawn_in_proportion_to_their_weights(share):
    weights, rng = np.array([1, 0, 3, 6]), np.random.default_rng(0)
    stumps = make_estimator(
        n_estimators=400, max_depth=1, forest_size=400, feature_weights=weights, **{share: 0.25}
    ).fit(rng.normal(size=(50, 4)), rng.normal(size=50))
    counts = stumps.model_.feature_importances("count")
    assert counts[1] == 0
    np.testing.assert_allclose(counts / 400, weights / 10, atol=0.075)  # three deviations


def test_a_statistic_has_the_weight_of_its_column():
    X, y = make_categories(n_rows=200)
    first = next(at for at, kind in enumerate(X.dtypes) if kind.kind != "f")
    weights = np.eye(X.shape[1])[first]
    fitted = make_estimator(feature_weights=weights, colsample_bynode=0.01, max_ctr_complexity=1)
    np.testing.assert_allclose(fitted.fit(X, y).feature_importances_, weights)


def test_the_kernels_grow_the_same_forest(on_triton):
    X, y = make_table(n_rows=40)
    settings = dict(
        n_estimators=3, max_depth=1, forest_size=2, colsample_bynode=0.5,
        feature_weights=[1, 2, 3, 4],
    )  # fmt: skip
    fits = [make_estimator(**settings, device=each).fit(X, y) for each in ("cpu", on_triton)]
    assert file_bytes(fits[0]) == file_bytes(fits[1])


@pytest.mark.parametrize("weights", [[1, 2], [0, 0, 0, 0], [1, 1, 1, -1]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="feature_weights must be"):
        make_estimator(feature_weights=weights).fit(*make_table())
