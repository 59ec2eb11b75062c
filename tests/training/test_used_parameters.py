"""The parameters that a run has used."""

import pickle

import numpy as np
import pytest

from tables import file_bytes, make_categories, make_estimator, make_qid, make_table, targets_for
from tritonboost import Dataset
from tritonboost.callback import EarlyStopping


@pytest.mark.parametrize(
    ("task", "objective"),
    [
        *(("regression", each) for each in (None, "huber", "quantile", "poisson", "reg:tweedie")),
        ("binary", None), ("multiclass", None), ("ranking", None), ("ranking", "query_softmax"),
    ],
)  # fmt: skip
def test_the_used_parameters_give_the_same_model(task, objective):
    X, y = make_categories(task, 1000)
    y = targets_for(str(objective).removeprefix("reg:"), y)
    more = dict(qid=make_qid(1000, [10])) if task == "ranking" else {}
    more["sample_weight"] = np.full(1000, 500)
    state = np.random.default_rng(0)
    first = make_estimator(task, objective=objective, max_depth=None, random_state=state)
    used = first.fit(X, y, **more).params_
    assert used.keys() == first.get_params().keys()
    assert (used["grow_policy"], used["precision"], used["max_depth"]) == ("symmetric", "high", 6)
    assert used["objective"] == first.model_.objective and 0 < used["learning_rate"] < 0.3
    again = type(first)(**used).fit(X, y, **more)
    assert file_bytes(again) == file_bytes(first) and again.params_ == used


def test_a_slope_for_each_target_is_used_and_taken_back():
    X, y = make_table()
    y = np.c_[y, 1000 * y]
    first = make_estimator(objective="huber").fit(X, y)
    assert first.params_["huber_slope"][1] == pytest.approx(1000 * first.params_["huber_slope"][0])
    assert file_bytes(type(first)(**first.params_).fit(X, y)) == file_bytes(first)
    with pytest.raises(ValueError, match="huber_slope must be one number or 2, not 3"):
        make_estimator(objective="huber", huber_slope=[1, 2, 3]).fit(X, y)


@pytest.mark.parametrize(
    "rule", [dict(early_stopping_rounds=3), dict(callbacks=[EarlyStopping(3)])]
)
def test_after_early_stopping_they_hold_the_best_number_of_rounds(rule):
    X, y = make_table()
    X = np.c_[X.round(), np.arange(300) % 5]
    data = Dataset(X, y, cat_features=[4], max_bin=32)
    stopped = make_estimator(n_estimators=200, learning_rate=0.9, **rule)
    used = stopped.fit(data.subset(slice(200)), eval_set=data.subset(slice(200, None))).params_
    assert used["n_estimators"] == stopped.best_iteration_ + 1 < stopped.model_.n_rounds
    assert (used["max_bin"], used["cat_features"]) == (32, [4])
    again = type(stopped)(**used).fit(data.subset(slice(200)))
    np.testing.assert_array_equal(again.predict(X), stopped.predict(X))
    assert pickle.loads(pickle.dumps(stopped)).params_ == used
