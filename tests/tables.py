"""Small random problems, and what tests do with the models fitted to them."""

import json
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import torch

from tritonboost import TritonBoostClassifier, TritonBoostRanker, TritonBoostRegressor
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.raw import RawSet
from tritonboost.data.sets import Reading, read_rows
from tritonboost.features.derived import Features
from tritonboost.features.fitting import FittedFeatures
from tritonboost.grower.plan import TableSize, plan_histograms
from tritonboost.grower.routing import choose_router
from tritonboost.grower.workspace import workspace_bytes
from tritonboost.objectives.task import define_task
from tritonboost.parameters import Parameters

HAS_GPU = torch.cuda.is_available()
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
TASKS = ["regression", "binary", "multiclass"]


def make_table(task="regression", n_rows=300, n_features=4, *, missing=0.0, levels=None, seed=0):
    """X and y. With `missing`, every second column has NaN; with `levels`, values are that few."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    if levels:
        X = (rng.integers(0, levels, X.shape) - levels // 2) * 4 / levels
    signal = np.sin(2 * X[:, 0]) + X[:, 1 % n_features] * X[:, -1] + 0.3 * rng.normal(size=n_rows)
    gaps = (rng.random(X.shape) < missing) & (np.arange(n_features) % 2 == 0)
    signal += gaps[:, 0]
    X[gaps] = np.nan
    return X.astype(np.float32), _targets(task, signal)


def _targets(task, signal):
    return {
        "regression": signal.astype(np.float32),
        "binary": (signal > 0.2).astype(int),
        "multiclass": np.digitize(signal, [-0.4, 0.5]),
        "ranking": np.digitize(signal, [0, 0.7, 1.4]),
    }[task]


def make_weights(n_rows, seed=0):
    return np.random.default_rng(seed).uniform(0.2, 3, n_rows).astype(np.float32)


def make_qid(n_rows, sizes, *, shuffled=False):
    """Queries of these sizes, over and over."""
    qid = np.searchsorted(np.cumsum(np.resize(sizes, n_rows)), np.arange(n_rows), "right")
    return np.random.default_rng(0).permutation(qid) if shuffled else qid


def make_pairs(qid, y, seed=0):
    """Some of the pairs that the labels imply, and their weights."""
    rng = np.random.default_rng(seed)
    order = np.lexsort((rng.random(len(y)), qid))
    pairs = np.concatenate([np.c_[order[:-k], order[k:]] for k in (1, 2)])
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    pairs = pairs[(qid[pairs[:, 0]] == qid[pairs[:, 1]]) & (y[pairs[:, 0]] > y[pairs[:, 1]])]
    return pairs, make_weights(len(pairs), seed)


def make_estimator(task="regression", **parameters):
    kinds = {"regression": TritonBoostRegressor, "ranking": TritonBoostRanker}
    kind = kinds.get(task, TritonBoostClassifier)
    return kind(**{"n_estimators": 5, "max_depth": 3, "device": "cpu"} | parameters)


def read_set(X, y, weights=None, *, classify=False, queries=None, **declared):
    return read_rows(RawSet(X, y, weights, queries=queries), Reading(declared=declared), classify)


def tree_bytes(parameters, n_rows, n_features):
    """The memory in which one tree grows."""
    size = TableSize(
        n_rows=n_rows, n_features=n_features, n_summed_rows=n_rows, high_precision=False
    )
    plan = plan_histograms(parameters, size)
    return workspace_bytes(plan, choose_router(plan, parameters.subsample).layout)


def fit_features(data, objective=None):
    task = define_task(objective, Parameters(), data.metadata)
    return FittedFeatures(data, task, Features(), Parameters(), NumPyBackend())


def targets_for(objective, y):
    """Regression targets moved into the objective's domain."""
    if objective in ("poisson", "tweedie"):
        return np.floor(np.exp(y / 2))
    if objective in ("cox", "aft"):  # times with ties, of which every third is censored
        return np.ceil(8 * np.exp(y / 2)) * np.where(np.arange(len(y)) % 3, 1, -1)
    if objective == "yetirank":  # so that PFound can score them
        return y / 3
    return {"gamma": np.exp(y / 2), "logloss": 1 / (1 + np.exp(-y))}.get(objective, y)


def histogram_room(kept, batch):
    """A context with room for just so many histograms of up to 16 features."""
    return mock.patch.multiple(
        "tritonboost.grower.plan", KEPT_BYTES=kept << 16, BATCH_BYTES=batch << 16
    )


def file_bytes(estimator):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        estimator.model_.save(path)
        return path.read_bytes()


def saved_trees(estimator):
    return json.loads(file_bytes(estimator))["trees"]


def used_features(estimator):
    return {
        feature
        for tree in saved_trees(estimator)
        for feature, left in zip(tree["feature"], tree["left"], strict=True)
        if left
    }


def make_categories(task="regression", n_rows=600, sizes=(5, 7, 2), seed=0):
    """A frame with a number, then categories. y depends on the first two of those only together."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(0)
    codes, number = rng.integers(0, sizes, (n_rows, len(sizes))), rng.normal(size=n_rows)
    signal = effects.normal(size=sizes[:2])[codes[:, 0], codes[:, 1]] + 0.5 * codes[:, -1]
    signal += np.sign(number) * effects.normal(size=sizes[0])[codes[:, 0]] + 0.5 * number
    frame = pd.DataFrame({"number": number.astype(np.float32)})
    frame.loc[rng.random(n_rows) < 0.05, "number"] = np.nan
    for index, column in enumerate(codes.T):
        frame[f"c{index}"] = np.char.add("label ", column.astype(str)).astype(object)
    return frame, _targets(task, signal + 0.2 * rng.normal(size=n_rows))


def make_texts(y, seed=0):
    """Each y has its own words among the common ones."""
    rng = np.random.default_rng(seed)
    words = [
        [f"w{rng.integers(30)}" for _ in range(4)] + [f"Own{each}x{rng.integers(40)}"] for each in y
    ]
    return [" ".join(rng.permutation(own)) + "!" for own in words]


def make_vectors(y, seed=0):
    return list(
        np.random.default_rng(seed).normal(size=(len(y), 6)) + np.outer(y, [2, 1, 0, 0, -1, 0])
    )
