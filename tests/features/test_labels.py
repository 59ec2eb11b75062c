"""Labels whose type a file or a conversion has changed, and columns that only look like labels."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tables import file_bytes, make_estimator
from tritonboost import load
from tritonboost.data.categories import Coded, holds_labels, read_labels
from tritonboost.data.labels import find_classes

pytestmark = pytest.mark.filterwarnings("error:Column .* never saw")

NAMES = ["north", "south", "east"]


def frame(values):
    return pd.DataFrame({"c": values})


def make_labelled(**parameters):
    given = dict(n_estimators=2, learning_rate=1, reg_lambda=0, max_ctr_complexity=1)
    return make_estimator(cat_features=["c"], **given | parameters)


def fit(labels, **arguments):
    """Each label predicts its place."""
    places = np.arange(120) % len(labels)
    return make_labelled().fit(frame(labels).iloc[places], places, **arguments)


def mixed(*values):
    return np.array(values, object)


@pytest.mark.parametrize(
    ("trained", "asked", "places"),
    [
        (["False", "unknown", "True"], [True, False], [2, 0]),
        (["false", "unknown", "TRUE"], pd.array([True, False]), [2, 0]),
        (["False", "unknown", "True"], [1, 0], [2, 0]),
        (["1", "True", "other"], [True], [1]),
        ([False, True], ["True", "false"], [1, 0]),
        ([False, True], [1.0, 0.0], [1, 0]),
        ([0, 1, 2], ["True", "False"], [1, 0]),
        (["007", "none", "0501"], [501, 7], [2, 0]),
        (["7.0", "8.0", "9.0"], [9, 7], [2, 0]),
        (["7.0", "8.0", "9.0"], ["9", "7"], [2, 0]),
        ([7, 8, 9], ["9.0", "7.0"], [2, 0]),
        (["0.50", "1e3", "none"], mixed(1000, 0.5, "none"), [1, 0, 2]),
        ([1e6 + 0.01, 1e6 + 0.02, 1e6 + 0.03], [1e6 + 0.03, 1e6 + 0.01], [2, 0]),
        ([0.123456789, 0.2, 0.3], np.float32([0.3, 0.123456789]), [2, 0]),
        ([0.123456789, 0.2, 0.3], np.float32([0.3, 0.2]).astype(float), [2, 1]),
        (np.float32([0.123456789, 0.2, 0.3]), [0.3, 0.123456789], [2, 0]),
        (np.float32([0.1, 0.2, 0.3]).astype(float), [0.3, 0.1], [2, 0]),
    ],
)
def test_a_label_is_found_in_another_type(trained, asked, places):
    estimator = fit(trained, eval_set=[(frame(asked), places)])
    assert estimator.evals_result_["validation_0"]["rmse"][-1] < 0.01
    for each in estimator, pickle.loads(pickle.dumps(estimator)):
        np.testing.assert_allclose(each.predict(frame(asked)), places, atol=0.01)


@pytest.mark.parametrize(
    ("trained", "asked"),
    [
        (["0501", "0544", "0600"], "501"),
        (["501", "544", "600"], "0501"),
        (["1.10", "1.20", "1.30"], "1.1"),
        ([45.1234551, 46.1, 47.1], 45.123455),
        (NAMES, "7"),
    ],
)
def test_a_label_that_only_resembles_one_is_unseen(trained, asked):
    estimator = fit(trained)
    assert estimator.predict(frame([asked])) == estimator.predict(frame(["other"]))
    assert estimator.predict(frame([asked])) > 0.5


def test_two_forms_in_one_column_train_as_one_label():
    X, y = frame(np.resize(mixed(True, "true", 7, "07", "x", "x"), 60)), np.arange(60) % 6
    predicted = make_labelled().fit(X, y).predict(X[:6])
    np.testing.assert_allclose(predicted, [0.5, 0.5, 2.5, 2.5, 4.5, 4.5], atol=0.01)


def test_joined_columns_remember_which_labels_were_numbers():
    joined = Coded.join([read_labels(each, "c") for each in (np.array(["7"]), np.array([7]))])
    assert [joined.labels[at] for at in joined.codes] == ["7", "7"]
    assert [bool(joined.origin(at)) for at in joined.codes] == [False, True]


def test_a_number_that_may_be_two_labels_is_refused():
    with pytest.raises(ValueError, match=r"'c' of X holds 7, which may be .* '007' or '07'"):
        fit(["007", "07", "8"]).predict(frame([8, 7]))


@pytest.mark.parametrize(
    ("trained", "spelled", "asked"),
    [
        ([False, True], ["0", "1"], [False, True]),
        (
            [0.5, 1.5, 2.5],
            ["0.12345679", "1.0", "1.2345675e+06"],
            [0.123456789, 1 + 1e-9, 1234567.5],
        ),
    ],
)
def test_labels_as_release_1_spelled_them_predict_and_train_on(trained, spelled, asked, tmp_path):
    document = json.loads(file_bytes(fit(trained)))
    document["categories"][0]["labels"] = spelled
    (path := tmp_path / "model.json").write_text(json.dumps(document))
    places = np.arange(120) % len(asked)
    X = frame(asked).iloc[places]
    np.testing.assert_allclose(load(path).predict(X), places, atol=0.01)
    longer = make_labelled().fit(X, 2 * places, init_model=path, eval_set=[(X, 2 * places)])
    np.testing.assert_allclose(longer.model_.predict(X, rounds=(0, 2)), places, atol=0.01)
    np.testing.assert_allclose(longer.predict(X), 2 * places, atol=0.01)
    assert longer.evals_result_["validation_0"]["rmse"][-1] < 0.01


@pytest.mark.parametrize(
    "codes",
    [[2], [0.0, np.nan], [True, False], pd.Categorical([0, 1]), ["0", "1"], mixed("east", 1)],
)
def test_codes_for_names_are_refused(codes):
    estimator, X = fit(NAMES), frame(codes)
    for call in estimator.predict, estimator.model_.shap_values:
        with pytest.raises(ValueError, match=r"'c' of X holds numbers.* only names"):
            call(X)
    with pytest.raises(ValueError, match="'c' of validation_0 holds numbers"):
        fit(NAMES, eval_set=[(X, np.zeros(len(X)))])
    with pytest.raises(ValueError, match="'c' of the training set holds numbers"):
        make_labelled().fit(X, np.zeros(len(X)), init_model=estimator)


def test_missing_values_are_no_codes():
    assert fit([*NAMES, None]).predict(frame([np.nan] * 9)) == pytest.approx(3, abs=0.01)


def test_nearly_all_unseen_labels_warn_once_for_the_whole_batch():
    estimator, shouted = fit(NAMES), frame(["NORTH", "EAST", None] * 500 + ["east"])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        predicted = estimator.model_.predict(shouted, n_jobs=4)
    [message] = (str(each.message) for each in caught)
    assert "'c' of X" in message and "'EAST', in 1,000 of 1,001 rows" in message
    assert predicted[0] == estimator.predict(frame(["new"]))
    estimator.model_.predict(frame(["new"] * 600 + ["east"] * 600), n_jobs=4)
    with pytest.warns(UserWarning, match="'c' of validation_0 has labels that training never saw"):
        fit(NAMES, eval_set=[(shouted, np.zeros(1501))])


MEASURED = np.random.default_rng(0).normal(size=2100).round(3)
TABLES = {
    "pandas": frame,
    "objects": lambda cells: frame(cells).astype(object),
    "polars": lambda cells: pl.DataFrame({"c": cells}),
    "views": lambda cells: pa.table({"c": pa.array(cells, pa.string_view())}),
    "pandas views": lambda cells: TABLES["views"](cells).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_measurements_with_marks_for_missing_are_numbers(make):
    cells = ["?", " N/A", "", None, *map(str, MEASURED[4:])]
    numbers = frame(np.r_[[np.nan] * 4, MEASURED[4:]])
    expected, found = (make_estimator().fit(each, MEASURED) for each in (numbers, make(cells)))
    assert file_bytes(found) == file_bytes(expected)
    np.testing.assert_array_equal(expected.predict(make(cells)), expected.predict(numbers))


@pytest.mark.parametrize("slip", ["1.2.3", "12 kg", "1,5", "unknown"])
def test_another_slip_is_named_unless_the_column_is_declared(slip):
    X, y = frame([*map(str, MEASURED[:99]), slip]), MEASURED[:100]
    with pytest.raises(ValueError, match=f"Column 'c' .* holds '{slip}'"):
        make_estimator().fit(X, y)
    with pytest.raises(ValueError, match=f"Column 'c' .* holds '{slip}'"):
        make_estimator().fit(X[:99], y[:99]).predict(X[99:])
    assert json.loads(file_bytes(make_labelled().fit(X, y)))["feature_kinds"] == ["category"]


@pytest.mark.parametrize(
    ("cells", "are_labels"),
    [
        (["1.5", "2", "?"], False),
        (["130.0", "165.0", "?"], False),
        (["1.5"] * 50 + ["2.5", "slip"], False),
        ([*map(str, MEASURED[:50]), *["unknown"] * 50], False),
        ([f"{each:,.2f}" for each in MEASURED[:200] * 5000], False),
        ([str(each).replace(".", ",") for each in MEASURED[:200]], False),
        (["130.0", "165.0", "nan"], True),
        (["130", "165", "?"], True),
        (["1.5", "2.5", "large"], True),
        (["$9.99", "$19.99"], True),
        ([f"192.168.100.{each}" for each in range(200)], True),
        (pd.Categorical(["1.5", "2.5"]), True),
    ],
)
def test_which_strings_are_labels(cells, are_labels):
    series = pd.Series(cells)
    for column in series, pl.from_pandas(series), pa.chunked_array([pa.array(series)]):
        assert holds_labels(column) == are_labels


def test_a_numeric_column_of_booleans_takes_their_text():
    estimator = make_estimator().fit(frame([True, False] * 20), [1, 0] * 20)
    expected = estimator.predict(frame([True, False]))
    np.testing.assert_array_equal(estimator.predict(np.array([["True"], ["FALSE"]])), expected)
    assert expected[0] > expected[1]


VIEWS = {
    "array": lambda cells: pa.array(cells, pa.string_view()),
    "chunks": lambda cells: pa.chunked_array([cells], pa.string_view()),
    "dictionary": lambda cells: VIEWS["chunks"](cells).dictionary_encode(),
    "pandas": lambda cells: TABLES["pandas views"](cells)["c"],
    "pandas dictionary": lambda cells: VIEWS["dictionary"](cells).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "table": TABLES["views"],
    "pandas table": TABLES["pandas views"],
}


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_string_views_serve_as_classes_and_queries(view):
    X, names = MEASURED[:30, None], NAMES * 10
    classifier, ranker = make_estimator("multiclass"), make_estimator("ranking")
    assert file_bytes(classifier.fit(X, view(names))) == file_bytes(classifier.fit(X, names))
    assert classifier.score(X, view(names)) == classifier.score(X, names)
    y = np.arange(30) % 4
    assert file_bytes(ranker.fit(X, y, qid=view(names))) == file_bytes(ranker.fit(X, y, qid=names))


@pytest.mark.parametrize("parameters", [{}, dict(text_features=["c"])])
@pytest.mark.parametrize("view", ["views", "pandas views"])
def test_string_views_serve_as_features(view, parameters):
    cells, y, make = [*NAMES, None] * 10, np.arange(40) % 4, TABLES[view]
    expected = make_estimator(**parameters).fit(frame(cells), y)
    assert file_bytes(make_estimator(**parameters).fit(make(cells), y)) == file_bytes(expected)
    np.testing.assert_array_equal(expected.predict(make(cells)), expected.predict(frame(cells)))
    assert len(expected.predict(make(cells)[:0])) == 0
    assert make_estimator(**parameters).fit(make([None] * 40), y).predict(make([None])) == 1.5


def test_a_whole_measurement_is_no_set_of_classes():
    with pytest.raises(ValueError, match=r"different values in 2,100 rows.*TritonBoostRegressor"):
        make_estimator("multiclass").fit(MEASURED[:, None], (MEASURED * 100).round())


@pytest.mark.parametrize(
    ("n_rows", "kind", "most"),
    [(30, int, 20), (100, float, 50), (300, int, 100), (10_000, int, 500), (1000, str, 500)],
)
def test_the_most_classes(n_rows, kind, most):
    assert len(find_classes((np.arange(n_rows) % most).astype(kind))) == most
    with pytest.raises(ValueError, match=f"up to {most} "):
        find_classes((np.arange(n_rows) % (most + 1)).astype(kind))
