import numpy as np
import pytest
import torch
from scipy.special import expit, softmax

from tables import HAS_GPU, TASKS, make_estimator, make_table, make_weights


@pytest.mark.parametrize("objective", ["huber", "absolute_error", "quantile"])
def test_robust_losses_start_near_targets_far_from_zero_and_fall(objective):
    X, y = make_table()
    estimator = make_estimator(objective=objective, n_estimators=20).fit(
        X, y + 1e4, eval_set=(X, y + 1e4)
    )
    (scores,) = estimator.evals_result_["validation_0"].values()
    assert scores[-1] < 0.6 * scores[0] < 1


@pytest.mark.parametrize(
    ("objective", "y", "domain"),
    [("poisson", -1, "of 0 or more"), ("tweedie", -1, "of 0 or more"), ("gamma", 0, "above 0")],
)
def test_targets_outside_the_domain_are_errors_that_name_the_set(objective, y, domain):
    X, estimator = [[0], [1]], make_estimator(objective=objective)
    with pytest.raises(
        ValueError, match=f"{objective} needs y {domain}, but y of the training set"
    ):
        estimator.fit(X, [1, y])
    with pytest.raises(ValueError, match=f"needs y {domain}, but y of validation_1"):
        estimator.fit(X, [1, 2], eval_set=[(X, [1, 1]), (X, [1, y])])


def test_counts_that_are_all_zero_are_predicted():
    X, _ = make_table()
    assert make_estimator(objective="poisson").fit(X, np.zeros(len(X))).predict(X).max() < 1e-20


def test_several_targets_are_fitted_as_each_would_be_alone():
    X, y = make_table()
    Y = np.stack([y > 0, X[:, 1] > 1], axis=1)
    estimator = make_estimator(objective="logloss")
    alone = [estimator.fit(X, column).predict(X) for column in Y.T]
    np.testing.assert_allclose(estimator.fit(X, Y).predict(X), np.stack(alone, axis=1), rtol=1e-6)


@pytest.mark.parametrize("task", TASKS)
def test_a_function_equals_the_objective_that_it_spells_out(task):
    def objective(y, raw):
        if task == "regression":
            raw -= y  # its own copy
            return raw, np.ones_like(y)
        if task == "binary":
            return expit(raw) - y, expit(raw) * expit(-raw)
        p = softmax(raw, axis=1)
        return p - np.eye(3)[y.astype(int)], 2 * p * (1 - p)

    X, y = make_table(task, levels=10)
    custom, built_in = (
        make_estimator(task, **parameters).fit(X, y, make_weights(len(y))).model_.predict(X)
        for parameters in ({"objective": objective}, {"base_score": 0.5})
    )
    np.testing.assert_allclose(custom, built_in, atol=1e-5)


def test_a_function_gets_arrays_of_the_backends_kind(on_triton):
    seen = []

    def objective(y, raw):
        seen.extend([y, raw])
        return raw - y, 0 * y + 1

    make_estimator(objective=objective, device=on_triton, max_depth=1).fit(*make_table(n_rows=20))
    assert len(seen) == 10
    assert all(isinstance(each, torch.Tensor) and each.is_cuda == HAS_GPU for each in seen)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (dict(objective=lambda y, raw: raw), "two arrays"),
        (dict(objective=lambda y, raw: (raw[1:], raw)), r"shape \(299,\), not \(300,\)"),
        (dict(objective=lambda y, raw: (raw * np.nan, raw)), "gave NaN"),
        (dict(objective="quantile", leaf_estimation_iterations=2), "must be 1"),
        (dict(objective="huber", scale_pos_weight=2), "does not apply"),
        (dict(objective="gamma", base_score=0), "base_score must be"),
        (dict(base_score=[1, 2]), "base_score must be one number"),
    ],
)
def test_bad_options_are_errors_that_say_why(parameters, message):
    X, y = make_table()
    with pytest.raises(ValueError, match=message):
        make_estimator(**parameters).fit(X, np.exp(y))


def test_a_base_margin_of_the_wrong_shape_is_an_error():
    X, y = make_table("multiclass")
    with pytest.raises(ValueError, match="1 columns, but the model has 3"):
        make_estimator("multiclass").fit(X, y, base_margin=np.zeros(len(y)))
    with pytest.raises(ValueError, match="base_margin must have 3"):
        make_estimator("multiclass").fit(X, y).predict(X, base_margin=np.zeros(len(y)))
