"""`class_weight` and `pos_label`."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.utils.class_weight import compute_sample_weight

from tables import file_bytes, make_estimator, make_table, make_weights

X, SIGNAL = make_table()
IS_FRAUD = SIGNAL > 1
LABELS = np.where(IS_FRAUD, "fraud", "ok")


@pytest.mark.parametrize(
    "class_weight", ["balanced", {"fraud": 5}, {"fraud": 3, "ok": 2, "new": 9}]
)
def test_class_weight_means_what_it_does_in_scikit_learn(class_weight):
    found = make_estimator("binary", class_weight=class_weight).fit(X, LABELS)
    expected = make_estimator("binary").fit(X, LABELS, compute_sample_weight(class_weight, LABELS))
    assert file_bytes(found) == file_bytes(expected)


def test_balanced_classes_have_equal_total_weights():
    y = np.digitize(SIGNAL, [-1, 1])
    estimator = make_estimator("multiclass", class_weight="balanced", n_estimators=0)
    estimator.fit(X, y, make_weights(300) * (1 + y))
    np.testing.assert_allclose(estimator.predict_proba(X[:1]), 1 / 3, rtol=1e-5)


def test_a_class_of_weight_zero_leaves_no_trace_but_its_column():
    y, weights = np.digitize(SIGNAL, [-1, 1]), np.arange(300) % 3
    estimator = make_estimator("multiclass", class_weight={0: 0, 2: 4})
    expected = file_bytes(estimator.fit(X, y, weights))
    assert estimator.classes_.tolist() == [0, 1, 2] and 0 not in estimator.predict(X)
    moved = X + 5 * ((y == 0) | (weights == 0))[:, None]
    assert file_bytes(estimator.fit(moved, y, weights)) == expected


@pytest.mark.parametrize(
    ("labels", "pos_label"),
    [(("ok", "fraud"), "fraud"), ((2, 1), 1), (("no", "Yes"), None), (("ham", "spam"), None)],
)
def test_the_positive_class_is_favoured_wherever_it_sorts(labels, pos_label):
    y = np.array(labels)[IS_FRAUD.astype(int)]
    functions = [metrics.average_precision_score, metrics.roc_auc_score]
    given = dict(scale_pos_weight=6, eval_metric=["aucpr", "error@0.8", *functions])
    named = make_estimator("binary", pos_label=pos_label, **given).fit(X, y, eval_set=(X, y))
    plain = make_estimator("binary", **given).fit(X, IS_FRAUD, eval_set=(X, IS_FRAUD))
    column = named.classes_.tolist().index(labels[1])
    np.testing.assert_allclose(
        named.predict_proba(X)[:, column], plain.predict_proba(X)[:, 1], atol=1e-5
    )
    for name, scores in plain.evals_result_["validation_0"].items():
        np.testing.assert_allclose(named.evals_result_["validation_0"][name], scores, rtol=1e-5)


def test_a_metric_that_names_its_own_class_gets_that_probability():
    metric = partial(metrics.average_precision_score, pos_label="fraud")
    estimator = make_estimator("binary", eval_metric=metric).fit(X, LABELS, eval_set=(X, LABELS))
    expected = metric(LABELS, estimator.predict_proba(X)[:, 0])
    assert estimator.evals_result_["validation_0"]["partial"][-1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (dict(scale_pos_weight=6), "scale_pos_weight depends.*pos_label"),
        (dict(eval_metric="aucpr"), "aucpr depends.*pos_label"),
        (dict(eval_metric="error@0.8"), "pos_label"),
        (dict(eval_metric=metrics.average_precision_score), "pos_label"),
        (dict(pos_label="theft"), "pos_label must be one of"),
        (dict(class_weight={"theft": 2}), "class_weight names"),
        (dict(class_weight={"ok": -1}), "class_weight.'ok'. must be"),
        (dict(class_weight=[1, 2]), "class_weight must be"),
    ],
)
def test_doubtful_and_bad_settings_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        make_estimator("binary", **parameters).fit(X, LABELS, eval_set=(X, LABELS))


@pytest.mark.parametrize("given", [dict(class_weight="balanced"), dict(pos_label=1)])
def test_the_regressor_has_no_classes(given):
    with pytest.raises(ValueError, match="is for TritonBoostClassifier"):
        make_estimator(**given).fit(X, SIGNAL)


def test_an_estimator_that_release_1_pickled_clones_with_both_unset():
    old = pickle.loads((Path(__file__).parents[1] / "saved/format_1_estimator.pickle").read_bytes())
    assert clone(old).get_params().items() >= {("class_weight", None), ("pos_label", None)}
