"""The rule of docs/defaults.md, and what it must leave alone."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

from tables import file_bytes, make_estimator, make_qid, make_table
from tritonboost import TritonBoostRegressor, parameters
from tritonboost.defaults import Shape
from tritonboost.parameters import Parameters, resolve_parameters

SMALL = Shape("regression", 10_000, 20)
SYMMETRIC = Parameters(grow_policy="symmetric", min_child_weight=0)
SAMPLED = Parameters(subsample=0.8, colsample_bylevel=0.5)


def resolve(shape=SMALL, **given):
    return resolve_parameters(given, "squared_error", shape)


@pytest.mark.parametrize(
    ("shape", "trees", "rounds", "rate"),
    [
        (SMALL, SYMMETRIC, 500, 0.08),
        (Shape("regression", 1, 1), SYMMETRIC, 200, 0.08),
        (Shape("binary", 10_000, 500), replace(SYMMETRIC, reg_lambda=3), 500, 0.04),
        (Shape("binary", 30_625, 20), replace(SYMMETRIC, reg_lambda=3), 875, 0.05),
        (Shape("binary", 90_000, 20), replace(SYMMETRIC, reg_lambda=3), 1000, 0.09),
        (Shape("multiclass", 10_000, 20, n_classes=4), replace(SYMMETRIC, reg_lambda=3), 500, 0.08),
        (Shape("multiclass", 10_000, 20, n_classes=26), SYMMETRIC, 500, 0.15),
        (Shape("ranking", 90_000, 20), SYMMETRIC, 1000, 0.06),
        (Shape("binary", 10_000, 501), SAMPLED, 500, 0.02),
        (Shape("binary", 10_000, 1, has_text=True), SAMPLED, 500, 0.02),
        (Shape("binary", 1_000_000, 20), replace(SAMPLED, max_depth=8), 1000, 0.1),
        (Shape("regression", 100_000_000, 20), replace(SAMPLED, max_depth=8), 1000, 0.2),
    ],
)
def test_with_nothing_set_the_shape_decides(shape, trees, rounds, rate):
    assert resolve(shape) == replace(trees, n_estimators=rounds, learning_rate=rate)


@pytest.mark.parametrize("shape", [SMALL, Shape("binary", 10**7, 900, True)])
def test_rounds_rate_and_depth_turn_the_rule_off(shape):
    given = dict(n_estimators=700, learning_rate=0.5, max_depth=4)
    assert resolve(shape, **given) == Parameters(**given)


@pytest.mark.parametrize(
    ("given", "filled"),
    [
        (dict(n_estimators=100, max_depth=4), dict(learning_rate=0.3)),
        (dict(n_estimators=10_000, max_depth=4), dict(learning_rate=0.3)),
        (dict(learning_rate=0.05), dict(n_estimators=400)),
        (dict(learning_rate=1), dict(n_estimators=100)),
        (dict(learning_rate=0), dict(n_estimators=5000)),
        (dict(gamma=1), dict(n_estimators=100, learning_rate=0.3)),
        (dict(colsample_bynode=0.5), dict(n_estimators=100, learning_rate=0.3)),
        (dict(tree_method="exact"), dict(n_estimators=100, learning_rate=0.3)),
        (dict(grow_policy="symmetric"), dict(n_estimators=133, learning_rate=0.3)),
    ],
)
def test_a_set_parameter_keeps_xgboosts_trees(given, filled):
    assert resolve(**given) == Parameters(**given, **filled)


def test_what_is_set_beats_the_rule():
    assert resolve(reg_lambda=9, subsample=0.3) == replace(resolve(), reg_lambda=9, subsample=0.3)


def test_what_the_rule_leaves_is_as_in_xgboost():
    X, y = make_table(n_rows=100)
    explicit = TritonBoostRegressor(
        n_estimators=100, learning_rate=0.3, max_depth=6, max_bin=256, reg_lambda=1, reg_alpha=0,
        gamma=0, min_child_weight=1, max_delta_step=0, objective="reg:squarederror",
    )  # fmt: skip
    unset = TritonBoostRegressor(max_depth=6)
    assert file_bytes(unset.fit(X, y)) == file_bytes(explicit.fit(X, y))


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass", "ranking"])
def test_a_fit_tells_the_rule_its_shape(task, monkeypatch):
    shapes = []
    monkeypatch.setattr(
        parameters, "choose_defaults", lambda _, shape, *rest: shapes.append(shape) or {}
    )
    X, y = make_table(task, 60, 2)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(note="a few words")
    queries = {"qid": make_qid(60, [6])} if task == "ranking" else {}
    first = make_estimator(task, n_estimators=2, text_features=["note"]).fit(frame, y, **queries)
    make_estimator(task, n_estimators=1).fit(frame, y, init_model=first.model_, **queries)
    n_classes = {"binary": 2, "multiclass": 3}.get(task, 0)
    assert shapes == [Shape(task, 60, 3, True, n_classes)] * 2


@pytest.mark.parametrize("given", [{}, dict(max_depth=4), dict(subsample=0.5)])
@pytest.mark.parametrize("shape", [SMALL, Shape("binary", 10**6, 20)])
def test_the_rounds_decide_nothing_else(shape, given):
    for rounds in 0, 7, 100, 3000:
        expected = replace(resolve(shape, **given), n_estimators=rounds)
        assert resolve(shape, n_estimators=rounds, **given) == expected


@pytest.mark.parametrize("objective", ["squared_error", "huber"])
def test_a_fit_that_set_nothing_is_refitted_and_resumed_by_its_rounds_alone(objective):
    X, y = make_table(n_rows=200)
    make = partial(TritonBoostRegressor, objective=objective, device="cpu")
    first = make(early_stopping_rounds=1).fit(X[:100], y[:100], eval_set=(X[100:], y[100:]))
    n_rounds = first.best_iteration_ + 1
    assert 2 < n_rounds < 200
    start = make(n_estimators=2).fit(X[:100], y[:100])
    for rounds, earlier in (n_rounds, None), (n_rounds - 2, start):
        again = make(n_estimators=rounds).fit(X[:100], y[:100], init_model=earlier)
        np.testing.assert_array_equal(again.predict(X), first.predict(X))


def test_the_defaults_beat_xgboosts_on_a_smooth_target():
    xgboost = pytest.importorskip("xgboost")
    X, y = make_friedman1(3000, 6, noise=1, random_state=0)
    ours, theirs = (
        np.std(each.fit(X[:1000], y[:1000]).predict(X[1000:]) - y[1000:])
        for each in (TritonBoostRegressor(), xgboost.XGBRegressor(n_jobs=1))
    )
    assert ours < 0.85 * theirs


def test_the_rules_trees_need_no_penalty_to_stay_finite():
    X, y = make_table("binary", 30, 2)
    unset = dict(n_estimators=None, max_depth=None)
    fitted = make_estimator("binary", reg_lambda=0, **unset).fit(X, y)
    assert np.isfinite(fitted.predict(X, output_margin=True)).all() and fitted.score(X, y) == 1
