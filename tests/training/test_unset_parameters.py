"""Whatever the loss and the scale of the data, what is left unset must let the fit learn."""

import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance, ndcg_score

import tritonboost
from tables import make_estimator, make_pairs
from tritonboost import TritonBoostClassifier, TritonBoostRegressor

N = 400
X = np.random.default_rng(0).normal(size=(N, 2))
NOISE = np.random.default_rng(1).normal(size=N)
GRADES = np.digitize(X[:, 0] + 0.3 * NOISE, [0, 0.7, 1.4])
QID = np.arange(N) // 20
TINY = 2.0**-20  # a power of two changes no rounding


def margins(task, y, parameters, **arguments):
    arguments |= {"qid": QID} if task == "ranking" else {}
    return make_estimator(task, **parameters).fit(X, y, **arguments).predict(X, output_margin=True)


@pytest.mark.parametrize(
    ("task", "objective"),
    [
        *(("regression", each) for each in ("squared_error", "huber", "gamma", "tweedie")),
        ("binary", None),
        ("multiclass", None),
        *(("ranking", each) for each in ("lambdamart", "yetirank", "pair_logit", "query_softmax")),
    ],
)
def test_tiny_weights_give_the_model_of_weights_of_one(task, objective):
    y = {"binary": GRADES > 0, "regression": np.exp(X[:, 0])}.get(task, GRADES)
    tiny, ones = (
        margins(task, y, dict(objective=objective), sample_weight=np.full(N, weight))
        for weight in (TINY, 1)
    )
    assert ones.std() > 0.1
    np.testing.assert_allclose(tiny, ones, atol=1e-5)


def test_tiny_weights_of_pairs_do_too():
    pairs, _ = make_pairs(QID, GRADES)
    tiny, ones = (
        margins("ranking", None, {}, pairs=pairs, pair_weight=np.full(len(pairs), weight))
        for weight in (TINY, 1)
    )
    np.testing.assert_allclose(tiny, ones, atol=1e-5)


def test_heavy_weights_do_not_hide_tiny_targets():
    found = margins("regression", 1e-12 * X[:, 0], {}, sample_weight=np.full(N, 1e12))
    assert np.corrcoef(found, X[:, 0])[0, 1] > 0.95


@pytest.mark.parametrize(("objective", "weight", "unit"), [(None, TINY, 1), ("huber", 1, 2**20)])
def test_the_search_for_combinations_learns_at_any_scale(objective, weight, unit):
    codes = np.random.default_rng(0).integers(0, 4, (N, 3))
    frame = pd.DataFrame(codes.astype(str), columns=list("abc"))
    y = (codes[:, 0] + codes[:, 1]) % 2 + 0.3 * codes[:, 0] + 0.3 * NOISE
    scaled, plain = (
        make_estimator(objective=objective).fit(frame, y * u, np.full(N, w)).predict(frame) / u
        for w, u in ((weight, unit), (1, 1))
    )
    assert np.std(plain - y) < 0.45
    np.testing.assert_allclose(scaled, plain, atol=1e-5)


@pytest.mark.parametrize("objective", ["poisson", "tweedie"])
def test_tiny_rates_are_fitted(objective):
    found = margins("regression", 1e-12 * np.exp(X[:, 0]), dict(objective=objective))
    assert np.corrcoef(found, X[:, 0])[0, 1] > 0.9


def test_hubers_slope_follows_each_target_and_not_its_outliers():
    y = X[:, 0] + 0.1 * NOISE + 1e6 * (np.arange(N) % 40 == 0)
    units = np.array([1e-9, 1e9])
    found = margins("regression", y[:, None] * units, dict(objective="huber", n_estimators=20))
    assert (np.median(np.abs(found / units - X[:, :1]), axis=0) < 0.15).all()


@pytest.mark.parametrize("y", [np.maximum(X[:, 0] - 0.5, 0), (X[:, 0] > 0.5) + 1e-5 * NOISE])
def test_huber_learns_where_most_targets_are_alike(y):
    estimator = make_estimator(objective="huber", n_estimators=25)
    assert estimator.fit(X, 1e5 * y).score(X, 1e5 * y) > 0.9


@pytest.mark.parametrize(
    "loss", [dict(objective="gamma"), dict(objective="tweedie", tweedie_variance_power=1.99)]
)
def test_steps_on_a_logarithm_do_not_overshoot(loss):
    found = margins("regression", np.exp(3 * X[:, 0]), loss | dict(n_estimators=40))
    assert np.std(found - 3 * X[:, 0]) < 0.5


