"""The ranking losses and metrics against worked numbers, CatBoost and XGBoost."""

import numpy as np
import pytest

from replacing import references, replacing_ops
from tables import make_pairs, make_qid, make_table, make_weights
from tritonboost import TritonBoostRanker

# The three bits of a row's number give it a leaf of its own.
X = (np.arange(5)[:, None] >> np.arange(3) & 1).astype(np.float32)
QID, Y, SCORES = [0, 0, 0, 1, 1], np.array([2, 1, 0, 1, 0]), np.array([0.5, 1, -0.5, 0, 0.2])
WEIGHTS = [1, 2, 1, 1, 3]
SHARPER = dict(query_softmax_beta=2, query_softmax_lambda=0.3)
pytestmark = pytest.mark.filterwarnings("ignore:The model is constant.*learning_rate=0")
ONE_STEP = dict(n_estimators=1, learning_rate=1, min_child_weight=0, device="cpu")


def first_derivatives(ranker, X, y, **arguments):
    seen = []

    def note(derivatives, *rest, **options):
        seen.append(derivatives[0].copy())
        references.round_gradients(derivatives, *rest, **options)

    with replacing_ops(round_gradients=note):
        ranker.fit(X, y, **arguments)
    return seen[0]


def metric_of(metric, scores, y, qid, weights=None, parameters=None, **arguments):
    """With a rate of zero, the evaluation set's margins stay as given."""
    column = np.zeros((len(y), 1))
    settings = ONE_STEP | dict(learning_rate=0, objective="query_rmse", eval_metric=metric)
    ranker = TritonBoostRanker(**settings, **parameters or {}).fit(
        column, y, qid=qid, eval_set=[(column, y)], eval_qid=[qid], base_margin_eval_set=[scores],
        sample_weight_eval_set=[weights], **arguments,
    )  # fmt: skip
    return ranker.evals_result_["validation_0"][metric][0]


@pytest.mark.parametrize(
    ("objective", "weights", "parameters", "descent", "hessian", "leaves", "loss"),
    [
        ("query_rmse", None, {}, [0.833333, -0.666667, -0.166667, 0.6, -0.6], [1] * 5,
         [0.833333, -0.666667, -0.166667, 0.6, -0.6], 0.614275),
        ("query_rmse", WEIGHTS, {}, [1, -1, 0, 0.9, -0.9], WEIGHTS,
         [0.172414, -0.147059, 0, 0.155172, -0.115385], 0.567891),
        ("query_softmax", None, {}, [1.005503, -0.639648, -0.365855, 0.549834, -0.549834],
         [0.694822, 0.773499, 0.351238, 0.257517, 0.257517],
         [1.447137, -0.826954, -1.041615, 2.135140, -2.135140], 0.902633),
        ("query_softmax", WEIGHTS, SHARPER, [2.782696, -2.617952, -0.164744, 1.634735, -1.634735],
         [4.464151, 4.686582, 2.722703, 1.197112, 1.197112],
         [0.300372, -0.275964, -0.021900, 0.272587, -0.272587], 1.169039),
        ("pair_logit", None, {}, [0.891401, -0.440034, -0.451367, 0.549834, -0.549834],
         [0.431616, 0.384150, 0.345758, 0.247517, 0.247517],
         [2.142395, -1.068344, -1.228311, 2.298532, -2.144273], 0.571723),
        ("lambdamart", None, {}, [0.314324, -0.262745, -0.051579, 0.776100, -0.776100],
         [0.260458, 0.243529, 0.078682, 0.698748, 0.698748], None, None),
    ],
)  # fmt: skip
def test_worked_example(objective, weights, parameters, descent, hessian, leaves, loss):
    ranker = TritonBoostRanker(
        **ONE_STEP, objective=objective, reg_lambda=4.8 if weights else 0, max_depth=3,
        grow_policy="symmetric", **parameters,
    )  # fmt: skip
    found = first_derivatives(ranker, X, Y, sample_weight=weights, qid=QID, base_margin=SCORES)
    np.testing.assert_allclose(found, [np.negative(descent), hessian], atol=2e-6)
    if leaves:
        assert metric_of(objective, SCORES, Y, QID, weights, parameters) == pytest.approx(
            loss, abs=2e-6
        )
        np.testing.assert_allclose(ranker.predict(X), leaves, atol=2e-6)


@pytest.mark.parametrize(
    ("metric", "y", "expected"),
    [("ndcg", Y, 0.713819), ("map", Y, 0.75), ("mrr", Y, 0.75), ("pfound", Y / 2, 0.675)],
)
def test_worked_metrics(metric, y, expected):
    assert metric_of(metric, SCORES, y, QID) == pytest.approx(expected, abs=1e-6)


def test_ties_count_the_worst_first_and_queries_with_nothing_relevant_are_left_out():
    for y in [1, 0, 0, 0, 0], [0, 0, 1, 0, 0]:
        assert metric_of("ndcg", np.zeros(5), y, QID) == pytest.approx(0.5)
        assert metric_of("mrr", np.zeros(5), y, QID) == pytest.approx(1 / 3)
        assert metric_of("map@2", np.zeros(5), y, QID) == 0


