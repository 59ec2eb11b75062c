"""A model takes plain Python as X and open files as paths, and shows what it holds."""

import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import dok_array
from scipy.special import expit, softmax

from tables import file_bytes, make_categories, make_estimator, make_table, make_texts, make_vectors
from tritonboost import load


@pytest.fixture(scope="module")
def mixed():
    """A classifier, and its frame with a column of every kind."""
    X, y = make_categories("multiclass", n_rows=300)
    noisy = np.where(np.random.default_rng(1).random((4, 300)) < 0.5, y, np.roll(y, 1))
    X["id"] = 2**60 + noisy[0]
    X["day"] = pd.Timestamp("2024-01-31") + pd.to_timedelta(noisy[1], "s")
    X["words"], X["vector"] = make_texts(noisy[2]), make_vectors(noisy[3])
    X.loc[::7, ["c0", "day"]] = None
    declared = {"text_features": ["words"], "embedding_features": ["vector"]}
    return make_estimator("multiclass", n_estimators=8, **declared).fit(X, y), X


def test_records_and_dictionaries_predict_as_the_frame(mixed):
    classifier, X = mixed
    expected, X = classifier.predict_proba(X), X[X.columns[::-1]]
    for form in X.to_dict("records"), X.to_dict("list"), X.to_dict("series"):
        assert_array_equal(classifier.predict_proba(form), expected)
    for row, record in enumerate(X[:9].to_dict("records")):
        assert_allclose(classifier.predict_proba(record), expected[row : row + 1], rtol=1e-12)
    assert classifier.predict_proba([]).shape == (0, 3)
    assert classifier.predict_proba(X[:0].to_dict("list")).shape == (0, 3)


def test_every_mark_of_a_missing_value(mixed):
    classifier, X = mixed
    record, gaps = X[:1].to_dict("records")[0], ["number", "c1", "day"]
    records = [record | dict.fromkeys(gaps, mark) for mark in (None, np.nan, pd.NA)]
    expected = classifier.model_.shap_values(X[:1].assign(**dict.fromkeys(gaps, None)))
    assert_allclose(classifier.model_.shap_values(records), np.repeat(expected, 3, 0))


def test_columns_of_other_libraries_and_an_imported_model():
    X, y = make_categories(n_rows=100)
    frame = X.astype(dict.fromkeys(X.columns[1:], "category"))
    theirs = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True, n_jobs=1).fit(frame, y)
    model = load(io.BytesIO(theirs.get_booster().save_raw()), format="xgboost")
    for make in list, np.array, pa.array, pl.Series:
        columns = {name: make(values) for name, values in X.to_dict("list").items()}
        assert_allclose(model.predict(columns), theirs.predict(frame), atol=1e-5)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([{"a": 1, "b": 2}, {"a": 1, "B": 2}], r"Record 1.*missing \['b'\].*extra \['B'\]"),
        ([{"a": 1, "b": 2}, [1, 2]], "Record 1 is a list"),
        ({"a": [1, 2], "b": [1]}, "'b' has 1 values"),
        ({"a": [1, 2], "b": 1}, "'b' is a int"),
        ({"a": {0: 1}, "b": {0: 1}}, "'a' is a dict"),
        ([{"a": [1], "b": 1}], "single value"),
        ({"a": "tall", "b": 1}, "'a'"),
    ],
)
def test_bad_records_are_refused(given, message):
    X, y = make_table(n_features=2)
    with pytest.raises((ValueError, TypeError), match=message):
        make_estimator().fit(pd.DataFrame(X, columns=["a", "b"]), y).predict(given)


def test_a_model_without_names_refuses_records_but_not_a_dictionary_of_keys_matrix():
    X, y = make_table(n_features=2)
    regressor = make_estimator().fit(X, y)
    assert_array_equal(regressor.predict(dok_array(X)), regressor.predict(X))
    with pytest.raises(ValueError, match="without column names"):
        regressor.predict({"a": 1, "b": 2})


def test_open_files(mixed, tmp_path):
    classifier, X = mixed
    classifier.model_.save(buffer := io.BytesIO())
    assert buffer.getvalue() == file_bytes(classifier)
    with pytest.raises(ValueError, match="seek"):
        load(buffer)
    with gzip.open(tmp_path / "model.gz", "wb") as file:
        classifier.save_model(file)
    with gzip.open(tmp_path / "model.gz") as file:
        assert_array_equal(load(file).predict(X), classifier.predict_proba(X))
    with pytest.raises(ValueError, match=r"BytesIO.*cut short"):
        load(io.BytesIO(buffer.getvalue()[:99]))
    for method in load, classifier.model_.save:
        with pytest.raises(TypeError, match="binary mode"):
            method(io.StringIO())


def test_kinds_and_conditions(mixed):
    model = mixed[0].model_
    kinds = ("number", *["category"] * 3, "number", "number", "text", "embedding")
    assert model.feature_kinds == kinds
    table = pd.DataFrame(model.tree_table())
    assert pl.DataFrame(model.tree_table()).shape == table.shape
    conditions = table.groupby("feature").condition.agg(set)
    assert conditions["id"] <= {f"id < {2**60 + 1}", f"id < {2**60 + 2}"}
    assert any(each.startswith("day < 2024-01-31") for each in conditions["day"])
    assert_allclose(table.gain.sum(), model.feature_importances("total_gain").sum())
    later = pd.DataFrame(model.tree_table(rounds=(2, 4)))
    assert later.equals(table[table.tree.between(6, 11)].reset_index(drop=True))


def test_walking_the_table_gives_the_predictions():
    X, y = make_table(n_rows=60, missing=0.2)
    X = pd.DataFrame(X, columns=list("abcd")).assign(
        late=20240300.0 + np.argsort(np.argsort(y)) // 20, even=np.where(y > 1, "no", "yes")
    )
    regressor = make_estimator(max_depth=4, colsample_bynode=0.5).fit(X, y)
    table = pd.DataFrame(regressor.model_.tree_table())
    assert {"late", "even"} <= set(table.feature)
    nodes = {(each.tree, each.node): each for each in table.itertuples()}

    def walk(record, node):
        if node.yes < 0:
            return node.value
        value = record[node.feature]
        holds = f"“{value}”" in node.condition if node.feature == "even" else value < node.threshold
        child = node.missing if pd.isna(value) else node.yes if holds else node.no
        return walk(record, nodes[node.tree, child])

    sums = [sum(walk(each, nodes[tree, 0]) for tree in range(5)) for each in X.to_dict("records")]
    assert_allclose(sums + regressor.intercept_, regressor.predict(X), atol=1e-12)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_the_decision_function_underlies_the_probabilities(task):
    X, y = make_table(task)
    classifier = make_estimator(task).fit(X, y)
    margins, probabilities = classifier.decision_function(X), classifier.predict_proba(X)
    if task == "binary":
        assert_allclose(expit(margins), probabilities[:, 1])
    else:
        assert_allclose(softmax(margins, axis=1), probabilities)
