"""Evaluation sets, early stopping, callbacks, resuming, progress and interruption."""

import _thread
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from scenarios import SMALL
from tables import HAS_GPU, TASKS, file_bytes, make_estimator, make_table, make_weights
from tritonboost import load
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.callback import Checkpoint, EarlyStopping, TrainingCallback
from tritonboost.training import history, progress


def stopped_fit(task="regression", **parameters):
    X, y = make_table(task, 400)
    estimator = make_estimator(task, n_estimators=500, max_depth=5, **parameters)
    return estimator.fit(X[:200], y[:200], eval_set=[(X[:200], y[:200]), (X[200:], y[200:])]), X


@pytest.mark.parametrize(("metric", "best"), [("logloss", np.argmin), ("auc", np.argmax)])
def test_early_stopping_watches_the_last_metric_of_the_last_set(metric, best):
    estimator, _ = stopped_fit("binary", eval_metric=["error", metric], early_stopping_rounds=7)
    scores = estimator.evals_result_["validation_1"][metric]
    assert estimator.best_iteration_ == best(scores) == len(scores) - 8
    assert estimator.best_score == scores[-8] and estimator.model_.n_rounds == len(scores)


def test_the_best_round_is_used_by_every_interface(tmp_path):
    estimator, X = stopped_fit(early_stopping_rounds=5)
    estimator.save_model(tmp_path / "model.json")
    (fresh := make_estimator()).load_model(tmp_path / "model.json")
    expected = estimator.model_.predict(X, rounds=(0, estimator.best_iteration + 1))
    for each in estimator, estimator.model_, load(tmp_path / "model.json"), fresh:
        np.testing.assert_array_equal(each.predict(X), expected)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(each)).predict(X), expected)
    np.testing.assert_array_equal(estimator.predict(X, iteration_range=(0, 0)), expected)
    assert (estimator.predict(X, iteration_range=(0, estimator.model_.n_rounds)) != expected).any()


def test_the_early_stopping_callback_has_more_choices():
    rule = EarlyStopping(3, "rmse", "validation_0", min_delta=0.05, save_best=True)
    estimator, _ = stopped_fit(eval_metric=["rmse", "mae"], callbacks=[rule])
    scores = estimator.evals_result_["validation_0"]["rmse"]
    assert estimator.model_.n_rounds == estimator.best_iteration + 1 == len(scores) - 3
    assert 0 < scores[-4] - scores[-1] <= 0.05


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_scores_are_those_of_the_predictions_at_any_scale(scale):
    X, y = make_table(missing=0.1)
    y, weights, offsets = y * scale, make_weights(300), X[:, 1] * scale
    estimator = make_estimator(eval_metric=["rmse", metrics.mean_absolute_error]).fit(
        X[:100],
        y[:100],
        eval_set=(X, y),
        sample_weight_eval_set=[weights],
        base_margin_eval_set=[offsets],
    )
    predictions = estimator.predict(X, base_margin=offsets)
    expected = [
        function(y.astype(np.float64), predictions, sample_weight=weights)
        for function in (metrics.root_mean_squared_error, metrics.mean_absolute_error)
    ]
    found = estimator.evals_result_["validation_0"]
    np.testing.assert_allclose(
        [found["rmse"][-1], found["mean_absolute_error"][-1]], expected, rtol=1e-6
    )


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_function_as_metric_gets_probabilities(task, on_triton):
    X, y = make_table(task, 100, 2)
    own = "logloss" if task == "binary" else "mlogloss"
    estimator = make_estimator(
        task, eval_metric=[own, metrics.log_loss], device=on_triton, max_depth=1
    )
    scores = estimator.fit(X, y, eval_set=(X, y)).evals_result_["validation_0"]
    np.testing.assert_allclose(scores["log_loss"], scores[own], rtol=1e-6)