@pytest.fixture
def problem():
    X, y = make_table("ranking", 400, 3, levels=8)
    qid = make_qid(400, [5, 60, 2, 17, 300])
    y[np.unique(qid, return_index=True)[1]] = 2  # the libraries differ on queries without any
    return X, y, qid, np.random.default_rng(0).normal(size=400).astype(np.float32)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("ndcg", "NDCG:type=Exp"), ("ndcg@3", "NDCG:type=Exp;top=3"), ("map", "MAP"),
        ("map@4", "MAP:top=4"), ("mrr", "MRR"), ("mrr@1", "MRR:top=1"), ("pfound", "PFound"),
        ("pfound@5", "PFound:top=5"), ("query_rmse", "QueryRMSE"),
        ("query_softmax", "QuerySoftMax"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("tied", [False, True])
def test_metrics_equal_catboost(problem, ours, theirs, tied):
    utils = pytest.importorskip("catboost.utils")
    _, y, qid, scores = problem
    y, scores = y / 3 if "pfound" in ours else y, scores.round() if tied else scores
    expected = utils.eval_metric(y, scores, theirs, group_id=qid)[0]
    assert metric_of(ours, scores, y, qid) == pytest.approx(expected, rel=2e-6)


def test_weighted_metrics_equal_catboost(problem):
    utils = pytest.importorskip("catboost.utils")
    _, y, qid, scores = problem
    weights, (pairs, _) = make_weights(qid.max() + 1), make_pairs(qid, y)
    expected = utils.eval_metric(
        y, scores, "NDCG:type=Exp", group_id=qid, group_weight=weights[qid]
    )
    assert metric_of("ndcg", scores, y, qid, eval_group_weight=[weights]) == pytest.approx(
        expected[0]
    )
    expected = utils.eval_metric(y, scores, "PairLogit", group_id=qid, pairs=pairs)
    assert metric_of("pair_logit", scores, y, qid, eval_pairs=[pairs]) == pytest.approx(expected[0])


@pytest.mark.parametrize(
    ("objective", "theirs", "extra"),
    [
        ("query_rmse", "QueryRMSE", "weight"),
        ("query_rmse", "QueryRMSE", "group_weight"),
        ("query_softmax", "QuerySoftMax:beta=2;lambda=0.3", "weight"),
        ("pair_logit", "PairLogit", None),
        ("pair_logit", "PairLogit", "group_weight"),
        ("pair_logit", "PairLogit", "pairs"),
        ("yetirank", "YetiRank:noise=No", None),
    ],
)
def test_derivatives_give_catboosts_leaves(problem, objective, theirs, extra):
    catboost = pytest.importorskip("catboost")
    X, y, qid, scores = problem
    weights, (pairs, pair_weights) = np.ones(400), make_pairs(qid, y)
    ours, given = {}, {}
    if extra == "weight":
        ours["sample_weight"] = given["weight"] = weights = make_weights(400)
    elif extra == "group_weight":
        ours["group_weight"] = make_weights(qid.max() + 1)
        given["group_weight"] = weights = ours["group_weight"][qid]
    elif extra == "pairs":
        ours, given = (
            dict(pairs=pairs, pair_weight=pair_weights),
            dict(pairs=pairs, pairs_weight=pair_weights),
        )

    def without_noise(queries, scores, noise, *rest):
        sort(queries, scores, None, *rest)

    settings = SHARPER if objective == "query_softmax" else {}
    sort, ranker = (
        references.sort_queries,
        TritonBoostRanker(**ONE_STEP, objective=objective, **settings),
    )
    with replacing_ops(sort_queries=without_noise):
        gradient, hessian = first_derivatives(ranker, X, y, qid=qid, base_margin=scores, **ours)

    for penalty in 0.01, 3:  # two values pin gradients and hessians apart
        model = catboost.CatBoost(dict(
            loss_function=theirs, iterations=1, depth=4, learning_rate=1, l2_leaf_reg=penalty,
            boosting_type="Plain", bootstrap_type="No", random_strength=0, score_function="L2",
            has_time=True, leaf_estimation_method="Newton", leaf_estimation_iterations=1,
            leaf_estimation_backtracking="No", thread_count=1, verbose=0, allow_writing_files=False,
        )).fit(catboost.Pool(X, y, group_id=qid, baseline=scores, **given))  # fmt: skip
        leaf = model.calc_leaf_indexes(X)[:, 0]
        values = -np.bincount(leaf, gradient) / (
            np.bincount(leaf, hessian) + penalty * weights.mean()
        )
        expected = model.predict(X)
        if objective in ("pair_logit", "yetirank"):
            values -= np.average(values[leaf], weights=weights)
        np.testing.assert_allclose(values[leaf], expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("weighted", [False, True])
def test_lambdamart_equals_xgboost(weighted):
    xgboost = pytest.importorskip("xgboost")
    X, y = make_table("ranking", 500, 3, levels=12)
    qid = make_qid(500, [5, 60, 1, 17, 200])
    weights = make_weights(qid.max() + 1) if weighted else None
    parameters = dict(n_estimators=4, max_depth=3, min_child_weight=0.1, objective="rank:ndcg")
    theirs = xgboost.XGBRanker(**parameters, n_jobs=1).fit(X, y, qid=qid, sample_weight=weights)
    ours = TritonBoostRanker(**parameters, device="cpu").fit(X, y, qid=qid, group_weight=weights)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)
