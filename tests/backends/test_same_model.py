"""Whole fits write the same file on both backends, and predictions have the same bits."""

import numpy as np
import pytest

from scenarios import LARGE, SMALL
from tables import (
    TASKS,
    file_bytes,
    make_estimator,
    make_table,
    make_weights,
    needs_gpu,
    tree_bytes,
)
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.backends.triton_backend import TritonBackend
from tritonboost.parameters import Parameters
from tritonboost.training import history

OPTIONS = {
    "plain": {},
    "penalties": dict(reg_lambda=0, reg_alpha=0.5, gamma=0.4, min_child_weight=3, max_bin=9),
    "clipped": dict(max_delta_step=0.5, reg_alpha=0.1, min_child_weight=0, random_state=2**32 - 1),
}


def assert_same_file(device, task, X, y, weights=None, **parameters):
    fits = [
        make_estimator(task, device=each, **parameters).fit(X, y, weights)
        for each in ("cpu", device)
    ]
    assert file_bytes(fits[0]) == file_bytes(fits[1])


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("precision", ["fast", "high"])
@pytest.mark.parametrize("task", TASKS)
def test_same_file(task, precision, options, on_triton):
    X, y = make_table(task, 200, 3, missing=0 if options == "plain" else 0.2)
    weights = make_weights(200) if options == "clipped" else None
    parameters = OPTIONS[options] | {"precision": precision, "n_estimators": 3}
    assert_same_file(on_triton, task, X, y, weights, **parameters)


@pytest.mark.parametrize("name", [*SMALL, *(pytest.param(name, marks=needs_gpu) for name in LARGE)])
def test_same_file_and_scores_with_every_feature(name, on_triton):
    scenario = (SMALL | LARGE)[name]
    on_cpu, on_gpu = (scenario.fit(device, n_estimators=3) for device in ("cpu", on_triton))
    assert file_bytes(on_gpu) == file_bytes(on_cpu)
    assert on_gpu.evals_result_ == on_cpu.evals_result_


@pytest.mark.parametrize("scale", [0, 1e-20, 1e20])
def test_same_file_at_any_scale_of_targets(scale, on_triton):
    X, y = make_table(n_rows=100, n_features=2)
    assert_same_file(on_triton, "regression", X, y * scale, n_estimators=2)


@pytest.mark.parametrize("n_rows", [300, pytest.param(30_000, marks=needs_gpu)])
def test_same_file_with_special_values(n_rows, on_triton):
    rng = np.random.default_rng(0)
    values = np.float32([-np.inf, -1, -0.0, 0.0, 1e-45, 3e38, np.inf, np.nan, -np.nan])
    places = rng.integers(0, len(values), (n_rows, 2))
    assert_same_file(on_triton, "regression", values[places], np.sin(places).sum(axis=1))


@needs_gpu
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    ("n_rows", "n_features", "depth"), [(150_001, 5, 7), (3001, 130, 5), (999, 2, 14)]
)
def test_same_file_on_larger_tables(task, n_rows, n_features, depth):
    X, y = make_table(task, n_rows, n_features, missing=0.1)
    assert_same_file("cuda", task, X, y, max_depth=depth, n_estimators=4)


@pytest.mark.parametrize("trees_at_once", [1, 2])
def test_batches_of_classes_and_a_short_ring_change_nothing(trees_at_once, on_triton, monkeypatch):
    X, y = make_table("multiclass", 150, 2)
    parameters = dict(n_estimators=3, max_depth=2, precision="fast")
    expected = file_bytes(make_estimator("multiclass", **parameters).fit(X, y))
    monkeypatch.setattr(history, "_RING_NODES", 2 * 3 * 7)
    for backend in NumPyBackend, TritonBackend:
        room = trees_at_once * tree_bytes(Parameters(max_depth=2), 150, 2)
        monkeypatch.setattr(backend, "batch_bytes", room)
    for device in "cpu", on_triton:
        assert (
            file_bytes(make_estimator("multiclass", device=device, **parameters).fit(X, y))
            == expected
        )


def test_blocks_of_rows_and_memory_layout_change_nothing(on_triton, monkeypatch):
    X, y = make_table(n_rows=100, n_features=3, missing=0.1)
    whole = make_estimator(n_estimators=1).fit(X, y)
    expected = whole.predict(X)
    monkeypatch.setattr("tritonboost.data.table._BLOCK_CELLS", 100)
    backwards = X[::-1].copy()[::-1]
    backwards.flags.writeable = False
    for layout in np.asfortranarray(X), backwards, np.repeat(X, 2, axis=1)[:, ::2]:
        for device in "cpu", on_triton:
            estimator = make_estimator(n_estimators=1, device=device).fit(layout, y)
            assert file_bytes(estimator) == file_bytes(whole)
            np.testing.assert_array_equal(estimator.model_.predict(layout, device=device), expected)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_same_predictions(task, on_triton):
    X, y = make_table(task, missing=0.2)
    model = make_estimator(task, n_estimators=3).fit(X, y).model_
    for output in "value", "raw", "probability", "log_probability", "class", "exponent", "leaf":
        on_cpu, on_gpu = (
            model.predict(X, output=output, device=each) for each in ("cpu", on_triton)
        )
        np.testing.assert_array_equal(on_gpu, on_cpu, strict=True)


def test_the_seed_alone_decides_the_noise():
    X, y = make_table()
    files = [
        file_bytes(make_estimator(precision="fast", random_state=seed).fit(X, y))
        for seed in (None, 0, 1)
    ]
    assert files[0] == files[1] != files[2]


@pytest.mark.parametrize("policy", ["depthwise", "symmetric"])
def test_same_file_with_the_statistics_of_a_rare_class(policy, on_triton):
    labels = np.arange(400) % 20
    y = (labels == 3) | (np.arange(400) % 97 == 0)
    parameters = dict(n_estimators=1, max_depth=2, grow_policy=policy, min_child_weight=0)
    parameters["max_ctr_complexity"] = 1  # one column has nothing to combine with
    assert_same_file(on_triton, "binary", labels[:, None], y, cat_features=[0], **parameters)
