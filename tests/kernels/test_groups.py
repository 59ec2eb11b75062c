"""The grouping type, and the ranking ops on views of it."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from replacing import references, replacing_ops
from tables import make_pairs, make_qid, make_weights, read_set
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.backends.triton_backend import TritonBackend
from tritonboost.data.queries import Grouping, RawQueries
from tritonboost.objectives.ranking_losses import (
    LambdaMART,
    PairLogit,
    QueryRMSE,
    QuerySoftMax,
    YetiRank,
)
from tritonboost.parameters import Parameters
from tritonboost_kernels.ranking.groups import Groups, Queries
from tritonboost_kernels.records import RandomStream
from tritonboost_kernels.registry import all_ops
from tritonboost_kernels.testing import DEVICE, checked

PAIRS = np.array([[5, 6], [0, 1], [3, 4], [0, 2], [1, 2], [6, 7], [7, 8], [5, 8]])


@pytest.fixture(params=["host", "device"])
def groups(request):
    whole = Groups.of_sizes(np.array([3, 2, 4, 1])).with_pairs(PAIRS, np.arange(8, dtype="f"))
    return (
        whole if request.param == "host" else TritonBackend(torch.device(DEVICE)).upload_all(whole)
    )


def test_a_slice_is_a_view_with_its_groups_and_pairs(groups):
    assert groups.pair_offsets.tolist() == [0, 3, 4, 8, 8]
    view = groups.slice_rows(3, 9)
    assert (view.offsets.tolist(), view.sizes.tolist(), view.bias) == ([3, 5], [2, 4], 3)
    assert view.pairs.tolist() == [[3, 4], [5, 6], [6, 7], [7, 8], [5, 8]]
    assert view.pair_weights.tolist() == [2, 0, 5, 6, 7]
    view.sizes[0] = view.pair_weights[0] = 9
    assert groups.sizes[1] == groups.pair_weights[3] == 9


def test_slices_nest(groups):
    inner = groups.slice_rows(3, 10).slice_rows(2, 6)
    assert (inner.offsets.tolist(), inner.bias, inner.n_rows) == ([5], 5, 4)
    assert (
        inner.pairs.tolist() == groups.slice_rows(5, 9).pairs.tolist() == groups.pairs[4:].tolist()
    )
    assert groups.slice_rows(10, 10).n_rows == len(groups.slice_rows(3, 3).pairs) == 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ((3, 8), "row 8 would fall inside group 2"),
        ((1, 5), "inside group 0"),
        ((5, 11), "not among"),
    ],
)
def test_a_cut_inside_a_group_is_refused(groups, rows, message):
    with pytest.raises(ValueError, match=message):
        groups.slice_rows(*rows)


@pytest.mark.parametrize("n_workers", [1, 2, 3, 7, 400])
def test_stripes_cover_the_rows_evenly(n_workers):
    sizes = np.random.default_rng(n_workers).integers(1, 40, 200)
    whole = Groups.of_sizes(sizes).slice_rows(sizes[0], sizes.sum())
    stripes = [whole.stripe(worker, n_workers) for worker in range(n_workers)]
    np.testing.assert_array_equal(np.concatenate([each.sizes for each in stripes]), sizes[1:])
    counts = np.array([each.n_rows for each in stripes])
    assert [each.bias for each in stripes] == (sizes[0] + np.cumsum(counts) - counts).tolist()
    assert np.abs(counts - whole.n_rows / n_workers).max() <= sizes.max() + 1


def derive(loss, data, margins):
    backend, found = NumPyBackend(), np.zeros((2, 1, data.n_rows), np.float32)
    queries = data.ranked.place(backend)
    if isinstance(loss, QueryRMSE):
        backend.ops.derive_query_loss(
            loss.describe(data, backend), queries, margins, found.reshape(1, 2, -1),
            np.zeros((1, 2), np.int32),
        )  # fmt: skip
    else:
        loss.prepare(data, data, queries, RandomStream(7, np.int32([3])), backend)(margins, found)
    return found


@pytest.mark.parametrize(
    ("kind", "paired"),
    [
        *((kind, False) for kind in (QueryRMSE, QuerySoftMax, PairLogit, LambdaMART, YetiRank)),
        (PairLogit, True),
    ],
)
def test_a_stripe_gets_the_derivatives_of_its_rows_in_the_whole(kind, paired):
    rng, qid = np.random.default_rng(0), make_qid(40, [9, 1, 5])
    y, margins = rng.integers(0, 4, 40), rng.normal(size=(1, 40)).astype(np.float32)
    queries = RawQueries(qid, pairs=make_pairs(qid, y)[0] if paired else None)
    data = read_set(margins.T, y, make_weights(40), queries=queries).metadata
    whole = derive(kind(Parameters()), data, margins)

    stripe = data.ranked.queries.groups.stripe(1, 3)
    rows = slice(stripe.bias, stripe.bias + stripe.n_rows)
    grouping = Grouping(Queries(stripe, None, qid[rows] - qid[rows][0]), np.ones(len(stripe.sizes)))
    part = replace(
        data, targets=data.targets[:, rows], weights=data.weights[rows], grouping=grouping
    )
    with replacing_ops(**{op: checked(op) for op in all_ops()}):
        found = derive(kind(Parameters()), part, margins[:, rows])
    assert stripe.bias > 0 and found.any()
    np.testing.assert_array_equal(found, whole[..., rows])


def test_no_rows_give_no_loss():
    data = read_set([[0]], [1], queries=RawQueries([0])).metadata
    empty = Queries(data.ranked.queries.groups.slice_rows(0, 0), None, np.zeros(0, np.int32))
    data = replace(data, targets=data.targets[:, :0], grouping=Grouping(empty, np.zeros(0)))
    loss, buckets = QueryRMSE(Parameters()).describe(data, NumPyBackend()), np.zeros(256, np.int64)
    checked("sum_query_loss")(loss, empty, np.zeros((1, 0), np.float32), buckets)
    assert not buckets.any()


def test_sampled_partners_are_unbiased(monkeypatch):
    rng, queries = (
        np.random.default_rng(0),
        Queries(Groups.of_sizes(np.array([50])), None, np.zeros(50, np.int32)),
    )
    margins, y = rng.normal(size=(1, 50)).astype("f"), rng.integers(0, 3, 50).astype("f")

    def sums(round_number):
        found = np.zeros((2, 1, 50), np.float32)
        references.derive_generated_pairs(
            queries, margins, y, RandomStream(1, np.int32([round_number])), found
        )
        return found

    exact = sums(0)
    monkeypatch.setattr("tritonboost_kernels.ranking.generated_pairs.reference.MOST_PARTNERS", 16)
    assert np.abs(sums(0) - exact).max() > 2
    np.testing.assert_allclose(np.mean([sums(index) for index in range(600)], 0), exact, atol=0.7)