def test_an_evaluation_set_is_matched_by_column_name_and_label():
    X, y = make_table("multiclass")
    frame, labels = pd.DataFrame(X, columns=list("abcd")), np.array(["x", "y", "z"])[y]
    rows = y > 0
    estimator = make_estimator("multiclass", eval_metric="merror")
    estimator.fit(frame, labels, eval_set=[(frame.iloc[rows, ::-1], labels[rows])])
    error = estimator.evals_result_["validation_0"]["merror"][-1]
    assert error == pytest.approx(1 - estimator.score(frame[rows], labels[rows]))


X4, Y4 = np.arange(4.0)[:, None], [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("parameters", "options", "message"),
    [
        ({}, dict(eval_set=[(X4, [0, np.nan, 1, 1])]), "y of validation_0 is NaN.* row 1"),
        ({}, dict(eval_set=[(X4, [0, 1, 5, 1])]), "validation_0 has the label 5"),
        ({}, dict(eval_set=[(np.ones((4, 2)), Y4)]), "expecting 1 features"),
        ({}, dict(eval_set=[X4, Y4]), r"list of \(X, y\) pairs"),
        ({}, dict(eval_set=(X4, Y4), sample_weight_eval_set=[Y4, Y4]), "has 2 entries"),
        (dict(eval_metric="auc"), dict(eval_set=(X4, [1] * 4)), "auc needs two classes"),
        (dict(eval_metric="acu"), dict(eval_set=(X4, Y4)), "eval_metric must be one of"),
        (dict(eval_metric="merror"), dict(eval_set=(X4, Y4)), "cannot score logloss"),
        (dict(eval_metric="rmse@2"), dict(eval_set=(X4, Y4)), "take @number"),
        (dict(early_stopping_rounds=3), {}, "needs an eval_set"),
        (dict(callbacks=print), {}, "list of callables"),
        (dict(callbacks=[3]), {}, "list of callables"),
        ({}, dict(init_model=make_estimator().fit(X4, Y4)), "belongs to a TritonBoostRegressor"),
        ({}, dict(init_model=3), "init_model must be"),
    ],
)
def test_bad_options_are_errors_that_say_why(parameters, options, message):
    with pytest.raises(ValueError, match=message):
        make_estimator("binary", **parameters).fit(X4, Y4, **options)


def test_a_callback_sees_each_round_and_may_stop_the_fit():
    X, y = make_table()
    states = []
    estimator = make_estimator(callbacks=[lambda state: state.iteration == 2, states.append])
    estimator.fit(X, y, eval_set=(X, y))
    assert [state.iteration for state in states] == [0, 1, 2] and estimator.model_.n_rounds == 3
    assert states[0].evals_result == estimator.evals_result_
    np.testing.assert_array_equal(
        states[1].model.predict(X), estimator.predict(X, iteration_range=(0, 2))
    )


def test_callbacks_in_xgboosts_style_are_called_in_its_order():
    calls = []

    class Recorder(TrainingCallback):
        def before_training(self, model):
            calls.append(("start", model.n_rounds))

        def before_iteration(self, model, epoch, evals_log):
            calls.append(("before", epoch))
            return epoch == 1

        def after_iteration(self, model, epoch, evals_log):
            calls.append(("after", epoch))

        def after_training(self, model):
            calls.append(("end", model.n_rounds))

    make_estimator(callbacks=[Recorder()]).fit(*make_table())
    assert calls == [("start", 0), ("before", 0), ("after", 0), ("before", 1), ("end", 1)]


@pytest.mark.parametrize(
    "name", ["fast", "missing", "sampled", "quantiles", "symmetric", "poisson"]
)
def test_a_resumed_fit_equals_an_unbroken_one(name, monkeypatch):
    monkeypatch.setattr(history, "_RING_NODES", 21)
    scenario = SMALL[name]
    unbroken = scenario.fit(n_estimators=8)
    monkeypatch.setattr(scenario, "resumed", True)
    assert file_bytes(scenario.fit(n_estimators=4)) == file_bytes(unbroken)