def test_tweedie_beats_its_intercept_on_new_claims():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(4000, 2))
    y = rng.poisson(0.3 * np.exp(rows[:, 0])) * rng.gamma(2, 5000, 4000)
    estimator = make_estimator(objective="tweedie", n_estimators=40, max_depth=5)
    ours, constant = (
        mean_tweedie_deviance(y[N:], each, power=1.5)
        for each in (estimator.fit(rows[:N], y[:N]).predict(rows[N:]), np.full(3600, y.mean()))
    )
    assert ours < constant


def fit_default_trees(kind, rows, y, weights=None, **parameters):
    """The whole budget in shallower trees, which are quicker. No tree parameter counts as set."""
    trees = {"grow_policy": "symmetric", "min_child_weight": 0.0, "max_depth": 4}
    with mock.patch(
        "tritonboost.parameters.choose_defaults",
        return_value=trees | {"n_estimators": 60, "learning_rate": 16 / 60},
    ):
        return kind(device="cpu", **parameters).fit(rows, y, weights)


@pytest.mark.parametrize(
    ("objective", "power", "draw"),
    [
        ("gamma", 2, lambda rng, mean: rng.gamma(1, mean)),
        ("tweedie", 1.5, lambda rng, mean: rng.gamma(2 * rng.poisson(mean), 5000)),
        ("poisson", 1, lambda rng, mean: 5000 * rng.poisson(0.15 * mean)),
    ],
    ids=["gamma", "tweedie", "poisson"],
)
def test_default_trees_beat_their_intercept_on_few_noisy_rows(objective, power, draw):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(9000, 5))
    y = draw(rng, np.exp(0.5 * rows[:, 0]))
    estimator = fit_default_trees(TritonBoostRegressor, rows[:1000], y[:1000], objective=objective)
    ours, constant = (
        mean_tweedie_deviance(y[1000:], each, power=power)
        for each in (estimator.predict(rows[1000:]), np.full(8000, y[:1000].mean()))
    )
    assert ours < constant


@pytest.mark.parametrize("objective", ["softmax", "gamma"])
def test_a_heavy_factor_of_all_weights_does_not_switch_the_penalty_off(objective):
    kind = TritonBoostClassifier if objective == "softmax" else TritonBoostRegressor
    rows, y = np.tile(X, (3, 1)), np.random.default_rng(0).integers(1, 5, 3 * N)
    heavy, ones = (
        kind(objective=objective, n_estimators=2, device="cpu")
        .fit(rows, y, np.full(len(y), weight))
        .predict(X, output_margin=True)
        for weight in (1024, 1)
    )
    np.testing.assert_allclose(heavy, ones, atol=1e-5)


def test_counts_as_weights_give_the_model_of_their_rows():
    counts, y = 5 + np.arange(100) % 8, GRADES[:100] > 0
    estimator = TritonBoostClassifier(n_estimators=5, device="cpu")
    counted = estimator.fit(X[:100], y, counts).predict_proba(X[:100])
    repeated = estimator.fit(X[:100].repeat(counts, 0), y.repeat(counts)).predict_proba(X[:100])
    np.testing.assert_allclose(counted, repeated, atol=1e-5)


def test_yetirank_learns_from_a_few_long_queries():
    ranker = make_estimator("ranking", objective="yetirank", n_estimators=10)
    qid = np.arange(N) // 200
    assert ranker.fit(X, GRADES, qid=qid).score(X, GRADES, qid=qid) > 0.7


@pytest.mark.parametrize("unit", [1, 1e-15])
def test_amounts_such_as_clicks_are_their_own_gain(unit):
    clicks = np.floor(np.exp(4 + X[:, 0] + 0.3 * NOISE))
    ranker = make_estimator("ranking", n_estimators=10).fit(X, clicks * unit, qid=QID)
    scores = ranker.predict(X) - 1e-9 * clicks  # ties go worst first
    expected = ndcg_score(clicks.reshape(-1, 20), scores.reshape(-1, 20), k=10)
    assert ranker.score(X, clicks * unit, qid=QID) == pytest.approx(expected, abs=1e-5)
    assert expected > 0.95


@pytest.mark.parametrize(
    "given",
    [
        dict(min_child_weight=1),
        dict(reg_lambda=1000),
        dict(reg_alpha=1),
        dict(gamma=1),
        dict(max_delta_step=1e-6),
        dict(learning_rate=0),
        dict(max_leaves=1),
    ],
    ids=str,
)
def test_what_is_set_keeps_its_meaning_and_is_named_if_it_stops_the_fit(given):
    with pytest.warns(UserWarning, match=f"constant, or nearly so, with {next(iter(given))}="):
        found = margins("regression", X[:, 0], given, sample_weight=np.full(N, 0.001))
    assert found.std() < 0.01


