"""SHAP interaction values, against their definition and against XGBoost and CatBoost."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tritonboost.catboost as cb
import tritonboost.xgboost as xgb
from forests import branch_by_loop, make_ensemble, make_rows
from replacing import references, replacing_ops
from tables import HAS_GPU, make_categories, make_estimator, make_table, needs_gpu
from tritonboost import Model
from tritonboost.features.derived import columns_of
from tritonboost_kernels.testing import checked

OPS = "add_shap_interactions", "mix_sums"


def worth_of_subsets(ensemble, row):
    """A function from the set of known columns to the expected raw predictions."""
    trees = ensemble.trees
    branch = cache(lambda node: branch_by_loop(ensemble, node, row))

    def expect(root, node, known):
        if not (left := trees.left[node]):
            return trees.value[node]
        (column, is_right), covers = branch(node), trees.cover[root + left : root + left + 2]
        shares = covers / covers.sum() if covers.any() else [0.5, 0.5]
        shares = [not is_right, is_right] if column in known else shares
        return sum(
            s * expect(root, root + left + side, known) for side, s in enumerate(shares) if s
        )

    @cache
    def worth(known):
        values = [expect(root, root, known) for root in trees.roots[:-1]]
        return np.reshape(values, (-1, 2)).sum(axis=0) + ensemble.bias

    return lambda *known: worth(frozenset(known))


@pytest.mark.parametrize(("shape", "n_features"), [("symmetric", 4), ("sets", 4), ("lopsided", 11)])
def test_a_pair_has_half_of_the_sum_over_subsets(shape, n_features):
    model = Model(ensemble := make_ensemble(shape, n_features, seed=2))
    X = make_rows(300, ensemble)
    found, worth = model.shap_interaction_values(X), worth_of_subsets(ensemble, X[2])
    for i, j in list(combinations(range(n_features), 2))[:8]:
        index = sum(
            (worth(i, j, *known) - worth(i, *known) - worth(j, *known) + worth(*known))
            / comb(n_features - 2, size)
            for size in range(n_features - 1)
            for known in combinations(set(range(n_features)) - {i, j}, size)
        )
        assert_allclose(found[2, :, i, j], index / (n_features - 1) / 2, atol=1e-12)
    assert_array_equal(found, found.swapaxes(2, 3))
    assert_allclose(found.sum(axis=3), model.shap_values(X), atol=1e-12)
    with replacing_ops(**{name: getattr(references, name) for name in OPS}):
        assert_array_equal(model.shap_interaction_values(X), found)


def test_the_kernels_equal_the_references_on_a_path_that_takes_eight_points():
    ensemble = make_ensemble("lopsided", 11, seed=2)
    model, X = Model(ensemble), make_rows(600 if HAS_GPU else 3, ensemble)
    paths = model._explainer_of(ensemble.default_rounds).paths
    if not HAS_GPU:  # the interpreter takes a second for a path
        path = paths.n_points.argmax()
        kept = [each[path : path + 1] for each in paths[1:4]]
        model._explainer.paths = type(paths)(
            paths.first_step[path : path + 2] - paths.first_step[path], *kept,
            *(each[slice(*paths.first_step[path : path + 2])] for each in paths[4:8]), *paths[8:],
        )  # fmt: skip
    assert model._explainer.paths.n_points.max() == 8
    with replacing_ops(**{name: checked(name, config=None if HAS_GPU else 0) for name in OPS}):
        model.shap_interaction_values(X)


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_they_are_xgboosts(task, tmp_path):
    xgboost = pytest.importorskip("xgboost")
    X, y = make_table(task, missing=0.2)
    parameters = {"objective": "multi:softprob", "num_class": 3} if task == "multiclass" else {}
    theirs = xgboost.train(parameters | {"nthread": 1}, xgboost.DMatrix(X, y), 4)
    theirs.save_model(tmp_path / "model.json")
    ours = xgb.Booster(model_file=tmp_path / "model.json")
    margin = X[:20, [1, 3, 1]] if parameters else X[:20, 1]
    for given, options in (None, {}), (margin, dict(strict_shape=True, iteration_range=(0, 2))):
        found, expected = (
            booster.predict(kind(X[:20], base_margin=given), pred_interactions=True, **options)
            for booster, kind in ((ours, xgb.DMatrix), (theirs, xgboost.DMatrix))
        )
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        assert_allclose(found, expected, atol=1e-5)
    with pytest.raises(ValueError, match="Choose one of"):
        ours.predict(xgb.DMatrix(X), pred_interactions=True, pred_contribs=True)


def test_combinations_of_categories_are_divided_among_the_users_columns():
    X, y = make_categories("binary", n_rows=500, sizes=(30, 9, 2))
    model = make_estimator("binary", n_estimators=8).fit(X, y).model_
    assert any(len(columns_of(each)) > 1 for each in model._ensemble.features.derived)
    for rounds in None, (2, 5):
        found = model.shap_interaction_values(X, rounds=rounds, n_jobs=2)
        assert found.shape == (500, X.shape[1] + 1, X.shape[1] + 1)
        assert_array_equal(found, found.swapaxes(1, 2))
        assert_allclose(found.sum(axis=2), model.shap_values(X, rounds=rounds), atol=1e-12)
    assert model.shap_interaction_values(X[:0]).shape == (0, *found.shape[1:])


@pytest.mark.parametrize("n_estimators", [0, 2])
def test_without_splits_there_is_only_the_mean(n_estimators):
    model = make_estimator(n_estimators=n_estimators).fit([[1], [1]], [2, 4]).model_
    assert_allclose(model.shap_interaction_values([[5]]), [[[0, 0], [0, 3]]], atol=1e-7)


def test_catboosts_importances_have_them():
    pool = cb.Pool(*make_table(), feature_names=list("abcd"))
    model = cb.CatBoostRegressor(iterations=3, depth=3, verbose=0).fit(pool)
    found = model.get_feature_importance(pool, type=cb.EFstrType.ShapInteractionValues)
    assert_allclose(found.sum(axis=2), model.get_feature_importance(pool, "ShapValues"), atol=1e-12)
    for pair, kept in (["d", 1], [3, 1, 4]), ([1, 1], [1, 4]):
        part = model.get_feature_importance(pool, "ShapInteractionValues", interaction_indices=pair)
        assert_array_equal(part, found[:, kept][:, :, kept])
    with pytest.raises(ValueError, match="interaction_indices must be"):
        model.get_feature_importance(pool, "ShapInteractionValues", interaction_indices=[0, 4])


def test_a_result_beyond_any_memory_is_refused_before_any_work():
    model = Model(make_ensemble("plain", n_features=3000))
    with pytest.raises(MemoryError, match=r"1,000,000 rows and 3,000 columns take 144,096.0 GB"):
        model.shap_interaction_values(np.broadcast_to(np.float32(0), (10**6, 3000)))
    assert model._explainer is None


@needs_gpu
def test_a_gpu_gives_the_same_bits():
    import torch

    X, y = make_table("multiclass", n_rows=3001, n_features=40, missing=0.1)
    model = make_estimator("multiclass", max_depth=10).fit(X, y).model_
    expected = model.shap_interaction_values(X, device="cpu")
    assert_array_equal(model.shap_interaction_values(X, device="cuda"), expected)
    assert_array_equal(model.shap_interaction_values(torch.from_numpy(X).cuda()).cpu(), expected)
