"""The compiled loops of categories, ranking, metrics, refits and exact splits, in threads."""

import numpy as np
import pytest

from tritonboost_kernels.cases import Case
from tritonboost_kernels.categorical.sorting import sort_keys
from tritonboost_kernels.common.exact_sum.reference import read_sum
from tritonboost_kernels.common.samples import make_stream
from tritonboost_kernels.cpu.threads import use_threads
from tritonboost_kernels.registry import find_op
from tritonboost_kernels.testing import check_compiled

KEYS = [
    Case(rows=9000, features=5, labels=3000),
    Case(rows=9000, features=2, labels=9, skew=0.5, outputs=3, unit_rows=3),
]
# Lengths around the edges of vectors, of the sort's blocks, of pieces, and of sampled partners.
LENGTHS = 1, 2, 7, 8, 31, 33, 127, 129, 300, 512, 513, 1025
QUERIES = [Case(rows=7000, lengths=LENGTHS), Case(rows=7000, skew=0.7, shuffled=True)]
QUERY_LOSSES = [
    Case(**case.settings, name=name, weighted=weighted)
    for case in QUERIES
    for name in ("query_rmse", "query_softmax")
    for weighted in (False, True)
]
PAIRS = [Case(rows=2700, lengths=LENGTHS), Case(rows=500, shuffled=True)]
QUANTILES = [
    Case(rows=30_001, nodes=5, trees=2, passes=passes, weighted=weighted)
    for passes in range(4)
    for weighted in (False, True)
]
EXACT = [
    Case(rows=5000, features=4, nodes=8),
    Case(rows=5000, features=4, nodes=4, skew=0.3, missing=True, high=True, constrained=True),
]
LARGE = {
    "combine_keys": [Case(rows=12_000, features=3, labels=9, combined=True)],
    "count_in_order": KEYS,
    "sum_squares": KEYS,
    "sum_agreements": KEYS,
    "bin_statistics": KEYS,
    "derive_query_loss": QUERY_LOSSES,
    "sum_query_loss": QUERY_LOSSES,
    "sort_queries": QUERIES,
    "derive_lambdamart": QUERIES,
    "add_neighbour_pairs": QUERIES,
    "derive_generated_pairs": PAIRS,
    "sum_generated_pair_loss": PAIRS,
    "sum_losses": [
        Case(rows=7001, metric=metric, weighted=weighted)
        for metric in ("rmse", "logloss", "mlogloss")
        for weighted in (False, True)
    ],
    "sum_by_leaf": [Case(rows=30_001, nodes=9, trees=2, copies=copies) for copies in (1, 7)],
    "count_residuals": QUANTILES,
    "pick_digits": QUANTILES,
    "derive_given_pairs": QUERIES,
    "sum_given_pair_loss": QUERIES,
    "sum_rank_metric": [
        Case(**case.settings, metric=metric, top=top)
        for case, top in zip(QUERIES, (10, 7000), strict=True)
        for metric in ("ndcg", "map", "mrr", "pfound")
    ],
    "sum_curve_areas": [Case(rows=5000, outputs=4, skew=0.3, metric=m) for m in ("auc", "aucpr")],
    **dict.fromkeys(["scan_gradients", "regroup_columns", "find_best_splits"], EXACT),
    "reassign_rows": [Case(rows=13_000, features=4, nodes=4, missing=True)],
}
OF_RANKING = {name for name in LARGE if ".ranking." in find_op(name).package}
WITH_MARGINS = [*sorted(OF_RANKING - {"sum_rank_metric"}), "sum_losses"]


@pytest.fixture(autouse=True)
def three_threads():
    with use_threads(3):
        yield


@pytest.mark.parametrize("name", LARGE)
def test_threads_give_the_bits_of_the_reference(name):
    for case in LARGE[name]:
        check_compiled(name, find_op(name).cases.build(case))


@pytest.mark.parametrize("name", WITH_MARGINS)
def test_margins_may_tie_or_lie_far_apart(name):
    op = find_op(name)
    for case in LARGE[name]:
        call = op.cases.build(case)
        margins = getattr(call.named(op), "scores" if name == "sort_queries" else "margins")
        margins[:] = np.round(margins) * 500  # with zeros of both signs
        margins[..., :300] = 0
        check_compiled(name, call)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_the_query_losses_carry_an_overflow_along(value):
    op = find_op("derive_query_loss")
    for case in QUERY_LOSSES:
        call = op.cases.build(case)
        call.named(op).margins[0, ::1500] = value
        with np.errstate(divide="ignore"):
            check_compiled(op.name, call)


def test_one_lost_margin_makes_a_loss_infinite():
    op = find_op("sum_losses")
    for case in LARGE["sum_losses"]:
        call = op.cases.build(case)
        given = call.named(op)
        given.margins[-1, 0], given.targets[0, 0] = np.nan, 0
        call.run(op.compiled)
        assert read_sum(given.buckets) == np.inf, case


@pytest.mark.parametrize("name", ["sort_queries", "derive_generated_pairs"])
def test_random_draws_follow_the_position_in_the_whole_data_set(name):
    call = find_op(name).cases.build(PAIRS[0])
    queries, *others = call.arguments
    groups = queries.groups._replace(offsets=queries.groups.offsets + 77, bias=77)
    if name == "sort_queries":
        others[1] = make_stream()
    call.arguments = queries._replace(groups=groups), *others
    check_compiled(name, call)


@pytest.mark.parametrize("shape", [(0,), (1,), (5000,), (5, 4096)], ids=str)
@pytest.mark.parametrize("n_labels", [1, 30, 10**6])
def test_keys_are_sorted_stably(shape, n_labels):
    rng, limits = np.random.default_rng(0), np.iinfo(np.int64)
    labels = rng.integers(limits.min, limits.max, n_labels)
    labels[:3] = [0, limits.min, limits.max][:n_labels]
    keys = rng.choice(labels, shape)
    in_order, order = sort_keys(keys)
    np.testing.assert_array_equal(order, np.argsort(keys, kind="stable"), strict=True)
    np.testing.assert_array_equal(in_order, np.sort(keys), strict=True)
