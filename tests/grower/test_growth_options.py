"""Growth policies, sampling, constraints and refits, where XGBoost is no oracle."""

import numpy as np
import pytest

from tables import (
    file_bytes,
    histogram_room,
    make_estimator,
    make_table,
    make_weights,
    saved_trees,
    targets_for,
    tree_bytes,
    used_features,
)
from tritonboost.grower.plan import KEPT_BYTES
from tritonboost.parameters import Parameters


def paths(tree):
    """For each inner node, the features from the root down to its own."""
    found = {0: []}
    for node, left in enumerate(tree["left"]):
        found[node] = [*found[node], tree["feature"][node]]
        if left:
            found[left] = found[left + 1] = found[node]
            yield found[node]


@pytest.mark.parametrize("room", [(1, 2), (5, 2), (9, 6), (40, 64)], ids=str)
@pytest.mark.parametrize(
    "parameters",
    [
        dict(max_depth=5),
        dict(max_depth=0, min_child_weight=5, colsample_bynode=0.7),
        dict(max_depth=9, max_leaves=37),
        dict(grow_policy="lossguide", max_leaves=30, max_depth=0),
        dict(grow_policy="symmetric", max_depth=6),
    ],
    ids=str,
)
def test_histograms_in_batches_change_nothing(parameters, room):
    X, y = make_table("multiclass", 600, missing=0.1)
    estimator = make_estimator("multiclass", n_estimators=2, **parameters)
    expected = file_bytes(estimator.fit(X, y))
    with histogram_room(*room):
        assert file_bytes(estimator.fit(X, y)) == expected


@pytest.mark.parametrize("max_depth", [20, 1000, 0])
def test_memory_is_bounded_at_any_depth(max_depth):
    assert tree_bytes(Parameters(max_depth=max_depth), 10**6, 500) < 1.1 * KEPT_BYTES + 400 * 10**6


def test_a_tree_without_limits_is_as_deep_as_its_data_needs():
    X, y = np.arange(60.0)[:, None], np.arange(60) % 2
    estimator = make_estimator(n_estimators=1, max_depth=0, reg_lambda=0, learning_rate=1).fit(X, y)
    np.testing.assert_allclose(estimator.predict(X), y, atol=1e-6)
    assert max(map(len, paths(saved_trees(estimator)[0]))) > 40


@pytest.mark.parametrize("min_child_weight", [0, 25])
def test_a_symmetric_level_takes_the_split_with_the_highest_sum_of_gains(min_child_weight):
    X, y = make_table(n_rows=300, missing=0.2, levels=8)
    gradient = y.mean(dtype=np.float64) - y
    parameters = dict(grow_policy="symmetric", max_depth=4, min_child_weight=min_child_weight)
    (tree,) = saved_trees(make_estimator(n_estimators=1, **parameters).fit(X, y))

    def score(rows):
        return gradient[rows].sum() ** 2 / (rows.sum() + 1)

    def level_gain(leaves, left):
        return sum(
            score(leaf & left) + score(leaf & ~left) - score(leaf)
            for leaf in leaves
            if min((leaf & left).sum(), (leaf & ~left).sum()) >= max(min_child_weight, 1)
        )

    def side(feature, threshold, missing_left):
        return (X[:, feature] < threshold) | (np.isnan(X[:, feature]) & bool(missing_left))

    leaves = [np.ones(300, bool)]
    sides = [side(f, t, m) for f in range(4) for t in np.arange(-2, 2.5, 0.5) for m in (0, 1)]
    for depth in range(4):
        level = range(2**depth - 1, 2 ** (depth + 1) - 1)
        (split,) = {
            (tree["feature"][n], tree["threshold"][n], tree["default_left"][n]) for n in level
        }
        best = max(level_gain(leaves, left) for left in sides)
        assert level_gain(leaves, side(*split)) == pytest.approx(best, rel=1e-5)
        leaves = [leaf & part for leaf in leaves for part in (side(*split), ~side(*split))]
    expected = [
        -0.3 * gradient[leaf].sum() / (leaf.sum() + 1) * (leaf.sum() >= min_child_weight)
        for leaf in leaves
    ]
    np.testing.assert_allclose(tree["value"][15:], expected, atol=1e-6)


def test_each_round_samples_its_own_share_of_rows():
    X, y = make_table(n_rows=20_000)
    covers = [tree["cover"][0] for tree in saved_trees(make_estimator(subsample=0.3).fit(X, y))]
    assert len(set(covers)) == 5 and all(abs(cover - 6000) < 300 for cover in covers)


@pytest.mark.parametrize("objective", ["squared_error", "absolute_error"])
def test_a_round_that_samples_no_row_adds_nothing(objective):
    X, y = make_table(n_rows=10)
    estimator = make_estimator(subsample=1e-9, objective=objective, base_score=2).fit(X, y)
    np.testing.assert_array_equal(estimator.predict(X), 2)


def test_columns_are_drawn_by_tree_then_level_then_node():
    X = np.random.default_rng(0).normal(size=(2000, 12))
    parameters = dict(n_estimators=60, max_depth=6, learning_rate=0.001, max_bin=8)
    trees = saved_trees(
        make_estimator(colsample_bytree=0.5, colsample_bylevel=0.5, **parameters).fit(X, X.sum(1))
    )
    by_tree = [{path[-1] for path in paths(tree)} for tree in trees]
    by_level = [{path[-1] for path in paths(tree) if len(path) == 6} for tree in trees]
    assert max(map(len, by_tree)) == 6 and max(map(len, by_level)) == 3
    assert np.ptp(np.bincount([feature for each in by_tree for feature in each])) < 22

    y = X[:, 0]  # so a node that draws this column uses it
    trees = saved_trees(
        make_estimator(colsample_bynode=0.25, **parameters | {"max_depth": 3}).fit(X, y)
    )
    assert np.mean([path[-1] == 0 for tree in trees for path in paths(tree)]) == pytest.approx(
        0.25, abs=0.06
    )


