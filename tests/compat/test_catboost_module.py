"""`tritonboost.catboost` beside CatBoost itself, and what it refuses."""

import inspect
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from catboost.utils import eval_metric, get_roc_curve
from sklearn.metrics import auc
from sklearn.model_selection import GridSearchCV

import tritonboost.catboost as cb
from peer_models import QUIET, catboost
from tables import make_table
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.catboost import utils
from tritonboost.compat.catboost.formulas import FORMULAS
from tritonboost.compat.catboost.parameters import NAMES
from tritonboost.objectives.metrics import MeanLoss
from tritonboost.selection import many
from tritonboost.training.evaluation import Scoreboard

RNG = np.random.default_rng(0)
X, Y = make_table(levels=8)
GROUPS, WEIGHTS = np.arange(300) // 5, RNG.uniform(0.5, 2, 300)
PLAIN = dict(iterations=4, depth=3, bootstrap_type="No", random_strength=0, **QUIET)
SCORED = [
    (
        RNG.gamma(2, size=300), RNG.gamma(2, size=300), dict(weight=WEIGHTS),
        "RMSE MAE R2 Quantile Quantile:alpha=0.8 Huber:delta=1 Poisson Tweedie:variance_power=1.3 "
        "MAPE SMAPE MSLE MedianAbsoluteError",
    ),
    (Y, RNG.normal(size=(300, 2)), dict(weight=WEIGHTS), "MultiQuantile:alpha=0.2,0.7"),
    (
        RNG.integers(0, 2, 300), RNG.normal(size=300), dict(weight=WEIGHTS),
        "Logloss CrossEntropy AUC Accuracy ZeroOneLoss HammingLoss BalancedAccuracy F1 TotalF1 "
        "Precision Recall MCC Kappa",
    ),
    (
        RNG.integers(0, 3, 300), RNG.normal(size=(300, 3)), dict(weight=WEIGHTS),
        "MultiClass Accuracy TotalF1 TotalF1:average=Macro MCC Kappa AUC F1 Recall",
    ),
    (
        RNG.integers(0, 2, (300, 2)), RNG.normal(size=(300, 2)), {},
        "MultiRMSE MultiLogloss MultiCrossEntropy Accuracy HammingLoss",
    ),
    (
        RNG.choice([0, 0, 0, 0, 0, 0.3, 1], 300), RNG.normal(size=300),
        dict(group_id=GROUPS, group_weight=WEIGHTS[GROUPS]),
        "NDCG NDCG:top=2;type=Exp MAP:top=2 MRR PFound",
    ),
    (np.abs(Y), X[:, 0], dict(group_id=GROUPS, weight=WEIGHTS), "QueryRMSE QuerySoftMax:beta=2"),
    (Y, X[:, 0], dict(group_id=GROUPS, pairs=[(0, 1), (7, 5), (3, 2)]), "PairLogit"),
]  # fmt: skip


def test_every_metric_equals_catboosts():
    tried = set()
    for y, raw, arguments, metrics in SCORED:
        for metric in metrics.split():
            expected = eval_metric(y, raw, metric, **arguments)
            found = utils.eval_metric(y, raw, metric, **arguments)
            assert found == pytest.approx(expected, rel=1e-5, abs=1e-6), metric
            tried.add(metric.partition(":")[0])
    assert tried == FORMULAS.keys()


