"""Reading a frame takes work in proportion to its cells, whatever its library and types."""

import pickle
from collections import Counter

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tritonboost import TritonBoostClassifier, TritonBoostRegressor
from tritonboost.cli import delimited
from tritonboost.cli.data_file import Notation
from tritonboost.data import categories, table
from tritonboost.data.categories import read_labels
from tritonboost.data.columns import Columns
from tritonboost.data.table import Source, read_training_table, row_blocks
from tritonboost.grower.constraints import read_monotone

LIBRARIES = {
    "arrow": lambda cells: cells,
    "polars": pl.from_arrow,
    "pandas": lambda cells: cells.to_pandas(),
    "pandas on arrow": lambda cells: cells.to_pandas(types_mapper=pd.ArrowDtype),
}
in_each_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


def mixed_table(n_rows, n_columns):
    """Floats, integers with nulls, strings, dictionaries and bytes, in turn."""
    rng, words = np.random.default_rng(0), np.array(["x", "y", None])
    makers = (
        lambda: pa.array(rng.normal(size=n_rows)),
        lambda: pa.array(rng.integers(0, 9, n_rows), mask=rng.random(n_rows) < 0.2),
        lambda: pa.array(rng.choice(words, n_rows)),
        lambda: pa.array(rng.choice(words, n_rows)).dictionary_encode(),
        lambda: pa.array(rng.integers(0, 9, n_rows, np.uint8)),
    )
    return pa.table({f"c{index}": makers[index % 5]() for index in range(n_columns)})


def read(X, **declaring):
    return read_training_table(X, None, declaring)


def spelled(coded):
    assert coded.codes.dtype == np.int32 and coded.codes.min() >= 0
    return [coded.labels[code] for code in coded.codes]


def assert_holds(found, cells):
    for place, column in enumerate(cells.columns):
        if place % 5 in (2, 3):
            assert spelled(found.coded[place]) == column.to_pylist()
        else:
            np.testing.assert_array_equal(found.values[:, place], column.to_numpy().astype("f"))


@pytest.fixture
def count(monkeypatch):
    """Counts the uses of a function or a property from now on, in the counter that it returns."""
    calls = Counter()

    def watch(owner, name):
        original = getattr(owner, name)
        is_property = isinstance(original, property)

        def counted(*arguments, **options):
            calls[name] += 1
            return (original.fget if is_property else original)(*arguments, **options)

        monkeypatch.setattr(owner, name, property(counted) if is_property else counted)
        return calls

    return watch


@in_each_library
def test_passes_over_all_columns_do_not_grow_with_their_number(convert, count):
    for name in ("columns", "schema", "__getitem__"):
        count(nw.DataFrame, name)
    calls, counts = count(Columns, "of_kind"), []
    for n_columns in (10, 40):
        cells = mixed_table(30, n_columns)
        backwards = convert(cells.select(cells.column_names[::-1]))
        declaring = {"cat_features": cells.column_names[2::5]}
        calls.clear()
        columns = read(convert(cells), **declaring).columns
        evaluated = read_training_table(backwards, columns, declaring)
        assert_holds(evaluated, cells)
        assert_holds(Source(backwards, columns).read(slice(0, 30)), cells)
        counts.append(dict(calls))
    assert counts[0] == counts[1]


def test_a_name_is_found_without_comparing_it_to_the_others(count):
    class Name(str):
        pass

    Name.__hash__ = str.__hash__
    calls = count(Name, "__eq__")
    columns = Columns(200, tuple(Name(f"c{index}") for index in range(200)))
    assert read_monotone({f"c{index}": 1 for index in range(200)}, columns).all()
    assert 0 < calls["__eq__"] <= 2 * 200


def test_finding_a_name_leaves_no_trace_in_columns():
    used, fresh = (Columns(2, ("a", "b"), ("number", "text")) for _ in range(2))
    assert used.place("b", "text_features") == 1
    assert (used, hash(used), pickle.dumps(used)) == (fresh, hash(fresh), pickle.dumps(fresh))
    assert pickle.loads(pickle.dumps(used)).place("b", "text_features") == 1


@in_each_library
@pytest.mark.parametrize("n_rows", [1, 100, 1023])
def test_short_blocks_share_their_conversions(convert, n_rows, count):
    cells = mixed_table(2500, 5)
    source = Source(convert(cells), read(cells).columns)
    calls, blocks = count(table, "_read"), list(row_blocks(2500, 5, n_rows))
    for rows in blocks:
        assert_holds(source.read(rows), cells[rows])
    assert calls["_read"] <= 3
    for rows in blocks[::-7]:
        assert_holds(source.read(rows), cells[rows])


@in_each_library
def test_threads_and_layouts_predict_what_the_array_does(convert, monkeypatch):
    X = np.random.default_rng(0).normal(size=(3000, 6))
    model = TritonBoostRegressor(n_estimators=3, device="cpu").fit(X, X @ np.arange(6)).model_
    expected, layout = model.predict(X), [5, 4, 3, 2, 1, 0]
    frame = convert(pa.table({f"c{index}": X[:, index] for index in layout}))
    monkeypatch.setattr("tritonboost.model.evaluator._CPU_CELLS", 700)
    np.testing.assert_array_equal(model.predict(frame, n_jobs=4, feature_layout=layout), expected)


