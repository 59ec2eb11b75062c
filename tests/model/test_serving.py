"""What a `Model` offers beyond a plain prediction."""

import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

from tables import TASKS, make_categories, make_estimator, make_table, make_texts
from tritonboost import load


@pytest.mark.parametrize("output", ["raw", "value", "class"])
def test_stages_have_the_bits_of_shorter_models(output, monkeypatch):
    monkeypatch.setattr("tritonboost.model.evaluator._STAGED_CELLS", 3000)
    X, y = make_table("multiclass")
    model = make_estimator("multiclass", n_estimators=8).fit(X, y + 5).model_
    stages = list(model.staged_predict(X, every=3, output=output))
    for stage, stop in zip(stages, (3, 6, 8), strict=True):
        np.testing.assert_array_equal(
            stage, model.predict(X, output=output, rounds=(0, stop)), strict=True
        )


def test_a_layout_picks_the_columns():
    X, y = make_categories()
    model = make_estimator(max_ctr_complexity=1).fit(X, y).model_
    wider = pd.concat([X.iloc[:, ::-1].add_prefix("other "), X.number.rename("extra")], axis=1)
    for table in wider, wider.to_numpy():
        np.testing.assert_array_equal(
            model.predict(table, feature_layout=[3, 2, 1, 0]), model.predict(X)
        )
    for layout, message in (
        ([0, 1], "4 different"),
        ([3, 2, 2, 0], "4 different"),
        ([3, 2, 1, 5], "column 5"),
    ):
        with pytest.raises(ValueError, match=f"feature_layout .*{message}"):
            model.predict(wider, feature_layout=layout)


@pytest.mark.parametrize(
    "convert", [np.asarray, pd.DataFrame, coo_array], ids=["array", "frame", "sparse"]
)
def test_memory_beyond_the_output_does_not_grow_with_the_rows(convert, monkeypatch):
    monkeypatch.setattr("tritonboost.model.evaluator._CPU_CELLS", 1 << 14)
    X, y = make_table(n_rows=100_000, n_features=16)
    X[np.abs(X) < 2.5] = 0
    model, table = make_estimator().fit(X[:500], y[:500]).model_, convert(X.astype(np.float64))
    expected = model.predict(X)
    tracemalloc.start()
    found = model.predict(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found, expected)
    assert peak - found.nbytes < X.nbytes / 5


@pytest.mark.parametrize("on_cpu", [True, False])
def test_threads_may_share_a_model(on_cpu, on_triton):
    X, y = make_categories("binary", 200)
    model = make_estimator("binary", n_estimators=2, max_ctr_complexity=1).fit(X, y).model_
    expected, fresh = model.predict(X), pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(
            lambda first: fresh.predict(
                X[first : first + 25], device="cpu" if on_cpu else on_triton
            ),
            range(0, 200, 25),
        )
    np.testing.assert_array_equal(np.concatenate(list(parts)), expected)


@pytest.mark.parametrize("task", TASKS)
def test_shap_values_are_of_the_users_columns_and_sum_to_the_raw_prediction(task):
    X, y = make_categories(task, 300)
    X = X.assign(text=make_texts(np.sign(y)), constant=1.0)
    model = (
        make_estimator(task, grow_policy="symmetric", text_features=["text"], n_estimators=3)
        .fit(X, y)
        .model_
    )
    for rounds in None, (1, 3):
        values = model.shap_values(X, rounds=rounds, n_jobs=2)
        assert values.shape == ((300, 3, 7) if task == "multiclass" else (300, 7))
        np.testing.assert_allclose(
            values.sum(axis=-1), model.predict(X, output="raw", rounds=rounds), atol=1e-12
        )
        assert not values[..., 5].any() and values[..., 4].any()
    assert model.shap_values(X[:0]).shape == (0, *values.shape[1:])


@pytest.mark.parametrize("n_estimators", [0, 2])
def test_without_splits_shap_gives_only_the_mean(n_estimators):
    model = make_estimator(n_estimators=n_estimators).fit(np.zeros((4, 2)), [1, 2, 3, 6]).model_
    np.testing.assert_allclose(model.shap_values([[5, 5]]), [[0, 0, 3]], atol=1e-7)


def test_in_another_process_the_bits_are_the_same_and_torch_stays_unloaded(tmp_path):
    X, y = make_table("multiclass", missing=0.2)
    make_estimator("multiclass").fit(X, y).model_.save(tmp_path / "model.json")
    np.save(tmp_path / "X.npy", X)
    script = """
import sys
import numpy, tritonboost
model, X = tritonboost.load("model.json"), numpy.load("X.npy")
numpy.savez("found.npz", model.predict(X), model.shap_values(X))
assert not {"torch", "triton"} & set(sys.modules)
"""
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path = {sys.path}{script}"],
        cwd=tmp_path,
        check=True,
    )
    model, found = load(tmp_path / "model.json"), np.load(tmp_path / "found.npz")
    np.testing.assert_array_equal(found["arr_0"], model.predict(X))
    np.testing.assert_array_equal(found["arr_1"], model.shap_values(X))