@pytest.mark.parametrize(
    "params",
    [
        dict(grow_policy="Depthwise"),
        dict(grow_policy="Lossguide", num_leaves=5),
        dict(boost_from_average=False, eta=0.2, min_data_in_leaf=50),
        dict(leaf_estimation_iterations=3, leaf_estimation_backtracking="No", reg_lambda=40),
        dict(iterations=12, learning_rate=1, metric_period=5, custom_metric="MAE"),
        dict(iterations=30, learning_rate=1, best_model_min_trees=27),
        dict(iterations=60, learning_rate=1, od_type="Iter", use_best_model=False),
    ],
    ids=str,
)
def test_a_parameter_means_what_it_does_in_catboost(params):
    noisy = Y + 2 * np.random.default_rng(1).normal(size=300)
    ours, theirs = (
        each.CatBoostRegressor(**PLAIN | params, score_function="L2").fit(
            X[:200], noisy[:200], eval_set=(X[200:], noisy[200:])
        )
        for each in (cb, catboost)
    )
    assert (ours.tree_count_, ours.best_iteration_) == (theirs.tree_count_, theirs.best_iteration_)
    np.testing.assert_allclose(ours.predict(X[:200]), theirs.predict(X[:200]), atol=1e-4)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-3)
    for metric, curve in theirs.evals_result_["learn"].items():
        assert ours.evals_result_["learn"][metric] == pytest.approx(curve, abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "loss", "y", "params"),
    [
        ("CatBoostRegressor", "Quantile:alpha=0.9", Y, {}),
        ("CatBoostRegressor", "MultiQuantile:alpha=0.1,0.9", Y, {}),
        ("CatBoostRegressor", "MultiRMSE", np.c_[Y, -Y], {}),
        ("CatBoostRegressor", "Poisson", np.abs(Y), {}),
        ("CatBoostRegressor", "Tweedie:variance_power=1.3", np.abs(Y), {}),
        ("CatBoostClassifier", "Logloss", Y, dict(target_border=0.5, class_weights=[1, 3])),
        ("CatBoostClassifier", "Logloss", Y > 0, dict(scale_pos_weight=4)),
        ("CatBoostClassifier", "CrossEntropy", 0.1 + 0.8 * (Y > 0), {}),
        ("CatBoostClassifier", "MultiLogloss", np.c_[Y > 0, Y > 1] * 1, {}),
    ],
)
def test_a_loss_gives_catboosts_shapes_and_about_its_score(kind, loss, y, params):
    params = PLAIN | dict(iterations=30, learning_rate=0.3, loss_function=loss) | params
    ours, theirs = (getattr(each, kind)(**params).fit(X[:, :1], y) for each in (cb, catboost))
    assert ours.best_score_["learn"] == pytest.approx(theirs.best_score_["learn"], rel=0.02)
    found, expected = ours.predict(X[:, :1]), theirs.predict(X[:, :1])
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.mean() == pytest.approx(expected.mean(), abs=0.05)
    assert ours.classes_.tolist() == theirs.classes_.tolist()


def test_a_model_from_catboost_has_its_importances_and_its_curve(tmp_path):
    theirs = catboost.CatBoostClassifier(**PLAIN).fit(X, Y > 0)
    theirs.save_model(tmp_path / "m.json", format="json")
    ours = cb.CatBoostClassifier().load_model(tmp_path / "m.json", format="json")
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-4)
    found = utils.get_roc_curve(ours, cb.Pool(X, Y > 0))
    expected = get_roc_curve(theirs, catboost.Pool(X, (Y > 0) * 1))
    assert auc(*found[:2]) == pytest.approx(auc(*expected[:2]))
    theirs.save_model(tmp_path / "m.cbm")
    with pytest.raises(ValueError, match=r"does not offer reading \.cbm files"):
        ours.load_model(tmp_path / "m.cbm")


def test_every_parameter_and_member_of_catboost_is_known():
    for kind in "CatBoostClassifier", "CatBoostRegressor", "CatBoostRanker":
        assert set(inspect.signature(getattr(catboost, kind)).parameters) <= NAMES
    fitted = cb.CatBoostClassifier(**PLAIN).fit(X, Y > 0)
    for ours, theirs in (fitted, catboost.CatBoostClassifier), (cb.Pool(X), catboost.Pool):
        for name in (each for each in dir(theirs) if not each.startswith(("_", "get_sklearn"))):
            try:
                getattr(ours, name)
            except AttributeError as error:
                assert "does not offer" in str(error)


