"""Scripts in the manner of XGBoost's tutorials. Each runs under both imports, with like results.

The tables have fewer distinct values than bins, so both libraries try the same splits.
"""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split

import tritonboost.xgboost
from tables import make_table

xgboost = pytest.importorskip("xgboost")


def first_steps(xgb, folder):
    """A sparse table, a watch list, margins, leaves, SHAP values, dumps and files."""
    X, y = make_table("binary", 1200, levels=12)
    X = sparse.csr_matrix(np.where(np.abs(X) < 0.5, 0, X))
    dtrain, dtest = xgb.DMatrix(X[:900], label=y[:900]), xgb.DMatrix(X[900:], label=y[900:])
    params = {"max_depth": 3, "eta": 0.5, "objective": "binary:logistic", "nthread": 1}
    history = {}
    bst = xgb.train(
        [*params.items(), ("eval_metric", "auc"), ("eval_metric", "error@0.6")], dtrain, 8,
        evals=[(dtrain, "train"), (dtest, "eval")], evals_result=history, verbose_eval=False,
    )  # fmt: skip
    bst.set_attr(owner="me")
    for name in "model.json", "model.ubj":
        bst.save_model(folder / name)
        loaded = xgb.Booster(model_file=folder / name)
        np.testing.assert_array_equal(loaded.predict(dtest), bst.predict(dtest))
        assert loaded.attributes() == {"owner": "me"}
    longer = xgb.train(params, dtrain, 3, xgb_model=pickle.loads(pickle.dumps(bst)))
    root, nodes = json.loads(bst.get_dump(dump_format="json")[0]), bst.trees_to_dataframe()
    return {
        "scores": [history["eval"]["auc"], history["train"]["error@0.6"]],
        "probabilities": bst.inplace_predict(X[900:]),
        "middle rounds": bst.predict(dtest, output_margin=True, iteration_range=(2, 5)),
        "every other round": bst[2:8:2].predict(dtest),
        "leaves": bst.predict(dtest, pred_leaf=True),
        "shares": bst.predict(dtest, pred_contribs=True),
        "longer": longer.predict(dtest),
        "counts": [bst.get_score()[name] for name in ("f0", "f1")],
        "root": [int(root["split"][1:]), root["yes"], root["missing"], len(root["children"])],
        "nodes": np.log1p(nodes[["Tree", "Node", "Gain", "Cover"]].abs().to_numpy()),
    }


def own_loss_and_metric(xgb, folder):
    """Squared log error by hand, a sentinel for gaps, weights, and early stopping on the metric."""
    X, y = make_table(n_rows=1500, levels=20, missing=0.1)
    X, y = np.nan_to_num(X, nan=-999), np.exp(y / 2)
    weights = np.random.default_rng(0).uniform(0.5, 2, 1000)
    dtrain = xgb.DMatrix(X[:1000], y[:1000], weight=weights, missing=-999)
    dtest = xgb.DMatrix(X[1000:], y[1000:], missing=-999)

    def squared_log(margins, data):
        return (margins - np.log(data.get_label())) * data.get_weight(), data.get_weight()

    def log_error(margins, data):
        return "log-error", np.abs(margins - np.log(data.get_label())).mean()

    history = {}
    bst = xgb.train(
        {"max_depth": 3, "eta": 0.9, "disable_default_eval_metric": 1, "nthread": 1}, dtrain, 60,
        obj=squared_log, custom_metric=log_error, evals=[(dtest, "test")], evals_result=history,
        early_stopping_rounds=2, verbose_eval=False,
    )  # fmt: skip
    assert list(history["test"]) == ["log-error"] and bst.num_boosted_rounds() < 60
    return {
        "stop": [bst.best_iteration, bst.best_score, bst.num_boosted_rounds()],
        "scores": history["test"]["log-error"],
        "all rounds": bst.predict(dtest),
    }


def cross_validation(xgb, folder):
    """Choose the rounds by cv, reweigh each fold, and then train with a falling rate."""
    X, y = make_table("binary", 1500, levels=8)
    dtrain = xgb.DMatrix(X, label=y)
    params = {"max_depth": 2, "eta": 1, "objective": "binary:logistic", "nthread": 1}
    table = xgb.cv(params, dtrain, 50, nfold=4, metrics=["auc", "logloss"], early_stopping_rounds=2)
    assert len(table) < 48 and list(table)[2:5] == [
        "train-logloss-mean", "train-logloss-std", "test-auc-mean"
    ]  # fmt: skip

    def balance(dtrain, dtest, params):
        labels = dtrain.get_label()
        return dtrain, dtest, params | {"scale_pos_weight": (labels == 0).sum() / labels.sum()}

    def brier(probabilities, data):
        return "brier", np.mean((probabilities - data.get_label()) ** 2)

    balanced = xgb.cv(params, dtrain, 3, stratified=True, fpreproc=balance, custom_metric=brier)
    schedule = xgb.callback.LearningRateScheduler(lambda epoch: 0.5 * 0.8**epoch)
    bst = xgb.train(params, dtrain, len(table), callbacks=[schedule])
    return {"table": table, "balanced": balanced, "predictions": bst.predict(dtrain)}


