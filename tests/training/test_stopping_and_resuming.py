"""Early stopping keeps the right round, on sets like the training set, and across a break."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import metrics
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tables import file_bytes, make_categories, make_estimator, make_qid, make_table
from tritonboost import TritonBoostRegressor, load
from tritonboost.callback import Checkpoint, EarlyStopping

STOPPING = dict(n_estimators=60, learning_rate=0.7, early_stopping_rounds=4)
X, Y = make_table(n_rows=200)
VALID = make_table(n_rows=200, seed=1)


def correlation(y, predicted):
    return np.corrcoef(y, predicted)[0, 1]


def profit(y, predicted):
    return np.mean((y + 1) * predicted)


def bias(y, predicted):
    return abs(np.mean(predicted - y))


def accuracy(y, probabilities):
    return np.mean(probabilities.argmax(axis=1) == y)


@pytest.mark.parametrize(
    ("task", "objective", "metric", "best"),
    [
        ("regression", None, metrics.r2_score, np.argmax),
        ("regression", None, metrics.mean_absolute_error, np.argmin),
        ("regression", None, correlation, np.argmax),
        ("regression", None, profit, np.argmax),
        ("regression", None, bias, np.argmin),
        ("regression", "poisson", metrics.mean_poisson_deviance, np.argmin),
        ("binary", None, metrics.roc_auc_score, np.argmax),
        ("binary", None, metrics.log_loss, np.argmin),
        ("multiclass", None, accuracy, np.argmax),
    ],
)
def test_a_functions_direction_is_found(task, objective, metric, best):
    X, y = make_table(task)
    y = np.floor(np.abs(y)) if objective else y
    estimator = make_estimator(task, objective=objective, eval_metric=metric, **STOPPING)
    estimator.fit(X[:150], y[:150], eval_set=(X[150:], y[150:]))
    assert estimator.best_iteration_ == best(
        estimator.evals_result_["validation_0"][metric.__name__]
    )


def test_a_metric_that_cannot_choose_a_round_is_refused():
    flat = make_estimator(eval_metric=lambda y, predicted: 1.0)
    with pytest.raises(ValueError, match="maximize"):
        flat.fit(X, Y, eval_set=VALID, early_stopping_rounds=2)
    flat.set_params(callbacks=[EarlyStopping(2, maximize=True)]).fit(X, Y, eval_set=VALID)
    assert flat.best_iteration_ == 0
    with pytest.raises(ValueError, match="mape is inf"):
        make_estimator(eval_metric="mape", **STOPPING).fit(X, Y, eval_set=(X, Y.round()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (dict(eval_set=(pd.DataFrame(X, columns=list("abcd")), Y)), r"eval_set\[0\] has column"),
        (dict(eval_set=[VALID, (50 + 9 * X, Y)]), r"4 columns of eval_set\[1\] lie far"),
        (dict(eval_set=VALID, base_margin=Y), "base_margin_eval_set"),
        (dict(eval_set=[VALID] * 2, base_margin=Y, base_margin_eval_set=[Y, None]), r"set\[1\]"),
    ],
)
def test_a_set_unlike_the_training_set_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_estimator().fit(X, Y, **arguments)


def test_a_later_time_and_a_frame_without_names_are_scored():
    later = X + np.array([100, 100, 0, 0])
    scores = (
        make_estimator().fit(X, Y, eval_set=[(later, Y), (pd.DataFrame(later), Y)]).evals_result_
    )
    assert scores["validation_0"] == scores["validation_1"]


@pytest.mark.parametrize("form", ["list", "pair", "apart", "search"])
def test_a_pipeline_transforms_the_evaluation_set(form):
    raw, raw_valid = (pd.DataFrame(50 + 9 * each, columns=list("abcd")) for each in (X, VALID[0]))
    scaler = StandardScaler().fit(raw)
    expected = make_estimator(**STOPPING).fit(
        scaler.transform(raw), Y, eval_set=(scaler.transform(raw_valid), VALID[1])
    )
    arguments = {
        "pair": dict(eval_set=(raw_valid, VALID[1])),
        "apart": dict(eval_set=raw_valid, eval_y=VALID[1]),
    }.get(form, dict(eval_set=[(raw, Y), (raw_valid, VALID[1])]))
    with sklearn.config_context(enable_metadata_routing=True):
        last = make_estimator(**STOPPING).set_fit_request(**dict.fromkeys(arguments, True))
        pipeline = make_pipeline(StandardScaler(), last, transform_input=["eval_set"])
        if form == "search":
            pipeline = GridSearchCV(pipeline, {}, cv=2).fit(raw, Y, **arguments).best_estimator_
        else:
            pipeline.fit(raw, Y, **arguments)
    assert file_bytes(pipeline[-1]) == file_bytes(expected)


def stopping_problem(kind):
    if kind == "categories":
        X, y = make_categories("binary", 300)
        return (
            "binary",
            dict(max_ctr_complexity=1),
            dict(X=X[:150], y=y[:150], eval_set=(X[150:], y[150:])),
        )
    task = kind if kind in ("multiclass", "ranking") else "regression"
    X, y = make_table(task, 200)
    arguments = dict(X=X, y=y, eval_set=make_table(task, 200, seed=1))
    if kind == "ranking":
        arguments |= dict(qid=make_qid(200, [10]), eval_qid=[make_qid(200, [10])])
    if kind == "margins":
        arguments |= dict(base_margin=X[:, 2], base_margin_eval_set=[VALID[0][:, 2]])
    return task, dict(eval_metric=metrics.r2_score) if kind == "function" else {}, arguments


@pytest.mark.parametrize("kind", ["function", "margins", "multiclass", "ranking", "categories"])
def test_resumed_early_stopping_equals_unbroken(kind, tmp_path):
    task, parameters, arguments = stopping_problem(kind)
    estimator = make_estimator(task, **STOPPING, **parameters)
    expected, best = file_bytes(estimator.fit(**arguments)), estimator.best_iteration_
    assert estimator.model_.n_rounds == best + 5
    for n_rounds in max(best, 1), best + 3, best + 5:  # before the best, after it, and at the end
        first = make_estimator(task, n_estimators=n_rounds, learning_rate=0.7, **parameters)
        first.fit(**arguments).save_model(path := tmp_path / "model.json")
        assert file_bytes(estimator.fit(**arguments, init_model=path)) == expected


def test_early_stopping_starts_afresh_on_another_fits_model():
    stopped = make_estimator(**STOPPING).fit(X, Y, eval_set=VALID)
    past_its_end = make_estimator(n_estimators=stopped.model_.n_rounds + 1, learning_rate=0.7)
    for first, rate, rows in (
        (stopped, 0.1, 200),
        (stopped, 0.7, 150),
        (past_its_end.fit(X, Y), 0.7, 200),
    ):
        second = make_estimator(**STOPPING | dict(learning_rate=rate))
        second.fit(X[:rows], Y[:rows], eval_set=VALID, init_model=first)
        new = second.evals_result_["validation_0"]["rmse"]
        assert second.best_iteration_ == first.model_.n_rounds + np.argmin(new)


def test_a_resumed_fit_completes_the_unset_rounds():
    estimator = TritonBoostRegressor(max_depth=1, device="cpu")
    whole = estimator.fit(X, Y).model_
    expected = file_bytes(estimator)
    broken = estimator.set_params(callbacks=[lambda state: state.iteration == 59]).fit(X, Y).model_
    estimator.set_params(callbacks=None)
    for first in broken, whole:
        assert file_bytes(estimator.fit(X, Y, init_model=first)) == expected
    assert estimator.fit(*VALID, init_model=broken).model_.n_rounds == 60 + whole.n_rounds


def test_a_checkpoint_ends_as_the_fitted_model(tmp_path):
    estimator = make_estimator(**STOPPING, callbacks=[Checkpoint(tmp_path / "model.json")])
    estimator.fit(X, Y, eval_set=VALID)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [file_bytes(estimator)]
    assert load(tmp_path / "model.json").best_iteration == estimator.best_iteration


@pytest.mark.parametrize("name", ["absent/model.json", ".", "model.onnx", "long" * 100])
def test_a_checkpoint_tests_its_path_before_the_first_round(name, tmp_path):
    states = []
    with pytest.raises(ValueError, match="Checkpoint cannot write"):
        make_estimator(callbacks=[states.append, Checkpoint(tmp_path / name)]).fit(X, Y)
    assert not states


def test_several_quantiles_are_scored_by_their_pinball_losses():
    levels, weights = [0.1, 0.5, 0.9], np.arange(200) % 3
    estimator = make_estimator(objective="quantile", quantile_alpha=levels).fit(X, Y)
    expected = [
        metrics.d2_pinball_score(Y, own, alpha=level, sample_weight=weights)
        for own, level in zip(estimator.predict(X).T, levels, strict=True)
    ]
    assert estimator.score(X, Y, weights) == pytest.approx(np.mean(expected))
    with pytest.raises(ValueError, match="quantile_alpha"):
        estimator.set_params(quantile_alpha=None).score(X, Y)