@in_each_library
@pytest.mark.parametrize("n_rows", [1, 5000])
def test_unused_categories_are_not_read(convert, n_rows):
    words = pa.array([f"w{index}" for index in range(30_000)])
    X = convert(pa.table({"a": pa.DictionaryArray.from_arrays([20_000] * n_rows, words)}))
    assert read(X).coded[0].labels == ["w20000", None]


def test_a_row_of_an_enum_is_read_without_its_type(count):
    X = pl.DataFrame({"a": pl.Series(["b"], dtype=pl.Enum(["a", "b"]))})
    calls = count(pl.Series, "dtype")
    found = Source(X, Columns(1, ("a",), ("category",))).read(slice(0, 1))
    assert not calls
    assert spelled(found.coded[0]) == ["b"]


def chunked(words, kind=None):
    return pa.chunked_array([words[:2], [], words[2:]], kind or pa.string())


TEXT_COLUMNS = {
    "objects": lambda words: pd.Series(words, dtype=object),
    "unshared objects": lambda words: pd.Series(
        [each and each.encode().decode() for each in words], dtype=object
    ),
    "python strings": lambda words: pd.Series(words, dtype="string[python]"),
    "arrow strings": lambda words: pd.Series(words, dtype="string[pyarrow]"),
    "polars strings": pl.Series,
    "polars categories": lambda words: pl.Series(words, dtype=pl.Categorical),
    "chunks": chunked,
    "views": lambda words: chunked(words, pa.string_view()),
    "dictionary of views": lambda words: chunked(words, pa.string_view()).dictionary_encode(),
    "null in dictionary": lambda words: pa.chunked_array([words]).dictionary_encode("encode"),
    "own dictionaries": lambda words: pa.chunked_array(
        [each.dictionary_encode() for each in chunked(words).chunks]
    ),
}


@pytest.mark.parametrize("make", TEXT_COLUMNS.values(), ids=TEXT_COLUMNS)
@pytest.mark.parametrize("n_repeats", [1, 700])
def test_text_keeps_its_labels(make, n_repeats, count):
    words = ["bb", None, "a\0b", "a\0c", "", "éé", "bb"] * n_repeats
    calls = count(categories, "is_missing")
    assert categories.holds_labels(make(words))
    assert spelled(read_labels(make(words), "a")) == words
    assert calls["is_missing"] <= 1


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (np.float32([3, np.nan, -2, 3, -0.0]), ["3", None, "-2", "3", "0"]),
        (np.float32([np.nan, 0.5, 1]), [None, "0.5", "1"]),
        (np.float32([np.nan]), [None]),
        (np.int8([-128, 127, 0]), ["-128", "127", "0"]),
        (np.uint64([2**64 - 1, 2**64 - 2]), [str(2**64 - 1), str(2**64 - 2)]),
        (np.int64([2**40 + 2, 2**40]), [str(2**40 + 2), str(2**40)]),
    ],
)
@pytest.mark.parametrize("n_repeats", [1, 70_000])
def test_numbers_keep_their_labels(values, labels, n_repeats):
    assert spelled(read_labels(np.tile(values, n_repeats), "a")) == labels * n_repeats


def test_whole_numbers_with_gaps_are_not_sorted(count):
    calls = count(np, "unique")
    assert spelled(read_labels(np.float32([-1, np.nan, 2]), "a")) == ["-1", None, "2"]
    assert not calls


@pytest.mark.parametrize("convert", [np.ascontiguousarray, np.asfortranarray, pd.DataFrame])
def test_threads_read_the_labels_of_a_large_table(convert, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK_CELLS", 100)
    monkeypatch.setattr(table, "_CACHED_CELLS", 64)
    X = np.random.default_rng(0).integers(0, 50, (203, 5))
    found = read(convert(X.astype(np.float32)), cat_features=[3, 0])
    for column in (0, 3):
        assert spelled(found.coded[column]) == list(map(str, X[:, column]))


def test_classes_of_python_strings_give_the_model_of_numpy_strings():
    X = np.arange(60.0)[:, None]
    y = np.repeat(["c", "a", "b"], 20)
    first, second = (
        TritonBoostClassifier(n_estimators=2, device="cpu").fit(X, each)
        for each in (y, y.astype(object))
    )
    assert second.classes_.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))


def test_the_search_for_a_header_spells_each_cell_once(tmp_path, count):
    rows = [[f"{row}x{column}" for column in range(100)] for row in range(20)]
    calls = count(delimited, "plain_name")
    file = delimited.read_delimited(
        tmp_path, "\n".join(map(",".join, rows)).encode(), ["0x0"], Notation("."), False
    )
    assert file.cells.shape == (19, 100)
    assert calls["plain_name"] < 1.2 * 20 * 100
