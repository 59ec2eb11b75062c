"""Models that earlier releases saved, from `make_categories`, open and mean the same."""

import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

from tables import TASKS, file_bytes, make_categories, make_estimator
from tritonboost import load
from tritonboost.training import preparation

DATA = Path(__file__).parents[1] / "saved"
RESULTS = json.loads((DATA / "format_1_combinations_results.json").read_text())


def new_rows(task):
    return make_categories(task, 8, (5, 45, 2), seed=1)[0]


@pytest.mark.parametrize("task", TASKS)
def test_format_1_with_combinations_predicts_and_explains_the_same(task, tmp_path):
    load(DATA / f"format_1_{task}_combinations.json").save(tmp_path / "again.json")
    for path in DATA / f"format_1_{task}_combinations.json", tmp_path / "again.json":
        model, X = load(path), new_rows(task)
        np.testing.assert_array_equal(model.predict(X, output="raw"), RESULTS[task]["raw"])
        np.testing.assert_allclose(model.shap_values(X[:2]), RESULTS[task]["shap"], atol=1e-12)


@pytest.mark.parametrize("task", TASKS)
def test_format_1_resumes_from_the_margins_that_it_was_trained_to(task, monkeypatch):
    margins, find = [], preparation.starting_margins
    monkeypatch.setattr(
        preparation,
        "starting_margins",
        lambda *given: margins.append(find(*given)) or margins[-1].copy(),
    )
    path, (X, y) = (
        DATA / f"format_1_{task}_combinations.json",
        make_categories(task, 400, (5, 40, 2)),
    )
    resumed = make_estimator(task, grow_policy="symmetric").fit(X, y, init_model=path).model_
    np.testing.assert_array_equal(margins[-1][:, :12], RESULTS[task]["training_margins"])
    earlier = resumed.predict(new_rows(task), output="raw", rounds=(0, 6))
    np.testing.assert_array_equal(earlier, RESULTS[task]["raw"])
    assert resumed.n_rounds == 11


@pytest.mark.parametrize("task", TASKS)
def test_format_1_keeps_its_trees_when_new_rounds_need_wide_numbers(task, tmp_path):
    path = DATA / f"format_1_{task}_combinations.json"
    X, y = make_categories(task, 400, (5, 40, 2))
    (name,) = X.select_dtypes("number")
    X[name] = X[name].astype(np.float64).round(1) + 1e-12 * np.arange(400)
    make_estimator(task).fit(X, y, init_model=path).model_.save(tmp_path / "m.json")
    longer = load(tmp_path / "m.json")
    assert longer._ensemble.columns.breaks
    for rows in X, new_rows(task):
        np.testing.assert_array_equal(longer.predict(rows, rounds=(0, 6)), load(path).predict(rows))


def test_format_1_keeps_zero_as_missing_when_new_rounds_need_wide_numbers(tmp_path):
    tree = dict(left=[1, 0, 0], feature=[1, 0, 0], threshold=[1.7e9, 0, 0], default_left=[0] * 3)
    tree |= dict(value=[0, 1, 2], gain=[1, 0, 0], cover=[2, 1, 1])
    document = dict(format="tritonboost", format_version=1, objective="regression", link="identity")
    document |= dict.fromkeys(["feature_names", "classes", "best_iteration", "best_score"])
    document |= dict(n_features=1, bias=[0], trees=[tree], feature_kinds=None, categories=[])
    document |= dict(sources=[], derived=[dict(kind="nonzero", column=0)])
    (path := tmp_path / "m.json").write_text(json.dumps(document))
    X = np.c_[[0, 1e-35, -1e-35, np.nan, 2e-35, -2e-35, 1.7e9 - 65, 1.7e9 - 63, 1.7e9, 1.7e9 + 1]]
    longer = make_estimator().fit(X, np.arange(10), init_model=path).model_
    assert longer._ensemble.columns.breaks
    for model in load(path), longer:
        assert model.predict(X, rounds=(0, 1)).tolist() == [2, 2, 2, 2, 1, 1, 1, 2, 2, 2]


def test_an_estimator_that_release_1_pickled_predicts_and_trains_on():
    estimator = pickle.loads((DATA / "format_1_estimator.pickle").read_bytes())
    raw = estimator.predict(new_rows("binary"), output_margin=True)
    np.testing.assert_array_equal(raw, RESULTS["binary"]["raw"])
    X, y = make_categories("binary", 400, (5, 40, 2))
    assert estimator.fit(X, y, init_model=estimator).model_.n_rounds == 12


def test_a_pickle_holds_the_model_file_and_only_public_classes():
    estimator = make_estimator().fit(*make_categories())
    content = pickle.dumps(estimator, protocol=2)
    named = {each for code, each, _ in pickletools.genops(content) if code.name == "GLOBAL"}
    assert {each.split()[1] for each in named if each.startswith("tritonboost")} == {
        "TritonBoostRegressor",
        "Model",
    }
    assert file_bytes(estimator) in pickle.dumps(estimator)


@pytest.mark.parametrize("labels", [np.int8([0, 1]), np.uint64([1, 2**63 + 5]), np.float32([1, 3])])
def test_a_pickle_keeps_the_type_of_the_classes(labels):
    X, y = make_categories("binary", 50)
    estimator = pickle.loads(pickle.dumps(make_estimator("binary").fit(X, labels[y])))
    np.testing.assert_array_equal(estimator.classes_, labels, strict=True)


def test_format_2_predicts_the_same():
    raw = load(DATA / "format_2.json").predict(new_rows("multiclass"), output="raw")[:, 0]
    leaves = -0.3288940265774727, 0.3244286999106407, 0.04185705631971359
    np.testing.assert_array_equal(raw, np.take(leaves, [0, 1, 1, 2, 2, 0, 0, 1]))
