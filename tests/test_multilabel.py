"""The classifier on a y with a column of 0 and 1 for each label."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import f1_score, log_loss, make_scorer, roc_auc_score

from tables import make_table
from tritonboost import Dataset, SearchCV, TritonBoostClassifier, TritonBoostRegressor

X, _y = make_table(n_rows=300, n_features=4)
Y = np.c_[_y > np.median(_y), X[:, 1] > 0.5, X[:, 2] * X[:, 3] > 0].astype(np.int8)
SMALL = dict(n_estimators=5, max_depth=3, device="cpu")


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
def test_each_label_gets_its_own_log_loss(strategy):
    fitted = TritonBoostClassifier(multi_strategy=strategy, **SMALL).fit(X, Y, eval_set=[(X, Y)])
    regressor = TritonBoostRegressor(objective="logloss", multi_strategy=strategy, **SMALL)
    probabilities = fitted.predict_proba(X)
    np.testing.assert_allclose(probabilities, regressor.fit(X, Y).predict(X), rtol=1e-12)
    np.testing.assert_allclose(np.exp(fitted.predict_log_proba(X)), probabilities)
    np.testing.assert_array_equal(fitted.predict(X), fitted.decision_function(X) > 0)
    assert fitted.classes_.tolist() == [0, 1, 2]
    assert fitted.score(X, Y) == (fitted.predict(X) == Y).all(axis=1).mean()
    assert fitted.predict(X[:0]).shape == (0, 3)
    loss = fitted.evals_result_["validation_0"]["logloss"][-1]
    assert loss == pytest.approx(log_loss(Y.ravel(), probabilities.ravel()), rel=1e-5)


@pytest.mark.parametrize("form", [csr_array, pd.DataFrame, np.bool_, np.float32])
def test_predictions_have_the_type_of_y(form):
    fitted = pickle.loads(pickle.dumps(TritonBoostClassifier(**SMALL).fit(X, form(Y))))
    assert fitted.predict(X).dtype == (form if form in (np.bool_, np.float32) else np.int8)
    np.testing.assert_array_equal(
        fitted.predict(X), TritonBoostClassifier(**SMALL).fit(X, Y).predict(X)
    )


def test_a_label_that_no_row_has_is_never_predicted():
    fitted = TritonBoostClassifier(**SMALL).fit(X, Y * [1, 0, 1])
    assert fitted.predict_proba(X)[:, 1].max() < 1e-3


def test_a_search_scores_it_as_scikit_learn_does():
    scoring = ["f1_macro", "roc_auc"]
    splits = [(np.arange(200), np.arange(200, 300))]
    search = SearchCV(TritonBoostClassifier(**SMALL), {}, cv=splits, scoring=scoring, refit=False)
    results, held = (
        search.set_params(refit="roc_auc").fit(X, Y).cv_results_,
        search.out_of_fold_[200:],
    )
    assert results["mean_test_roc_auc"][0] == pytest.approx(roc_auc_score(Y[200:], held))
    expected = f1_score(Y[200:], held > 0.5, average="macro")
    assert results["mean_test_f1_macro"][0] == pytest.approx(expected)


def test_a_regressor_continues_its_model():
    start = TritonBoostClassifier(**SMALL).fit(X, Y)
    resumed = TritonBoostRegressor(objective="logloss", **SMALL).fit(X, Y, init_model=start)
    unbroken = TritonBoostClassifier(**SMALL | {"n_estimators": 10}).fit(X, Y)
    np.testing.assert_allclose(resumed.predict(X), unbroken.predict_proba(X), rtol=1e-12)


@pytest.mark.parametrize(
    ("y", "watched", "parameters", "message"),
    [
        (Y * 2, None, {}, "must hold only 0 and 1"),
        (Y.astype(str), None, {}, "must hold only 0 and 1"),
        (Y, None, {"objective": "softmax"}, "softmax picks one"),
        (Y, None, {"class_weight": "balanced"}, "class_weight needs y to have one column"),
        (Y, None, {"pos_label": 0}, "pos_label is for"),
        (Y, Y[:, 0], {}, "y of validation_0 has 1 columns"),
        (Y[:, 0], Y, {}, "y of validation_0 has 3 columns"),
        (Y.sum(axis=1), Y, {}, "y of validation_0 has 3 columns"),
    ],
)
def test_what_makes_no_sense_is_refused(y, watched, parameters, message):
    eval_set = None if watched is None else [(X, watched)]
    with pytest.raises(ValueError, match=message):
        TritonBoostClassifier(**SMALL, **parameters).fit(X, y, eval_set=eval_set)


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_scorers_get_both_of_two_labels(method):
    fitted = TritonBoostClassifier(**SMALL).fit(X, Y[:, :2])
    found = make_scorer(roc_auc_score, response_method=method)(fitted, X, Y[:, :2])
    assert found == pytest.approx(roc_auc_score(Y[:, :2], fitted.predict_proba(X)))


def test_labels_in_another_order_are_matched_in_batches_and_refused_in_an_evaluation_set():
    named = pd.DataFrame(Y, columns=list("abc"))
    turned, other = named[list("cab")], named.rename(columns={"c": "d"})
    data = Dataset.from_batches(lambda: [(X[:99], named[:99]), (X[99:], turned[99:])], device="cpu")
    streamed, whole = (TritonBoostClassifier(**SMALL).fit(*each) for each in [(data,), (X, Y)])
    np.testing.assert_array_equal(streamed.predict_proba(X), whole.predict_proba(X))
    with pytest.raises(ValueError, match=r"In batch 1: y has the columns \['a', 'b', 'd'\]"):
        Dataset.from_batches(lambda: [(X, named), (X, other)], device="cpu")
    with pytest.raises(ValueError, match=r"eval_set\[0\] has the columns \['c', 'a', 'b'\]"):
        whole.fit(X, named, eval_set=[(X, turned)])
