"""What only a GPU's fits do changes no model: packing, splitting ahead and fused rounding."""

from unittest import mock

import numpy as np
import pytest

from replacing import growing_as_on_gpu, references, replacing_ops
from scenarios import PENALTIES, SAMPLING
from tables import make_estimator, make_table, saved_trees
from tritonboost_kernels.common.packing.reference import pack, unpack
from tritonboost_kernels.records import N_BINS, PLANE_ROWS, Bins

BY_LOSS = dict(grow_policy="lossguide", max_depth=0, max_leaves=30)


def fit_both_ways(X, y, task="regression", **parameters):
    """Returns, for each tree that split ahead, its splits in the pool and in the end."""
    counts = []

    def keep(pool, numbers, nodes):
        references.keep_reached_nodes(pool, numbers, nodes)
        counts.extend(zip(pool.n_splits.tolist(), nodes.n_splits.tolist(), strict=True))

    estimator = make_estimator(task, n_estimators=2, **parameters)
    expected = saved_trees(estimator.fit(X, y))
    with growing_as_on_gpu(), replacing_ops(keep_reached_nodes=keep, build_histograms=None):
        assert saved_trees(estimator.fit(X, y)) == expected
    return counts


@pytest.mark.parametrize(
    "parameters",
    [dict(max_depth=5), dict(max_depth=4, subsample=0.4), dict(max_depth=3, precision="high")],
    ids=str,
)
def test_packing_changes_no_tree_with_large_and_small_nodes(parameters, monkeypatch):
    monkeypatch.setattr("tritonboost.grower.histogram.PLANE_ROWS", 60)
    X, y = make_table(n_rows=600, n_features=4, missing=0.1)
    fit_both_ways(X, y, **{"precision": "fast"} | parameters)


@pytest.mark.parametrize(
    ("task", "parameters", "is_fused"),
    [
        ("binary", dict(subsample=0.7, leaf_estimation_iterations=2), True),
        ("regression", dict(objective="huber", forest_size=2), True),
        ("regression", dict(objective="quantile", quantile_alpha=0.8), True),
        ("regression", dict(objective="quantile", quantile_alpha=[0.2, 0.8]), False),
        ("regression", dict(subsample=0.4), False),
        ("regression", dict(precision="high"), False),
        ("multiclass", {}, False),
    ],
    ids=str,
)
def test_fused_rounding_changes_no_tree(task, parameters, is_fused):
    X, y = make_table(task, n_rows=300, n_features=4)
    fused = mock.Mock(wraps=references.derive_and_round)
    with replacing_ops(derive_and_round=fused):
        fit_both_ways(X, y, task, **{"precision": "fast"} | parameters)
    assert fused.called == is_fused


@pytest.mark.parametrize("gradient", [-(2**15), 2**15 - 1])
@pytest.mark.parametrize("hessian", [-(2**15), 2**15 - 1])
def test_one_word_holds_the_extreme_sums_of_a_small_node(gradient, hessian):
    sums = np.full((N_BINS, 2, 1), [[gradient], [hessian]]) * PLANE_ROWS
    pack(sums, True, slot := np.zeros((2, 1, N_BINS), np.int64))
    assert not slot[1].any()
    bins = Bins(None, None, np.array([255]), np.array([0]))
    np.testing.assert_array_equal(unpack(slot, True, bins), sums)


@pytest.mark.parametrize(
    ("task", "parameters"),
    [
        ("regression", dict(monotone_constraints=(1, 0, -1, 0), **SAMPLING)),
        ("regression", dict(max_depth=6, interaction_constraints=[[0, 1], [1, 2, 3]])),
        ("multiclass", dict(max_leaves=12, **PENALTIES)),
    ],
    ids=str,
)
def test_wrong_guesses_leave_no_trace(task, parameters):
    X, y = make_table(task=task, n_rows=600, n_features=4, missing=0.1)
    counts = fit_both_ways(X, y, task, **BY_LOSS | parameters)
    assert any(made > kept for made, kept in counts)


def test_leaves_with_equal_gains_split_in_the_same_order():
    X = np.arange(256.0)[:, None]
    assert fit_both_ways(X, X[:, 0], **BY_LOSS, reg_lambda=0)[0][1] == 29


def test_a_full_pool_still_finishes_the_tree(monkeypatch):
    monkeypatch.setattr("tritonboost.grower.plan.MAX_POOL", 90)
    counts = fit_both_ways(*make_table(n_rows=600, n_features=4), **BY_LOSS)
    assert all(made <= 44 and kept == 29 for made, kept in counts) and counts


def test_nodes_that_draw_features_take_their_turns():
    X, y = make_table(n_rows=200, n_features=4)
    assert fit_both_ways(X, y, **BY_LOSS, colsample_bynode=0.5) == []
