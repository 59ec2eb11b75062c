"""Pilots choose a default fit's trees and rounds, from its training rows alone."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from tables import file_bytes, make_categories, make_table
from tritonboost import (
    Dataset,
    SearchCV,
    TritonBoostClassifier,
    TritonBoostRegressor,
    fit_many,
    pilot,
)
from tritonboost.defaults import PilotResult, Precedent, Shape
from tritonboost.parameters import resolve_parameters

N_ROWS = 2500  # for which the rule gives 250 rounds


def make_noise(n_classes=2, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(N_ROWS, 4)), random.integers(n_classes, size=N_ROWS)


def make_branches(n_rows, seed=0):
    """y from a deep tree whose nodes all ask their own questions, as symmetric trees cannot."""
    X, node = np.random.default_rng(seed).random((n_rows, 20)) < 0.5, np.zeros(n_rows, int)
    random, y = np.random.default_rng(9), np.zeros(n_rows)
    for level in range(8):
        node = 2 * node + X[np.arange(n_rows), random.integers(20, size=2**level)[node]]
        y += random.normal(size=2 ** (level + 1))[node]
    return X, y


@pytest.fixture
def pilots(monkeypatch):
    """The runs of all pilots that have trained."""
    seen, train = [], pilot.train
    monkeypatch.setattr(pilot, "train", lambda runs, *more: seen.extend(runs) or train(runs, *more))
    return seen


@pytest.mark.parametrize(
    ("found", "policy", "n_rounds"),
    [
        (PilotResult(False, 15), "symmetric", 375),
        (PilotResult(False, 0.3), "symmetric", 125),
        (PilotResult(False, 600), "symmetric", 1200),
        (PilotResult(True, 16), "depthwise", 300),
        (PilotResult(True, 40), "depthwise", 600),
    ],
)
def test_a_pilot_changes_the_trees_and_the_rounds_but_not_the_rate(found, policy, n_rounds):
    shape, precedent = Shape("regression", 10_000, 20), Precedent(True, 10_000, pilot=found)
    used = resolve_parameters({}, "squared_error", shape, precedent)
    assert (used.grow_policy, used.n_estimators, used.learning_rate) == (policy, n_rounds, 0.08)


def test_noise_gets_few_rounds_and_is_fitted_far_less(monkeypatch):
    piloted, (X, y) = TritonBoostClassifier().fit(*make_noise(3)), make_noise(3, seed=1)
    monkeypatch.setattr(pilot, "LEAST_PILOT_ROWS", 10_000)
    plain = TritonBoostClassifier().fit(*make_noise(3))
    harm, most = (log_loss(y, each.predict_proba(X)) - np.log(3) for each in (piloted, plain))
    assert piloted.params_["n_estimators"] < 250 / 2
    assert harm < most / 2


def test_copies_do_not_pass_for_signal():
    X, y = (np.concatenate([each] * 3) for each in make_noise())
    used = TritonBoostClassifier().fit(X, y).params_
    assert used["grow_policy"] == "symmetric"
    assert used["n_estimators"] < 433 / 2  # of the rule's for so many rows


def test_fine_structure_gets_deep_trees_and_is_fitted_better_for_them(monkeypatch):
    X, y = make_branches(6000)
    X_new, y_new = make_branches(3000, seed=2)
    piloted = TritonBoostRegressor().fit(X, y)
    monkeypatch.setattr(pilot, "LEAST_PILOT_ROWS", 10_000)
    plain = TritonBoostRegressor().fit(X, y)
    assert [each.params_["max_depth"] for each in (piloted, plain)] == [8, 6]
    assert piloted.score(X_new, y_new) > plain.score(X_new, y_new)
    assert file_bytes(TritonBoostRegressor(**piloted.params_).fit(X, y)) == file_bytes(piloted)


@pytest.mark.parametrize(("deep", "wins"), [(-9.1, True), (-9.01, False), (-8.9, False)])
def test_a_log_likelihood_below_zero_is_judged_by_its_gain(deep, wins, pilots):
    X, y = make_noise()
    TritonBoostRegressor(n_estimators=1, objective="gamma").fit(X, 1e-4 * (1 + y))
    assert pilot._wins_clearly(deep, [-8, -9], pilots[0]) == wins


def test_a_resumed_fit_and_one_on_a_dataset_equal_the_plain_one():
    X, y = make_categories("binary", N_ROWS)
    whole = TritonBoostClassifier().fit(X, y)
    begun = TritonBoostClassifier(n_estimators=7).fit(X, y, eval_set=[(X[:50], y[:50])])
    assert file_bytes(TritonBoostClassifier().fit(X, y, init_model=begun)) == file_bytes(whole)
    assert file_bytes(TritonBoostClassifier().fit(Dataset(X, y))) == file_bytes(whole)


def test_fits_on_the_same_rows_share_a_pilot(pilots):
    data, given = Dataset(*make_noise()), [{}, {"random_state": 3}, {"subsample": 0.5}]
    fitted = fit_many([TritonBoostClassifier(**each) for each in given], data)
    assert len(pilots) == 1
    for own, estimator in zip(given, fitted, strict=True):
        assert file_bytes(estimator) == file_bytes(TritonBoostClassifier(**own).fit(data))


@pytest.mark.parametrize(
    ("grid", "n_pilots"), [({"reg_lambda": [1, 9]}, 3), ({"learning_rate": [None, 0.1]}, 0)]
)
def test_each_fold_has_its_own_pilot_unless_a_candidate_shapes_the_trees(grid, n_pilots, pilots):
    X, y = np.random.default_rng(0).normal(size=(4200, 2)), np.arange(4200) % 3 == 0
    SearchCV(TritonBoostClassifier(n_estimators=2), grid, cv=2).fit(X, y)
    assert len(pilots) == n_pilots


@pytest.mark.parametrize(
    "given", [{"max_depth": 6}, {"objective": lambda y, raw: (raw - y, np.ones(N_ROWS))}]
)
def test_own_trees_and_own_objectives_have_no_pilot(given, pilots):
    TritonBoostRegressor(n_estimators=2, **given).fit(*make_table(n_rows=N_ROWS))
    assert not pilots


@pytest.mark.parametrize("row", range(5))
def test_a_single_row_of_its_kind_is_never_held_out(row, pilots):
    X, y = make_noise()
    y[row] = 2
    TritonBoostClassifier(n_estimators=1).fit(X, y)
    TritonBoostRegressor(n_estimators=1, objective="poisson").fit(X, y // 2)
    assert [each.data.metadata.targets.max() for each in pilots[:2]] == [2, 1]


def test_settings_of_metrics_and_of_the_positive_class_reach_the_fit(pilots):
    X, y = make_noise()
    TritonBoostRegressor(n_estimators=1, eval_metric="mphe", huber_slope=2).fit(X, y)
    given = dict(n_estimators=1, scale_pos_weight=9, pos_label="a")
    TritonBoostClassifier(**given).fit(X, np.array(["a", "b"])[y])
    held = pilots[1].evaluation_sets[0].metadata
    np.testing.assert_array_equal(held.weights, np.where(held.targets[0] == 0, 9, 1))


def test_a_far_offset_in_y_does_not_change_the_choice():
    X, y = make_table(n_rows=N_ROWS)
    near, far = (TritonBoostRegressor().fit(X, y.astype(float) + each) for each in (0, 1e10))
    assert far.params_["n_estimators"] == pytest.approx(near.params_["n_estimators"], rel=0.3)
    assert far.score(X, y.astype(float) + 1e10) == pytest.approx(near.score(X, y), abs=0.02)