@pytest.mark.parametrize("policy", ["depthwise", "lossguide", "symmetric"])
@pytest.mark.parametrize(
    "parameters",
    [
        dict(objective="squared_error", subsample=0.7),
        dict(objective="absolute_error"),
        dict(objective="quantile", quantile_alpha=0.8),
        dict(objective="poisson", leaf_estimation_iterations=3),
    ],
    ids=str,
)
def test_monotone_constraints_hold_in_the_predictions(parameters, policy):
    X, y = make_table(n_rows=500, missing=0.1)
    estimator = make_estimator(
        n_estimators=10, max_depth=4, max_leaves=14, grow_policy=policy,
        monotone_constraints={0: 1, 3: -1}, **parameters,
    ).fit(X, targets_for(parameters["objective"], y))  # fmt: skip
    assert 0 in used_features(estimator)
    for feature, direction in (0, 1), (3, -1):
        grid = np.repeat(X[:60, None], 50, axis=1)
        grid[:, :, feature] = np.linspace(-3, 3, 50)
        assert (
            direction * np.diff(estimator.predict(grid.reshape(-1, 4)).reshape(60, 50)) >= 0
        ).all()


def test_a_monotone_fit_of_quantiles_follows_the_scale_of_the_targets():
    X, y = make_table(n_rows=500)
    estimator = make_estimator(objective="absolute_error", monotone_constraints=(1, 0, 0, 0))
    small, large = (estimator.fit(X, y * scale).predict(X) for scale in (1, 2**20))
    np.testing.assert_allclose(large, small * 2**20)


@pytest.mark.parametrize("policy", ["depthwise", "lossguide", "symmetric"])
def test_features_interact_only_within_their_groups(policy):
    pandas = pytest.importorskip("pandas")
    X, y = make_table(n_rows=500)
    estimator = make_estimator(
        n_estimators=20,
        grow_policy=policy,
        max_leaves=8,
        interaction_constraints=[["b", "d"], ["b", "c"]],
    ).fit(pandas.DataFrame(X, columns=list("abcd")), y)
    found = {frozenset(path) for tree in saved_trees(estimator) for path in paths(tree)}
    assert {1, 3} in found and all(
        any(path <= group for group in ({0}, {1, 3}, {1, 2})) for path in found
    )


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (dict(monotone_constraints=(1, 0)), "2 entries, but X has 4"),
        (dict(monotone_constraints="(1, 0, 2, 0)"), "-1, 0 or 1"),
        (dict(monotone_constraints={"age": 1}), "'age'"),
        (dict(interaction_constraints=[[0, 4]]), "column 4"),
        (dict(interaction_constraints=[0, 1]), "needs a list"),
        (dict(interaction_constraints="[[0, 1"), "cannot be read"),
        (dict(grow_policy="symmetric", max_depth=0), "from 1 to 16"),
        (dict(grow_policy="symmetric", colsample_bynode=0.5), "colsample_bynode"),
    ],
    ids=str,
)
def test_bad_options_are_errors_that_say_why(parameters, message):
    with pytest.raises(ValueError, match=message):
        make_estimator(**parameters).fit(*make_table())


@pytest.mark.parametrize("max_depth", [3, 16], ids=["wide digits", "narrow digits"])
@pytest.mark.parametrize("weighted", [False, True])
def test_leaves_hold_the_quantile_of_their_rows(weighted, max_depth):
    X, y = make_table(n_rows=20_000)
    y, weights = y.round(1) - 0.5, make_weights(len(y)) if weighted else None
    estimator = make_estimator(
        objective="quantile", quantile_alpha=0.25, n_estimators=1, learning_rate=1, base_score=0,
        max_depth=max_depth, min_child_weight=300,
    ).fit(X, y, weights)  # fmt: skip
    leaves, predictions = estimator.apply(X)[:, 0], estimator.predict(X)
    for leaf in np.unique(leaves):
        rows = leaves == leaf
        options = (
            dict(method="inverted_cdf", weights=weights[rows])
            if weighted
            else dict(method="weibull")
        )
        np.testing.assert_allclose(
            predictions[rows], np.quantile(y[rows], 0.25, **options), atol=1e-6
        )


def test_further_newton_steps_follow_their_definition():
    X, y = make_table("binary")
    weights = make_weights(len(y))
    estimator = make_estimator(
        "binary",
        n_estimators=1,
        base_score=0.5,
        leaf_estimation_iterations=4,
        reg_lambda=2,
        min_child_weight=0,
    ).fit(X, y, weights)
    leaves = np.unique(estimator.apply(X)[:, 0], return_inverse=True)[1]
    margin = np.zeros(len(y))
    for _ in range(4):
        p = 1 / (1 + np.exp(-margin))
        gradient, hessian = (np.bincount(leaves, weights * each) for each in (p - y, p * (1 - p)))
        margin -= (gradient / (hessian + 2))[leaves]
    np.testing.assert_allclose(estimator.predict(X, output_margin=True), 0.3 * margin, atol=1e-6)