@pytest.mark.parametrize(
    ("given", "name"),
    [
        (dict(quantile_alpha=0.9), "quantile_alpha"),
        (dict(objective="absolute_error", quantile_alpha=0.9), "quantile_alpha"),
        (dict(huber_slope=2), "huber_slope"),
        (dict(objective="poisson", tweedie_variance_power=1.2), "tweedie_variance_power"),
        (dict(query_softmax_beta=2), "query_softmax_beta"),
        (dict(objective="quantile", alpha=0.9), "quantile_alpha"),
        (dict(objective="huber", alpha=0.9), "huber_slope"),
    ],
)
def test_a_setting_that_shows_another_intent_is_refused(given, name):
    with pytest.raises(ValueError, match=name):
        margins("regression", GRADES, given)


def test_alpha_is_refused_in_a_search_too_but_not_where_it_is_clear():
    with pytest.raises(ValueError, match="quantile_alpha"):
        TritonBoostRegressor(objective="quantile").set_params(alpha=0.9)
    assert TritonBoostRegressor(objective="quantile", quantile_alpha=0.9, alpha=2).reg_alpha == 2
    margins("regression", GRADES, dict(objective="quantile", reg_alpha=0.5))
    margins("regression", GRADES, dict(huber_slope=2, eval_metric="mphe"))


@pytest.mark.parametrize("levels", [[0.45, 0.5, 0.55], [0.55, 0.45, 0.5]])
def test_quantiles_never_cross(levels, tmp_path):
    y, order = X[:, 0] + NOISE, np.argsort(levels)
    estimator = make_estimator(objective="quantile", quantile_alpha=levels).fit(X, y)
    raw, found = estimator.predict(X, output_margin=True), estimator.predict(X)
    assert (np.diff(raw[:, order]) < 0).any()
    np.testing.assert_array_equal(found[:, order], np.sort(raw))
    losses = [
        sum(mean_pinball_loss(y, q, alpha=level) for q, level in zip(each.T, levels, strict=True))
        for each in (found, raw)
    ]
    assert losses[0] < losses[1]

    estimator.model_.save(tmp_path / "model.json")
    for copy in tritonboost.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(estimator)):
        np.testing.assert_array_equal(copy.predict(X), found)
    np.testing.assert_allclose(list(estimator.model_.staged_predict(X))[-1], found)


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_evaluation_sets_score_the_quantiles_that_are_predicted(offset, on_triton):
    levels, rows, y = np.array([0.55, 0.45, 0.5]), X[:60], NOISE[:60] + offset

    def pinball(y, quantiles):
        errors = y[:, None] - quantiles
        return np.maximum(levels * errors, (levels - 1) * errors).mean()

    for device in ["cpu"] if offset else ["cpu", on_triton]:
        estimator = make_estimator(
            objective="quantile", quantile_alpha=levels, n_estimators=1, max_depth=2,
            learning_rate=1, eval_metric=["quantile", pinball], device=device,
        ).fit(rows, y, eval_set=[(rows, y)])  # fmt: skip
        estimator.set_params(device="cpu")
        expected = pinball(y, estimator.predict(rows))
        assert expected < 0.9999 * pinball(y, estimator.predict(rows, output_margin=True))
        for scores in estimator.evals_result_["validation_0"].values():
            assert scores == pytest.approx([expected], rel=1e-5)


def test_quantiles_are_ordered_alike_by_triton(on_triton):
    estimator = make_estimator(objective="quantile", quantile_alpha=[0.55, 0.45], n_estimators=2)
    model = estimator.fit(X, NOISE).model_
    np.testing.assert_array_equal(model.predict(X[:40], device=on_triton), model.predict(X[:40]))


def test_an_export_orders_its_quantiles_or_is_refused(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    estimator = make_estimator(objective="quantile", quantile_alpha=[0.55, 0.45, 0.5])
    model, path = estimator.fit(X, NOISE).model_, tmp_path / "model"
    model.save(path, format="onnx")
    (found,) = runtime.InferenceSession(path).run(["value"], {"X": X.astype(np.float32)})
    np.testing.assert_allclose(found, model.predict(X.astype(np.float32)), atol=1e-5)
    for other in "xgboost", "catboost":
        with pytest.raises(ValueError, match="quantiles from crossing"):
            model.save(path, format=other)
