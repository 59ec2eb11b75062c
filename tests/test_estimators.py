import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tables import make_estimator, make_table
from tritonboost import TritonBoostClassifier


def run_python(code, *arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code, *arguments], env=environment, check=True)


@parametrize_with_checks(
    [make_estimator(task, n_estimators=10) for task in ("regression", "binary")]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_finds_the_better_depth():
    pipeline = make_pipeline(StandardScaler(), make_estimator(n_estimators=20))
    search = GridSearchCV(pipeline, {"tritonboostregressor__max_depth": [1, 4]}, cv=2)
    assert search.fit(*make_table(n_rows=1000)).best_estimator_[-1].max_depth == 4


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("max_bin", 257, r"\[2, 256\]"),
        ("max_depth", -1, r"\[0, \d+\]"),
        ("max_depth", 2.5, "an int"),
        ("n_estimators", True, "an int"),
        ("learning_rate", np.nan, r"\[0.0, inf\)"),
        ("reg_lambda", -1, r"\[0.0, inf\)"),
        ("reg_lambda", 1e39, "a float"),
        ("huber_slope", 1e-50, "a float"),
        ("subsample", 0, r"\(0.0, 1.0\]"),
        ("quantile_alpha", [0.5, 2], r"\[0.0, 1.0\]"),
        ("tweedie_variance_power", 2, r"\(1.0, 2.0\)"),
        ("grow_policy", "oblivious", "'symmetric'"),
        ("tree_method", "approx", "'hist'"),
        ("importance_type", "shap", "'cover'"),
        ("gamma", "1", "a float"),
        ("random_state", -1, r"\[0, \d+\]"),
        ("precision", "double", "'fast'"),
        ("objective", "mse", "'squared_error'"),
        ("device", "tpu", "'cuda'"),
        ("n_jobs", "all", "an int"),
        ("eval_metric", "rsme", "'rmse'"),
    ],
)
def test_a_bad_parameter_is_an_error_with_its_name_and_range(name, value, message):
    with pytest.raises(ValueError, match=f"{name} must be .*{message}"):
        make_estimator(**{name: value}).fit(*make_table())


@pytest.mark.parametrize("give", [TritonBoostClassifier, TritonBoostClassifier().set_params])
def test_an_unknown_parameter_is_an_error_with_the_nearest_name(give):
    with pytest.raises(ValueError, match=r"'max_dept' .*'max_depth'"):
        give(max_dept=3)


def test_predict_before_fit():
    with pytest.raises(NotFittedError):
        TritonBoostClassifier().predict_proba([[1]])


def test_an_absent_gpu_is_an_error_to_ask_for(monkeypatch):
    X, y = make_table()
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(RuntimeError, match="finds no GPU"):
        make_estimator(device="cuda").fit(X, y)
    with pytest.raises(RuntimeError, match="no GPU"):
        make_estimator(device="gpu").fit(X, y)
    estimator = make_estimator(device="auto").fit(X, y)
    assert estimator.device_ == "cpu"
    with pytest.raises(RuntimeError, match="finds no GPU"):
        estimator.model_.predict(X, device="cuda")


def test_an_estimator_trained_on_a_gpu_predicts_without_one(on_triton, monkeypatch):
    X, y = make_table(n_rows=50, n_features=2)
    estimator = make_estimator(device=on_triton, n_estimators=2).fit(X, y)
    expected = estimator.model_.predict(X, device=on_triton)
    estimator.set_params(device="cuda")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.warns(UserWarning, match="Predicting on the CPU"):
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict(X), expected)


def test_the_cpu_needs_neither_torch_nor_triton(tmp_path):
    estimator = make_estimator(device="auto").fit(*make_table())
    estimator.model_.save(tmp_path / "model.json")
    (tmp_path / "estimator.pickle").write_bytes(pickle.dumps(estimator))
    code = """
import pickle, sys, tritonboost
X = [[0, 1, 2, 3]]
with open(sys.argv[1] + "/estimator.pickle", "rb") as file:
    assert pickle.load(file).predict(X) == tritonboost.load(sys.argv[1] + "/model.json").predict(X)
tritonboost.TritonBoostRegressor(device="cpu").fit(X, [1]).predict(X)
assert not {"torch", "triton"} & set(sys.modules)
"""
    run_python(code, tmp_path)


def test_a_fitted_estimator_holds_no_training_data():
    small, large = (make_estimator().fit(*make_table(n_rows=n_rows)) for n_rows in (1000, 50_000))
    assert len(pickle.dumps(large)) < 1.2 * len(pickle.dumps(small))


def test_lack_of_host_memory_is_an_error_with_the_size(monkeypatch):
    def refuse(*arguments):
        raise MemoryError

    monkeypatch.setattr("tritonboost.backends.numpy_backend.NumPyBackend.zeros", refuse)
    with pytest.raises(MemoryError, match=r"needs about 1\.0\d GB"):  # 2**14 slots of 64 KB
        make_estimator(max_depth=15).fit(*make_table(n_rows=70_000))