def scikit_learn_estimators(xgb, folder):
    """Folds with early stopping on a frame, a search, and a model that is served from its file."""
    X, y = make_table("multiclass", 900, levels=8)
    X, results = pd.DataFrame(X, columns=list("abcd")), {}
    for fold, (rows, held) in enumerate(StratifiedKFold(2).split(X, y)):
        stop = xgb.callback.EarlyStopping(rounds=2, save_best=fold == 1)
        model = xgb.XGBClassifier(max_depth=2, learning_rate=0.9, callbacks=[stop], n_jobs=1)
        model.fit(X.iloc[rows], y[rows], eval_set=[(X.iloc[held], y[held])], verbose=False)
        model.save_model(folder / "classifier.json")
        served = xgb.XGBClassifier()
        served.load_model(folder / "classifier.json")
        assert list(served.feature_names_in_) == list("abcd")
        results[f"fold {fold}"] = np.c_[served.predict_proba(X), served.predict(X)]
        results[f"rounds {fold}"] = [
            served.best_iteration,
            served.get_booster().num_boosted_rounds(),
        ]
        results[f"importances {fold}"] = model.feature_importances_

    X, X_test, y, y_test = train_test_split(*make_table(n_rows=800, levels=8), random_state=0)
    regressor = xgb.XGBRegressor(n_estimators=5, max_depth=3, eval_metric=mean_absolute_error)
    search = GridSearchCV(regressor.set_params(n_jobs=1), {"eta": [0.1, 0.6]}, cv=2)
    search.fit(X, y, eval_set=[(X_test, y_test)], verbose=False)
    return results | {
        "search": search.cv_results_["mean_test_score"],
        "errors": list(search.best_estimator_.evals_result()["validation_0"].values()),
    }


def claims_with_exposure(xgb, folder):
    """Counts with an offset, constraints by name, and a callback that keeps checkpoints."""
    rng = np.random.default_rng(0)
    X, risk = make_table(n_rows=2000, levels=10)
    X, exposure = pd.DataFrame(X, columns=["age", "power", "zone", "km"]), rng.uniform(-2, 1, 2000)
    data = xgb.QuantileDMatrix(X, rng.poisson(np.exp(risk / 2 + exposure)), base_margin=exposure)

    class Snapshots(xgb.callback.TrainingCallback):
        def before_training(self, model):
            self.totals = []
            return model

        def before_iteration(self, model, epoch, evals_log):
            return epoch == 7

        def after_iteration(self, model, epoch, evals_log):
            self.totals.append(
                [model.predict(data).mean(), evals_log["all"]["poisson-nloglik"][-1]]
            )
            return False

    params = {
        "objective": "count:poisson", "max_depth": 3, "nthread": 1,
        "monotone_constraints": {"age": 1}, "interaction_constraints": [["age", "km"], ["power"]],
    }  # fmt: skip
    callbacks = [snapshots := Snapshots(), xgb.callback.TrainingCheckPoint(folder, interval=3)]
    bst = xgb.train(
        params, data, 20, evals=[(data, "all")], callbacks=callbacks, verbose_eval=False
    )
    assert sorted(path.name for path in folder.iterdir()) == ["model_3.ubj", "model_6.ubj"]
    return {
        "totals": snapshots.totals,
        "rates": bst.inplace_predict(X),
        "shares": bst.predict(xgb.DMatrix(X, base_margin=exposure), pred_contribs=True),
        "checkpoint": xgb.Booster(model_file=folder / "model_3.ubj").predict(data),
    }


def learning_to_rank(xgb, folder):
    """Queries in a column of the frame, some of them with nothing relevant."""
    X, merit = make_table(n_rows=1200, levels=30)
    y, qid = np.digitize(merit, np.quantile(merit, [0.8, 0.95])), np.arange(1200) // 10
    X = pd.DataFrame(X).assign(qid=qid)
    ranker = xgb.XGBRanker(n_estimators=4, max_depth=3, n_jobs=1).fit(X, y)
    # Random margins leave no ties, which the libraries would break in different ways.
    margins, history = np.random.default_rng(0).normal(size=1200), {}
    data = xgb.DMatrix(X.drop(columns="qid"), y, qid=qid, base_margin=margins)
    params = {"objective": "rank:ndcg", "max_depth": 3, "eval_metric": ["ndcg@3", "ndcg@3-"]}
    xgb.train(params, data, 3, evals=[(data, "all")], evals_result=history, verbose_eval=False)
    return {"scores": ranker.predict(X), "history": list(history["all"].values())}


@pytest.mark.parametrize(
    "script",
    [
        first_steps, own_loss_and_metric, cross_validation, scikit_learn_estimators,
        claims_with_exposure, learning_to_rank,
    ],
)  # fmt: skip
def test_only_the_import_changes(script, tmp_path_factory):
    ours, theirs = (
        script(each, tmp_path_factory.mktemp("script")) for each in (tritonboost.xgboost, xgboost)
    )
    for name, expected in theirs.items():
        found, expected = np.asarray(ours[name]), np.asarray(expected)
        assert found.shape == expected.shape, name
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4, err_msg=name)
