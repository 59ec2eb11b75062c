"""One tree for all outputs: its splits, its sketch and its leaves, and fits with other options."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss

from tables import histogram_room, make_categories, make_estimator, make_table, make_weights
from tritonboost import Dataset, fit_many
from tritonboost.model.formats.native import write_native

VECTOR = {"multi_strategy": "multi_output_tree"}


def make_targets(n_rows=400, n_outputs=6, **options):
    """Targets that mix three functions of X."""
    X, y = make_table("regression", n_rows, 5, **options)
    known = np.nan_to_num(X)
    hidden = np.c_[y, np.sign(known[:, 3]) * known[:, 1], known[:, 4]]
    return X, hidden @ np.random.default_rng(0).normal(size=(3, n_outputs))


def regressor(**parameters):
    return make_estimator(**VECTOR | {"n_estimators": 4, "max_depth": 3} | parameters)


def file_of(estimator):
    return write_native(estimator.model_._ensemble)


@pytest.mark.parametrize("grow_policy", ["depthwise", "symmetric"])
def test_a_split_has_the_best_gain_summed_over_the_outputs(grow_policy):
    X, Y = make_targets(levels=12)
    fitted = regressor(n_estimators=1, max_depth=1, grow_policy=grow_policy).fit(X, Y)

    def score(rows):
        return ((Y - Y.mean(axis=0))[rows].sum(axis=0) ** 2).sum() / (rows.sum() + 1)

    gains = {
        (column, cut): score(X[:, column] < cut) + score(X[:, column] >= cut)
        for column in range(5)
        for cut in np.unique(X[:, column])[1:]
    }
    trees = fitted.model_._ensemble.trees
    assert (trees.feature[0], trees.threshold[0]) == max(gains, key=gains.get)
    assert trees.gain[0] == pytest.approx(max(gains.values()), rel=1e-5)


@pytest.mark.parametrize("grow_policy", ["depthwise", "lossguide", "symmetric"])
def test_leaves_take_every_outputs_own_newton_step_under_a_sketch(grow_policy):
    (X, Y), weights = make_targets(missing=0.1), make_weights(400)
    options = dict(grow_policy=grow_policy, max_leaves=8, sketch_size=2, reg_lambda=3)
    fitted = regressor(n_estimators=1, learning_rate=0.5, **options).fit(X, Y, weights)
    leaves, trees = fitted.apply(X)[:, 0], fitted.model_._ensemble.trees
    assert len(set(leaves)) > 4
    for leaf in set(leaves):
        own = weights * (leaves == leaf)
        step = own @ (Y - fitted.intercept_) / (own.sum() + 3)
        np.testing.assert_allclose(trees.value[leaf], 0.5 * step, atol=1e-5)
        assert trees.cover[leaf] == pytest.approx(6 * own.sum())
    assert trees.cover[0] == pytest.approx(6 * weights.sum())


@pytest.mark.parametrize("sketch_size", [0, 2])
def test_min_child_weight_bounds_the_mean_hessian(sketch_size):
    X, Y = make_targets()
    fitted = regressor(max_depth=8, min_child_weight=29.5, sketch_size=sketch_size).fit(X, Y)
    trees = fitted.model_._ensemble.trees
    assert 30 <= trees.cover.min() / 6 < 35


def test_a_sketch_finds_the_one_output_that_can_be_learned_among_many():
    X, y = make_table("regression", 2000, 5)
    Y = np.random.default_rng(1).normal(scale=y.std(), size=(2000, 60))
    Y[:, 17] = y
    errors = [
        np.mean((regressor(n_estimators=15, sketch_size=size).fit(X, Y).predict(X)[:, 17] - y) ** 2)
        for size in (0, 2)
    ]
    exact, sketched = 1 - np.array(errors) / y.var()
    assert sketched > 0.8 * exact > 0.3


@pytest.mark.parametrize("grow_policy", ["depthwise", "symmetric"])
def test_the_model_depends_on_neither_threads_nor_memory(grow_policy):
    X, Y = make_targets(12_000, missing=0.1)
    estimator = regressor(grow_policy=grow_policy, sketch_size=3, subsample=0.8, precision="fast")
    expected = file_of(estimator.set_params(n_jobs=1).fit(X, Y))
    assert file_of(estimator.set_params(n_jobs=3).fit(X, Y)) == expected
    with histogram_room(2, 2):
        assert file_of(estimator.fit(X, Y)) == expected


@pytest.mark.parametrize(
    "parameters",
    [{}, {"sketch_size": 2, "subsample": 0.7}, {"sketch_size": 2, "objective": "absolute_error"}],
    ids=str,
)
def test_a_resumed_fit_equals_an_unbroken_one(parameters, tmp_path):
    (X, Y), rates = make_targets(missing=0.1), [0.5, 0.3, 0.2, 0.1]
    regressor(n_estimators=2, learning_rate=rates, **parameters).fit(X, Y).save_model(
        tmp_path / "m"
    )
    resumed = regressor(n_estimators=2, learning_rate=rates[2:], **parameters)
    unbroken = regressor(learning_rate=rates, **parameters).fit(X, Y)
    assert file_of(resumed.fit(X, Y, init_model=tmp_path / "m")) == file_of(unbroken)


@pytest.mark.parametrize("first", ["one_output_per_tree", "multi_output_tree"])
def test_one_strategy_continues_the_other(first):
    X, Y = make_targets()
    second = "one_output_per_tree" if first == "multi_output_tree" else "multi_output_tree"
    start = regressor(multi_strategy=first).fit(X, Y)
    model = regressor(multi_strategy=second).fit(X, Y, init_model=start).model_
    assert model.n_rounds == 8
    np.testing.assert_array_equal(model.predict(X, rounds=(0, 4)), start.predict(X))
    assert np.mean((model.predict(X) - Y) ** 2) < 0.8 * np.mean((start.predict(X) - Y) ** 2)


def test_early_stopping_scores_what_the_model_predicts_from_categories():
    X, y = make_categories("multiclass", 600, (30, 4))
    estimator = make_estimator(
        "multiclass", n_estimators=60, learning_rate=1, early_stopping_rounds=2, sketch_size=2,
        max_ctr_complexity=1, **VECTOR,
    ).fit(X[:400], y[:400], eval_set=[(X[400:], y[400:])])  # fmt: skip
    model = estimator.model_
    assert (
        model.best_iteration + 3
        == model.n_rounds
        == estimator.apply(X, (0, model.n_rounds)).shape[1]
    )
    assert model.best_score == pytest.approx(log_loss(y[400:], model.predict(X[400:])), rel=1e-5)
    assert model.best_score < np.log(3)


def test_further_newton_steps_lower_the_loss():
    X, y = make_table("multiclass", 400, 5)
    fits = (
        make_estimator("multiclass", n_estimators=1, leaf_estimation_iterations=n, **VECTOR)
        for n in (1, 3)
    )
    one, three = (log_loss(y, each.fit(X, y).predict_proba(X)) for each in fits)
    assert three < one


def test_many_fits_equal_lone_ones():
    X, Y = make_targets()
    estimators = [regressor(sketch_size=size) for size in (0, 2)]
    expected = [file_of(clone(each).fit(X, Y)) for each in estimators]
    assert list(map(file_of, fit_many(estimators, Dataset(X, Y)))) == expected


def test_one_output_gets_the_usual_trees():
    X, y = make_table()
    assert file_of(regressor().fit(X, y)) == file_of(regressor(multi_strategy=None).fit(X, y))


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_predictions_scale_with_the_targets(scale):
    X, Y = make_targets()
    plain, scaled = (regressor(sketch_size=2).fit(X, Y * each).predict(X) for each in (1, scale))
    np.testing.assert_allclose(scaled / scale, plain, atol=1e-4)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"tree_method": "exact"}, "tree_method='exact' cannot serve vector leaves"),
        ({"monotone_constraints": {0: 1}}, "monotone_constraints cannot serve vector leaves"),
        ({"multi_strategy": None, "sketch_size": 2}, "sketch_size needs multi_strategy"),
        ({"multi_strategy": "vector"}, "multi_strategy must be one of"),
        ({"sketch_size": 2, "learning_rate": 1e38}, "overflowed"),
    ],
    ids=str,
)
def test_what_cannot_be_served_is_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        regressor(**parameters).fit(*make_targets())