@pytest.mark.parametrize("task", TASKS)
def test_a_checkpoint_survives_a_crash(task, tmp_path):
    X, y = make_table(task)
    path, parameters = tmp_path / "model.json", dict(subsample=0.5, precision="fast")
    callbacks = [Checkpoint(path, every=3), lambda state: 1 / (state.iteration - 7) > 1]
    with pytest.raises(ZeroDivisionError):
        make_estimator(task, n_estimators=10, callbacks=callbacks, **parameters).fit(X, y)
    resumed = make_estimator(task, n_estimators=4, **parameters).fit(X, y, init_model=path)
    assert file_bytes(resumed) == file_bytes(
        make_estimator(task, n_estimators=10, **parameters).fit(X, y)
    )


def test_a_model_continues_on_other_rows_with_fewer_classes():
    X, y = make_table("multiclass", 600)
    first = make_estimator("multiclass").fit(X[:300], y[:300])
    rows = np.flatnonzero(y < 2)[-200:]
    second = make_estimator("multiclass").fit(X[rows], y[rows], init_model=first.model_)
    np.testing.assert_array_equal(
        second.predict_proba(X, iteration_range=(0, 5)), first.predict_proba(X)
    )
    assert second.score(X[rows], y[rows]) > first.score(X[rows], y[rows])


@pytest.mark.parametrize(
    ("verbose", "rounds"), [(None, []), (False, []), (True, range(5)), (3, [0, 3, 4])]
)
def test_verbose_prints_scores(verbose, rounds, capsys):
    X, y = make_table()
    make_estimator().fit(X, y, eval_set=(X, y), verbose=verbose)
    out, error = capsys.readouterr()
    assert [line.split(":")[0] for line in out.splitlines()] == [
        f"[{each}]\tvalidation_0-rmse" for each in rounds
    ]
    assert error == ""


@pytest.mark.parametrize(("quiet_seconds", "is_shown"), [(0, True), (1000, False)])
def test_a_terminal_shows_a_bar_on_long_fits(quiet_seconds, is_shown, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", quiet_seconds)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    make_estimator().fit(*make_table())
    assert ("/5 [" in capsys.readouterr().err) == is_shown


def test_ctrl_c_ends_a_fit_and_leaves_the_process_usable(request):
    # A shell's background job ignores the signal, and this fit would never end there.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    X, y = make_table()
    estimator = make_estimator(device="cuda" if HAS_GPU else "cpu")
    expected = file_bytes(estimator.fit(X, y))
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        estimator.set_params(n_estimators=10**9).fit(X, y)
    assert file_bytes(estimator) == expected
    assert file_bytes(estimator.set_params(n_estimators=5).fit(X, y)) == expected


def test_a_callbacks_class_is_not_taken_for_one():
    with pytest.raises(ValueError, match="the class EarlyStopping"):
        make_estimator(callbacks=[EarlyStopping]).fit(*make_table())


def test_a_rate_for_each_round_equals_fits_that_continue_each_other():
    (X, y), rates, continued = make_table(), [0.9, 0.1, 0.4], None
    for rate in rates:
        step = make_estimator(n_estimators=1, learning_rate=rate)
        continued = step.fit(X, y, init_model=continued)
    scheduled = make_estimator(n_estimators=None, learning_rate=np.array(rates)).fit(X, y)
    assert file_bytes(scheduled) == file_bytes(continued)


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_each_output_keeps_its_own_limit_when_trees_grow_in_turn(method, monkeypatch):
    monkeypatch.setattr(NumPyBackend, "batch_bytes", 1)
    X, y = make_table()
    estimator = make_estimator(n_estimators=1, learning_rate=1, base_score=0, tree_method=method)
    estimator.set_params(max_delta_step=[0.125, 0.5]).fit(X, np.c_[y, y])
    assert np.abs(estimator.predict(X)).max(axis=0).tolist() == [0.125, 0.5]
