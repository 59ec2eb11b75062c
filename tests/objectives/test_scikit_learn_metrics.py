"""The metrics that take scikit-learn's names give its scores."""

from functools import partial

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score, r2_score

from replacing import replacing_ops
from tables import make_estimator, make_table, make_weights
from tritonboost_kernels.testing import checked

OF_CLASSES = {
    "balanced_accuracy": balanced_accuracy_score,
    **{f"f1_{each}": partial(f1_score, average=each) for each in ("macro", "micro", "weighted")},
}


def fit_and_compare(estimator, X, y, valid, functions, weights=None, output="class", **tolerance):
    estimator.set_params(eval_metric=list(functions))
    estimator.fit(X, y, eval_set=[valid], sample_weight_eval_set=[weights])
    stages = list(estimator.model_.staged_predict(valid[0], output=output))
    for name, function in functions.items():
        expected = [function(valid[1], each, sample_weight=weights) for each in stages]
        assert len(set(expected)) > 1
        found = estimator.evals_result_["validation_0"][name]
        np.testing.assert_allclose(found, expected, **tolerance or {"rtol": 1e-12})


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("task", "pos_label"), [("binary", "ant"), ("binary", "bee"), ("multiclass", None)]
)
def test_scores_of_classes(task, pos_label, weighted):
    labels = np.array(["ant", "bee", "cat"])
    (X, y), (X_valid, y_valid) = make_table(task), make_table(task, seed=1)
    f1 = partial(f1_score, pos_label=pos_label) if pos_label else OF_CLASSES["f1_macro"]
    weights = (make_weights(300) ** 9).astype(np.float64) if weighted else None  # over ten decades
    fit_and_compare(
        make_estimator(task, pos_label=pos_label), X, labels[y], (X_valid, labels[y_valid]),
        OF_CLASSES | {"f1": f1}, weights,
    )  # fmt: skip


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_classes_that_the_set_lacks():
    X, y = make_table("multiclass")
    y[0] = 3  # never predicted, whereas class 1 is
    kept = (y == 0) | (y == 2)
    fit_and_compare(make_estimator("multiclass"), X, y, (X[kept], y[kept]), OF_CLASSES)


@pytest.mark.parametrize(
    ("parameters", "change"),
    [
        ({}, lambda y: y),
        ({}, lambda y: y + 1e9),
        ({}, lambda y: y * 1e-20),
        ({}, lambda y: np.column_stack([y, 100 * y**2])),
        ({"objective": "poisson"}, np.exp),
        ({"objective": "gamma"}, lambda y: y + 1e7),
    ],
    ids=["plain", "far", "tiny", "two targets", "log link", "far under a log link"],
)
def test_r_squared(parameters, change):
    (X, y), (X_valid, y_valid) = make_table(), make_table(seed=1)
    fit_and_compare(
        make_estimator(**parameters), X, change(y.astype(float)),
        (X_valid, change(y_valid.astype(float))), {"r2": r2_score},
        make_weights(300).astype(float), "value", atol=1e-6,
    )  # fmt: skip


@pytest.mark.parametrize("constant", [2.5, 3.0])
def test_r_squared_of_a_constant(constant):
    X, valid = make_table()[0], np.full(300, constant)
    fitted = make_estimator(eval_metric="r2").fit(X, np.full(300, 2.5), eval_set=[(X, valid)])
    assert fitted.evals_result_["validation_0"]["r2"][-1] == r2_score(valid, fitted.predict(X))


@pytest.mark.parametrize(
    ("task", "metric"), [("regression", "r2"), ("binary", "f1"), ("binary", "balanced_accuracy")]
)
def test_early_stopping_seeks_the_highest(task, metric):
    estimator = make_estimator(task, n_estimators=40, eval_metric=metric, early_stopping_rounds=4)
    estimator.fit(*make_table(task), eval_set=[make_table(task, seed=1)])
    assert estimator.best_iteration_ == np.argmax(estimator.evals_result_["validation_0"][metric])
    assert estimator.best_iteration_ > 0


@pytest.mark.parametrize(
    ("task", "metric"), [("regression", "r2"), ("binary", "f1"), ("multiclass", "f1")]
)
def test_the_kernels_give_the_same_sums(task, metric):
    X, y = make_table(task, n_rows=50)
    with replacing_ops(**{op: checked(op, config=0) for op in ("sum_losses", "apply_link")}):
        fitted = make_estimator(task, n_estimators=1, eval_metric=metric).fit(
            X, y, eval_set=[(X, y)]
        )
    assert 0 < fitted.evals_result_["validation_0"][metric][0] <= 1


def test_what_cannot_be_scored_is_refused():
    X, y = make_table("binary")
    for estimator, targets, message in [
        (make_estimator(), y, "cannot score"),
        (make_estimator(objective="logloss"), y / 2, "one column of classes"),
        (make_estimator("binary"), np.array(["cat", "dog"])[y], "pos_label"),
    ]:
        with pytest.raises(ValueError, match=message):
            estimator.set_params(eval_metric="f1").fit(X, targets, eval_set=[(X, targets)])