@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        (dict(bagging_temperature=0.7), {}, "does not offer bagging_temperature=0.7"),
        (dict(bootstrap_type="MVS"), {}, "does not offer bootstrap_type='MVS'"),
        (dict(ignored_features=[0]), {}, "does not offer ignored_features"),
        (dict(grow_policy="Depthwise", min_data_in_leaf=9), {}, "does not offer min_data_in_leaf"),
        (dict(loss_function="Lq:q=3"), {}, "does not offer the loss 'Lq'"),
        (dict(loss_function="MAE:delta=1"), {}, "does not offer the option 'delta' of MAE"),
        (dict(loss_function="Huber"), {}, "Huber needs a number"),
        (dict(loss_function="Logloss"), {}, "CatBoostRegressor cannot train under Logloss"),
        (dict(eval_metric="FairLoss"), {}, "does not offer the metric 'FairLoss'"),
        (dict(eval_metric="NDCG"), {}, "needs a Pool with group_id"),
        (dict(task_type="GPU", devices="0:1"), {}, "does not offer devices='0:1'"),
        (dict(n_estimators=3), {}, "iterations is given twice"),
        (dict(gamma=1), {}, "CatBoost has no parameter 'gamma'"),
        (dict(class_weights=[1, 2]), {}, "class_weights needs labels and the loss Logloss"),
        ({}, dict(use_best_model=True), "use_best_model needs an eval_set"),
        ({}, dict(save_snapshot=True), "does not offer save_snapshot"),
        ({}, dict(sample_weight=[1, 2]), "weight has shape"),
        (dict(cat_features=[0]), dict(cat_features=[1]), r"cat_features is \[1\]"),
    ],
)
def test_what_is_not_offered_is_refused(params, arguments, message):
    with pytest.raises(cb.CatBoostError, match=message):
        cb.CatBoostRegressor(iterations=2, **params).fit(X, Y, **arguments)


def test_columns_are_declared_by_position_or_name_and_the_pool_is_left_alone():
    rows = [["a", 1, 4.5], ["b", 2, 6.0], ["a", 3, 1.0], ["c", 1, 2.0]] * 5
    pool, y = cb.Pool(rows, [0, 1, 0, 1] * 5, feature_names=["s", "id", "x"]), [0, 1, 0, 1] * 5
    model = cb.CatBoostClassifier(9, cat_features=["s", "id"], one_hot_max_size=3, verbose=0)
    model.fit(pool, eval_set=pool)
    assert (model.get_cat_feature_indices(), pool.declared) == ([0, 1], {})
    assert model.feature_names_ == ["s", "id", "x"]
    assert model.predict(rows).tolist() == y and model.predict(rows[1]) == 1
    numbered = pd.DataFrame(rows, columns=[2, 0, 1])
    model = cb.CatBoostClassifier(2, verbose=0).fit(numbered, y, [0, 1], eval_set=(numbered, y))
    assert model.get_cat_feature_indices() == [0, 1]


def test_lists_may_hold_vectors():
    rows, y = [[0.0, [1.0, 2.0]], [1.0, [2.0, 1.0]]] * 20, [0, 1] * 20
    model = cb.CatBoostClassifier(3, verbose=0).fit(rows, y, embedding_features=[1])
    assert model.predict(rows).tolist() == y and model.predict(rows[1]) == 1


def test_targets_far_from_zero_keep_their_digits_in_later_scores():
    pool = cb.Pool(X, Y.astype(float) + 1e9)
    model = cb.CatBoostRegressor(**PLAIN).fit(pool)
    expected = model.evals_result_["learn"]["RMSE"]
    assert model.eval_metrics(pool, "RMSE")["RMSE"] == pytest.approx(expected, rel=1e-5)


def test_importing_what_is_not_offered_says_so():
    with pytest.raises(ImportError, match=r"does not offer catboost\.sum_models"):
        from tritonboost.catboost import sum_models  # noqa: F401


