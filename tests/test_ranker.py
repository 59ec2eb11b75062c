"""The ranker as its users meet it."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from replacing import references, replacing_ops
from tables import file_bytes, make_estimator, make_pairs, make_qid, make_table, make_weights
from tritonboost import TritonBoostRanker, TritonBoostRegressor

OBJECTIVES = ["query_rmse", "query_softmax", "pair_logit", "lambdamart", "yetirank"]
X, Y = make_table("ranking", 600)
QID = make_qid(600, [1, 9, 30, 20])
SIZES = np.bincount(QID)
X_TEST, Y_TEST = make_table("ranking", 600, seed=1)


def fit(objective="query_rmse", parameters=None, X=X, y=Y, **arguments):
    return make_estimator("ranking", objective=objective, **parameters or {}).fit(X, y, **arguments)


@pytest.mark.parametrize("objective", [*OBJECTIVES, "squared_error"])
@pytest.mark.parametrize("options", [{}, dict(tree_method="exact", leaf_estimation_iterations=2)])
def test_it_learns_to_rank(objective, options):
    ranker = fit(objective, dict(n_estimators=40, min_child_weight=0.01, **options), qid=QID)
    assert ranker.score(X_TEST, Y_TEST, qid=QID) > 0.85  # at random it is about 0.55


def test_the_score_is_ndcg_at_10():
    ranker, qid = fit(parameters=dict(n_estimators=60), qid=QID), np.arange(600) // 50
    expected = ndcg_score(
        (2**Y_TEST - 1).reshape(-1, 50), ranker.predict(X_TEST).reshape(-1, 50), k=10
    )
    assert ranker.score(X_TEST, Y_TEST, qid=qid) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_way_to_name_the_queries_gives_one_model(objective):
    expected = file_bytes(fit(objective, qid=QID))
    assert file_bytes(fit(objective, group=SIZES.tolist())) == expected
    for qid in -QID * 10**15, QID + 0.5, pd.Series([f"q{each * 7 % 41}" for each in QID]):
        assert file_bytes(fit(objective, qid=qid)) == expected


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_interleaved_queries_are_grouped_and_rows_keep_their_order(objective):
    order = np.argsort(np.arange(600) - np.cumsum([0, *SIZES])[QID], kind="stable")
    arguments = dict(group_weight=make_weights(len(SIZES)))
    grouped = fit(objective, dict(subsample=0.8), qid=QID, **arguments)
    mixed = fit(objective, dict(subsample=0.8), X[order], Y[order], qid=QID[order], **arguments)
    np.testing.assert_allclose(mixed.predict(X[order]), grouped.predict(X)[order], atol=1e-6)
    assert grouped.score(X[order], Y[order], qid=QID[order]) == grouped.score(X, Y, qid=QID)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_rows_and_queries_of_weight_zero_leave_no_trace(objective):
    by_row = make_weights(600) * (np.arange(600) % 7 > 0)
    by_query = make_weights(len(SIZES)) * (np.arange(len(SIZES)) % 5 != 2)
    kept = by_row * by_query[QID] > 0
    whole = fit(objective, qid=QID, sample_weight=by_row, group_weight=by_query)
    rest = fit(
        objective, None, X[kept], Y[kept], qid=QID[kept], sample_weight=by_row[kept],
        group_weight=by_query[np.unique(QID[kept])],
    )  # fmt: skip
    assert file_bytes(whole) == file_bytes(rest)


def test_pairs_need_neither_labels_nor_queries_and_follow_their_rows():
    qid = make_qid(600, [25], shuffled=True)
    pairs, weights = make_pairs(qid, Y)
    parameters, kept = dict(n_estimators=30), np.arange(600) % 9 > 0
    bare = fit(None, parameters, y=None, pairs=pairs, pair_weight=weights, sample_weight=kept)
    assert bare.model_.objective == "pair_logit" and bare.score(X_TEST, Y_TEST, qid=QID) > 0.8
    counts, place = kept[pairs].all(axis=1), np.cumsum(kept) - 1
    rest = fit(
        None, parameters, X[kept], Y[kept], qid=qid[kept], pairs=place[pairs[counts]],
        pair_weight=weights[counts],
    )  # fmt: skip
    np.testing.assert_allclose(bare.predict(X), rest.predict(X), atol=1e-6)


@pytest.mark.parametrize("max_depth", [3, 9], ids=["sifted", "partitioned"])
def test_subsample_keeps_or_drops_whole_queries(max_depth):
    qid, sampled = make_qid(600, [6], shuffled=True), []

    def note(*arguments, **options):
        references.round_gradients(*arguments, **options)
        gradients = arguments[-1]
        if gradients.pairs is None:
            rows = gradients.entries[0, : gradients.n_sampled[0]] & 0xFFFFFFFF
        else:
            rows = np.flatnonzero(gradients.pairs[0])
        sampled.append(np.bincount(qid[rows], minlength=100))

    with replacing_ops(round_gradients=note):
        fit(parameters=dict(subsample=0.5, max_depth=max_depth), qid=qid)
    assert set(np.ravel(sampled)) == {0, 6} and 2.5 < np.mean(sampled) < 3.5
    assert (sampled[0] != sampled[1]).any()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_one_query_of_100_000_rows_beside_single_rows(objective):
    X, y = make_table("ranking", 100_020, 2)
    qid = np.maximum(np.arange(len(y)) - 99_999, 0)
    tracemalloc.start()
    ranker = fit(objective, dict(n_estimators=1, min_child_weight=0), X, y, qid=qid)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * len(y)
    assert np.corrcoef(ranker.predict(X), y)[0, 1] > 0.1


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_queries_without_order_give_a_constant(objective):
    assert not fit(objective, qid=np.arange(600)).predict(X).any()
    assert not fit(objective, y=np.zeros(600), qid=QID).predict(X).any()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_resumed_fit_equals_an_unbroken_one(objective):
    half = fit(objective, dict(n_estimators=2, subsample=0.8), qid=QID)
    resumed = fit(objective, dict(n_estimators=3, subsample=0.8), qid=QID, init_model=half)
    assert file_bytes(resumed) == file_bytes(fit(objective, dict(subsample=0.8), qid=QID))


@pytest.mark.parametrize(("metric", "best"), [("ndcg@10", np.argmax), ("pair_logit", np.argmin)])
def test_early_stopping_knows_which_way_is_better(metric, best):
    parameters = dict(
        n_estimators=500, learning_rate=1, eval_metric=metric, early_stopping_rounds=5
    )
    ranker = fit("pair_logit", parameters, qid=QID, eval_set=[(X_TEST, Y_TEST)], eval_group=[SIZES])
    scores = ranker.evals_result_["validation_0"][metric]
    assert 0 < ranker.best_iteration_ == best(scores) == len(scores) - 6
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ranker)).predict(X), ranker.predict(X))


def test_a_search_routes_the_queries():
    with config_context(enable_metadata_routing=True):
        ranker = (
            clone(make_estimator("ranking")).set_fit_request(qid=True).set_score_request(qid=True)
        )
        search = GridSearchCV(ranker, {"n_estimators": [1, 30]}, cv=GroupKFold(2))
        assert search.fit(X, Y, qid=QID, groups=QID).best_params_ == {"n_estimators": 30}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs the queries of the training set"),
        (dict(qid=QID, group=SIZES), "either qid or group"),
        (dict(group=[300, 299]), "sums to 599 rows, but X has 600"),
        (dict(group=QID), "sizes of 1 or more. For ids, use qid"),
        (dict(group=[299.5, 300.5]), "whole numbers"),
        (dict(group=["a"]), "group of the training set must be whole numbers"),
        (dict(qid=QID[1:]), r"qid of the training set .* \(599,\)"),
        (dict(qid=np.where(QID == 1, np.nan, QID)), "qid .* is NaN or infinite, first in row 1"),
        (dict(qid=QID, sample_weight=np.ones(40)), r"sample_weight .* each row.* \(600, 4\)"),
        (dict(qid=QID, group_weight=np.ones(600)), "must have 40 values, one for each query"),
        (dict(qid=QID, group_weight=-np.ones(40)), "group_weight .* is negative"),
        (dict(qid=QID, group_weight=np.arange(40) > 0, sample_weight=QID == 0), "Every row"),
        (dict(qid=QID, pairs=[[1, 2], [0, 1]]), "joins two queries, first in row 1"),
        (dict(pairs=[[2, 2]]), "with itself"),
        (dict(pairs=[[2, 600]]), "outside 0 to 599"),
        (dict(pairs=[[-1, 2]]), "outside 0 to 599"),
        (dict(pairs=[1, 2]), r"rows of \(winner, loser\)"),
        (dict(pairs=[[1, 2]], pair_weight=[1, 2]), "1 values, one for each pair"),
        (dict(pairs=[[0, 2]], sample_weight=QID > 0), "Every pair"),
        (dict(pairs=[[1, 2]], group_weight=[1]), "Use pair_weight"),
        (dict(qid=QID, pair_weight=[1]), "needs pairs"),
        (dict(pairs=[[1, 2]], objective="yetirank"), "need objective='pair_logit'"),
        (dict(qid=QID, y=None), "y is None"),
        (dict(qid=QID, y=np.c_[Y, Y]), "one column to rank by"),
        (dict(qid=QID, y=Y - 1, objective="query_softmax"), "needs y of 0 or more"),
        (dict(qid=QID, y=Y - 1, objective="lambdamart"), "needs y of 0 or more"),
        (dict(qid=QID, eval_set=[(X, Y)]), "queries of validation_0.*eval_qid"),
        (dict(qid=QID, eval_set=[(X, Y)], eval_qid=QID), "eval_qid has 600 entries"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"objective": None} | arguments)


@pytest.mark.parametrize(
    ("metric", "y", "message"),
    [
        ("ndcg@0", Y, "with k from 1"),
        ("query_rmse@3", Y, "take @k"),
        ("pfound", Y, "needs y from 0 to 1"),
        ("map", Y * 0, "needs a relevant row"),
        ("query_softmax", Y * 0, "needs a relevant row"),
        ("pair_logit", QID, "no query of validation_0 has two different y"),
    ],
)
def test_a_metric_that_cannot_be_scored_is_refused(metric, y, message):
    with pytest.raises(ValueError, match=message):
        fit(parameters=dict(eval_metric=metric), qid=QID, eval_set=[(X, y)], eval_qid=[QID])


def test_other_estimators_point_to_the_ranker():
    with pytest.raises(ValueError, match="TritonBoostRanker"):
        TritonBoostRegressor(eval_metric="ndcg", device="cpu").fit(X, Y, eval_set=[(X, Y)])
    with pytest.raises(ValueError, match="TritonBoostRanker"):
        TritonBoostRegressor(objective="rank:ndcg").fit(X, Y)
    assert TritonBoostRanker(eta=0.5).get_params()["learning_rate"] == 0.5


def test_a_search_routes_qid_to_fit_and_score():
    X, y = make_table("ranking")
    qid = np.arange(len(y)) // 10
    with sklearn.config_context(enable_metadata_routing=True):
        ranker = make_estimator("ranking").set_fit_request(qid=True).set_score_request(qid=True)
        scores = cross_val_score(
            make_pipeline(ranker), X, y, cv=GroupKFold(2), params={"qid": qid, "groups": qid}
        )
    assert scores.min() > 0.8
