"""What the command line makes of SVMlight files."""

from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from commands import FIT, SMALL, fit, predict, run
from sklearn.datasets import dump_svmlight_file

from tritonboost import TritonBoostRanker, load

_ROWS = np.arange(40)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_svmlight(X, y, **options):
    dump_svmlight_file(X, y, "dumped", **options)
    return Path("dumped").read_text()


@pytest.mark.parametrize(("trained", "later"), [("0:1 1:2", "1:1 2:2"), ("1:1 2:2", "0:1 1:2")])
def test_svmlight_features_that_count_from_elsewhere_are_refused(trained, later, capsys):
    fit(f"0 {trained}\n1 {trained}\n", "")
    assert run("predict data --model model.json", f"1 {later}\n") == 1
    assert "Renumber them" in capsys.readouterr().err


@pytest.mark.parametrize("zero_based", [False, True])
def test_svmlight_with_queries_ranks(zero_based):
    X, y, queries = np.c_[_ROWS % 3, _ROWS % 5, _ROWS % 2], _ROWS % 3, _ROWS // 10
    content = as_svmlight(X, y, query_id=queries, zero_based=zero_based, comment="Queries")
    assert fit("\ufeff" + content.replace("\n", " # a document\r\n"), "") == fit(content, "")
    expected = TritonBoostRanker(**SMALL).fit(X, y, qid=queries).predict(X)
    assert load("model.json").objective == "lambdamart"
    assert list(map(float, predict(content))) == expected.tolist()
    # Alone, this row shows neither the first feature nor the last.
    assert float(*predict(f"0 qid:0 {1 if zero_based else 2}:1\n")) == expected[6]


def test_svmlight_stays_sparse_unless_a_feature_is_read_as_a_cell():
    content = "".join(f"{row % 2 + 0.5} {1 + row % 2}:1 {9 + row}:2 20000:{row}\n" for row in _ROWS)
    with mock.patch("scipy.sparse.csr_array.toarray", side_effect=AssertionError):
        fit(content, "--ignore 1 --valid data")
        predictions = predict(content)
    model = load("model.json")
    assert model.n_features == 19_999 and model.feature_names[0] == "2"
    assert predictions == predictions[:2] * 20 and float(predictions[0]) < float(predictions[1])

    predict(content, "--output shap")
    shares = pd.read_csv("out.csv")
    assert list(shares) == ["shap_2", "expected_value"]
    np.testing.assert_allclose(shares.sum(axis=1), list(map(float, predictions)))

    content = content.replace("20000:", "99:")
    fit(content, "--cat-features 2")
    assert load("model.json").feature_kinds[:2] == ("number", "category")
    fit(content, "")
    assert predict(content, "--id 99")[3].startswith("3.0,")


@pytest.mark.parametrize("row", ["1 0:1 1:2 2:0\n", "1 1:1 3:2\n"])
def test_svmlight_features_that_training_lacks_get_a_warning(row, capsys):
    fit("1 1:1 2:2\n0 1:3\n", "")
    assert len(predict(row)) == 1
    assert "only 1 to 2 are used" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "cause"),
    [("1 1:1\n0 1:x\n", "cannot be read as SVMlight"), ("1 qid:1 1:1\n0 1:2\n", "have a qid")],
)
def test_bad_svmlight_is_refused(content, cause, capsys):
    assert run(FIT, content) == 1
    assert cause in capsys.readouterr().err
