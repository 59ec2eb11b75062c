"""Early stopping without an `eval_set`."""

import numpy as np
import pytest
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tables import file_bytes, make_categories, make_estimator, make_qid, make_table, read_set
from tritonboost import Dataset
from tritonboost.data.queries import RawQueries
from tritonboost.data.validation import choose_validation_rows

STOPPING = dict(n_estimators=200, learning_rate=0.8, early_stopping_rounds=2)


@pytest.mark.parametrize("task", ["regression", "multiclass", "ranking"])
def test_it_is_a_fit_to_the_other_rows_that_watches_the_held_ones(task):
    X, y = make_categories(task)
    more = dict(qid=make_qid(600, [6])) if task == "ranking" else {}
    data = Dataset(X, y, device="cpu", **more)
    held = choose_validation_rows(data.select("it", task == "multiclass").metadata, 0.2, 0)
    assert abs(held.sum() - 120) <= 1
    expected = make_estimator(task, **STOPPING).fit(data.subset(~held), eval_set=data.subset(held))
    estimator = make_estimator(task, validation_fraction=0.2, **STOPPING)
    assert file_bytes(estimator.fit(X, y, **more)) == file_bytes(expected)
    assert file_bytes(estimator.fit(data)) == file_bytes(expected) and expected.best_iteration_ < 99


def test_classes_keep_their_shares_and_queries_stay_whole():
    X, y = np.zeros((1001, 1)), np.repeat([0, 1, 2], [950, 50, 1])
    held = choose_validation_rows(read_set(X, y, classify=True).metadata, 0.6, 0)
    assert np.bincount(y, held).tolist() == [570, 30, 0]
    qid = make_qid(1001, [7], shuffled=True)
    held = choose_validation_rows(read_set(X, y, queries=RawQueries(qid)).metadata, 0.1, 0)
    assert held.sum() == 14 * 7 and not set(qid[held]) & set(qid[~held])


def test_it_works_in_pipelines_and_cross_validation():
    pipeline = make_pipeline(StandardScaler(), make_estimator(validation_fraction=0.2, **STOPPING))
    fits = cross_validate(pipeline, *make_table(), cv=3, return_estimator=True)["estimator"]
    assert [each[-1].model_.n_rounds - each[-1].best_iteration_ for each in fits] == [3, 3, 3]


def test_no_rows_are_held_out_without_stopping_or_beside_an_eval_set():
    X, y = make_table()
    for rule, watched in ({}, None), (STOPPING, (X[:50], -y[:50])):
        plain = make_estimator(**rule).fit(X, y, eval_set=watched)
        with_fraction = make_estimator(validation_fraction=0.5, **rule).fit(X, y, eval_set=watched)
        assert file_bytes(with_fraction) == file_bytes(plain)


@pytest.mark.parametrize(("fraction", "message"), [(1, "must be"), (0.001, "holds out none")])
def test_bad_fractions(fraction, message):
    with pytest.raises(ValueError, match=message):
        make_estimator(validation_fraction=fraction, **STOPPING).fit(*make_table())
