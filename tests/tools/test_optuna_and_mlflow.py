"""Optuna's pruning and MLflow's scikit-learn flavour. `conftest.py` switches off telemetry."""

import mlflow.pyfunc
import mlflow.sklearn
import optuna
import pytest
from numpy.testing import assert_array_equal
from optuna_integration import XGBoostPruningCallback

import tritonboost.xgboost as xgb
from tables import make_categories, make_estimator, make_table

TRUSTED = ["tritonboost.estimators.TritonBoostClassifier", "tritonboost.model.model.Model"]


def test_optuna_prunes_a_hopeless_trial():
    (X, y), valid, curves = make_table(), make_table(seed=1), {}

    def objective(trial):
        regressor = make_estimator(
            learning_rate=[0.3, 1e-4][trial.number],
            callbacks=[XGBoostPruningCallback(trial, "validation_0-rmse")],
        ).fit(X, y, eval_set=[valid])
        curves[trial.number] = regressor.evals_result_["validation_0"]["rmse"]
        return curves[trial.number][-1]

    pruner = optuna.pruners.MedianPruner(n_startup_trials=1, n_warmup_steps=2)
    (study := optuna.create_study(pruner=pruner)).optimize(objective, n_trials=2)
    good, hopeless = study.trials
    assert list(good.intermediate_values.values()) == curves[0]
    assert (hopeless.state.name, hopeless.last_step) == ("PRUNED", 2)


def test_optuna_follows_train_and_cv_of_the_xgboost_module():
    data, log, study = xgb.DMatrix(*make_table()), {}, optuna.create_study()
    callbacks = [XGBoostPruningCallback(study.ask(), f"{each}-rmse") for each in ("all", "test")]
    xgb.train({}, data, 2, evals=[(data, "all")], evals_result=log, callbacks=callbacks[:1])
    table = xgb.cv({}, data, 2, callbacks=callbacks[1:])
    reported = [list(each.intermediate_values.values()) for each in study.trials]
    assert reported == [log["all"]["rmse"], list(table["test-rmse-mean"])]


@pytest.mark.parametrize(
    "options",
    [{"skops_trusted_types": TRUSTED}, {"serialization_format": "cloudpickle"}],
    ids=["skops", "cloudpickle"],
)
def test_mlflow_saves_loads_and_serves(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = make_categories("multiclass", n_rows=100)
    classifier = make_estimator("multiclass").fit(X, y.astype(str), eval_set=[(X, y.astype(str))])
    # Listed requirements spare MLflow a second process, in which it would find them.
    mlflow.sklearn.save_model(
        classifier, "model", input_example=X[:3], pip_requirements=["tritonboost"],
        pyfunc_predict_fn="predict_proba", **options,
    )  # fmt: skip
    loaded = mlflow.sklearn.load_model("model")
    assert_array_equal(loaded.predict(X), classifier.predict(X))
    assert loaded.evals_result_ == classifier.evals_result_
    assert_array_equal(mlflow.pyfunc.load_model("model").predict(X), classifier.predict_proba(X))