def test_a_model_is_pickled_shrunk_and_saved_with_its_threshold(tmp_path):
    with pytest.raises(ValueError, match="no trained model yet"):
        cb.CatBoostClassifier().predict(X)
    assert not hasattr(cb.CatBoostClassifier(), "classes_")
    model = cb.CatBoostClassifier(**PLAIN).fit(X, Y > 0)
    model.set_probability_threshold(0.7)
    with pytest.warns(UserWarning, match="TritonBoost's format"):
        model.save_model(tmp_path / "m.cbm")
    loaded = cb.CatBoostClassifier().load_model(tmp_path / "m.cbm")
    for each in loaded, pickle.loads(pickle.dumps(model)), model.copy():
        np.testing.assert_array_equal(each.predict(X), model.predict_proba(X)[:, 1] > 0.7)
    loaded.shrink(3, ntree_start=1)
    expected = model.predict_proba(X, ntree_start=1, ntree_end=3)
    np.testing.assert_array_equal(loaded.predict_proba(X), expected)
    leaves = loaded.calc_leaf_indexes(X)
    assert leaves.shape == (300, 2) and (leaves.min(), leaves.max()) == (0, 7)


def test_scores_are_printed_every_so_many_rounds(capsys):
    cb.CatBoostRegressor(6, silent=True).fit(X, Y, eval_set=(X, Y), verbose=4)
    lines = [each.split() for each in capsys.readouterr().out.splitlines()]
    assert [(each[0], *each[1::2]) for each in lines] == [
        (f"{index}:", "learn:", "test:") for index in (0, 4, 5)
    ]


@pytest.mark.filterwarnings("ignore:The model is constant")
def test_a_fold_is_the_fit_to_its_rows_and_keeps_groups_and_classes_together():
    pool, params = cb.Pool(X, Y, group_id=GROUPS), PLAIN | dict(loss_function="QueryRMSE")
    run = partial(cb.cv, params=params, shuffle=False, return_models=True)
    table, models = run(pool, fold_count=7)
    alone = cb.CatBoost(params).fit(pool.slice(range(45, 300)))  # 9 of the 60 groups are left out
    np.testing.assert_array_equal(models[0].predict(X), alone.predict(X))
    assert table["iterations"].tolist() == [0, 1, 2, 3]
    # Unshuffled and unstratified, one fold would have no row of the second class to train on.
    table, _ = run(cb.Pool(X, np.arange(300) < 30), params=PLAIN | dict(loss_function="Logloss"))
    assert table["test-Logloss-std"].max() < 0.01


def test_candidates_and_folds_can_share_their_launches(monkeypatch):
    seen = []

    def note(runs, *others):
        seen.append(runs)
        return train(runs, *others)

    train = many.train
    monkeypatch.setattr(many, "train", note)
    model, options = cb.CatBoostRegressor(**PLAIN), dict(search_by_train_test_split=False)
    model.grid_search({"l2_leaf_reg": [1, 9]}, X, Y, refit=False, verbose=False, **options)
    [runs] = seen
    assert len(runs) == 6 and len({id(each.metrics[0]) for each in runs}) == 1
    assert type(Scoreboard(runs[0], NumPyBackend()).metrics["validation_1", "RMSE"]) is MeanLoss


def test_searches_find_the_better_rate():
    grid, make = {"learning_rate": [0.001, 0.5]}, partial(cb.CatBoostClassifier, **PLAIN)
    model = make()
    found = model.randomized_search(grid, X, Y > 0, n_iter=2, verbose=False)
    assert (found["params"], model.learning_rate_) == ({"learning_rate": 0.5}, 0.5)
    assert len(found["cv_results"]["test-Logloss-mean"]) == 4
    search = GridSearchCV(make(), grid, cv=2, scoring="neg_log_loss").fit(X, Y > 0)
    assert search.best_params_ == found["params"]


def test_shap_explains_a_model_for_a_pool():
    shap = pytest.importorskip("tritonboost.shap")
    model, pool = cb.CatBoostRegressor(**PLAIN).fit(X, Y), cb.Pool(X, Y)
    expected = model.get_feature_importance(pool, type=cb.EFstrType.ShapValues)[:, :-1]
    np.testing.assert_array_equal(shap.TreeExplainer(model).shap_values(pool), expected)
