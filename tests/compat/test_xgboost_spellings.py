"""Our own estimators in place of XGBoost's: the spellings that they take, and those they refuse."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import train_test_split

import tritonboost
from tables import file_bytes, make_estimator, make_table, make_weights

xgboost = pytest.importorskip("xgboost")
OURS = SimpleNamespace(
    XGBClassifier=tritonboost.TritonBoostClassifier,
    XGBRegressor=tritonboost.TritonBoostRegressor,
    callback=tritonboost.callback,
)


def search_with_pruning(xgb, folder):
    class Pruned(Exception):
        pass

    class Pruner(xgb.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            if epoch == 10 and evals_log["validation_0"]["rmse"][-1] > 1.2:
                raise Pruned
            return False

    X, X_valid, y, y_valid = train_test_split(*make_table(n_rows=3000, levels=30), random_state=0)
    results = []
    for eta, depth in (0.001, 4), (0.3, 1), (0.3, 4), (0.2, 5):
        parameters = {"eta": eta, "max_depth": depth, "lambda": 2.0, "alpha": 0.1, "nthread": 1}
        model = xgb.XGBRegressor(n_estimators=30, callbacks=[Pruner()], seed=1, **parameters)
        try:
            model.fit(X, y, eval_set=[(X_valid, y_valid)], verbose=False)
            results.append(model.score(X_valid, y_valid))
        except Pruned:
            results.append(0)
    assert results[0] == 0 < results[2]
    return results


def train_save_and_serve(xgb, folder):
    X, y = make_table("multiclass", 1000, levels=20)
    model = xgb.XGBClassifier(
        n_estimators=10, max_depth=6, objective="multi:softprob", num_class=3, n_jobs=1
    )
    model.fit(X, y, sample_weight=1 + y).save_model(folder / "model.json")
    served = xgb.XGBClassifier()
    served.load_model(folder / "model.json")
    served.set_params(device="cpu")
    np.testing.assert_array_equal(served.predict(X), model.predict(X))
    return served.predict_proba(X).mean(axis=0)


@pytest.mark.parametrize("script", [search_with_pruning, train_save_and_serve])
def test_only_the_import_changes(script, tmp_path):
    np.testing.assert_allclose(script(OURS, tmp_path), script(xgboost, tmp_path), rtol=5e-3)


def test_older_spellings_work():
    X, y = make_table()
    old = make_estimator(
        n_estimators=200, use_label_encoder=False, predictor="gpu_predictor", eta=0.5
    )
    old.fit(X[::2], y[::2], eval_set=(X[1::2], y[1::2]), early_stopping_rounds=2)
    new = make_estimator(n_estimators=200, learning_rate=0.5, early_stopping_rounds=2)
    assert file_bytes(old) == file_bytes(new.fit(X[::2], y[::2], eval_set=[(X[1::2], y[1::2])]))
    assert old.set_params(alpha=3).get_params()["reg_alpha"] == 3


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (
            dict(iterations=5, depth=3, task_type="GPU", num_leaves=31),
            "'iterations' .use n_estimators.*'depth' .use max_depth.*use device.*use max_leaves",
        ),
        (dict(eta=0.1, learning_rate=0.2), "Give only one"),
        (dict(missing=-999), "missing must be NaN"),
        (dict(booster="dart"), "booster must be 'gbtree'"),
    ],
)
def test_what_we_cannot_honour_is_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        tritonboost.TritonBoostRegressor(**parameters)


def both_fitted(X, y, sample_weight=None, **parameters):
    return [
        library.XGBRegressor(n_estimators=6, max_depth=3, device="cpu", **parameters).fit(
            X, y, sample_weight=sample_weight
        )
        for library in (OURS, xgboost)
    ]


@pytest.mark.parametrize("rounds", [(2, 5), (0, 0), (0, 3)])
def test_any_iteration_range_keeps_the_intercept(rounds):
    X, y = make_table(levels=20)
    ours, theirs = both_fitted(X, y + 10)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-6)
    found, expected = (
        each.predict(X, iteration_range=rounds, validate_features=False) for each in (ours, theirs)
    )
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_an_objective_that_takes_the_weights_applies_them_itself():
    def objective(y, raw, sample_weight):
        return (raw - y) * sample_weight, sample_weight

    X, y = make_table(levels=20)
    ours, theirs = both_fitted(X, y, make_weights(len(y)), objective=objective)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


def test_a_metric_function_gets_the_labels_as_given():
    def share_of_yes(y, probabilities):
        return np.mean(y == "yes")

    X, y = make_table("binary")
    labels = np.array(["no", "yes"])[y]
    fitted = make_estimator("binary", eval_metric=share_of_yes).fit(X, labels, eval_set=(X, labels))
    assert fitted.evals_result()["validation_0"]["share_of_yes"][0] == y.mean()
    assert fitted.n_classes_ == 2


def test_a_subclass_may_hand_its_keywords_on():
    class Tagged(OURS.XGBRegressor):
        def __init__(self, tag=None, **kwargs):
            super().__init__(**kwargs)
            self.tag = tag

    copy = clone(Tagged("a", n_estimators=2, eta=0.1, device="cpu")).fit(*make_table())
    assert (copy.tag, copy.learning_rate, copy.model_.n_rounds) == ("a", 0.1, 2)


def test_xgboosts_parameters_and_its_name_for_the_earlier_model_carry_over():
    X, y = make_table()
    first = OURS.XGBRegressor(**xgboost.XGBRegressor(n_estimators=2, device="cpu").get_params())
    assert clone(first).fit(X, y, xgb_model=first.fit(X, y)).model_.n_rounds == 4


def test_xgboosts_own_callbacks_are_pointed_to_ours():
    X, y = make_table()
    with pytest.raises(AttributeError, match=r"tritonboost\.callback"):
        make_estimator(callbacks=[xgboost.callback.EarlyStopping(rounds=2)]).fit(
            X, y, eval_set=(X, y)
        )
