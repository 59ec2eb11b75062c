"""Each plain function equals independent NumPy, and its kernel equals it, at any strides."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import tritonboost_kernels as tk
from tritonboost_kernels.cases import Call
from tritonboost_kernels.plain.arrays import to_host
from tritonboost_kernels.registry import all_functions
from tritonboost_kernels.testing import DEVICE, check_in_torch, only_config, to_device

FUNCTIONS = all_functions()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scattered(array):
    """The same values with the axes in reverse order in memory, gaps, and an odd address."""
    shape = [2 * length + 1 for length in reversed(array.shape)]
    axes = tuple(reversed(range(array.ndim)))
    if isinstance(array, np.ndarray):
        room = np.zeros(shape, array.dtype).transpose(axes)[(slice(-1, 0, -2),) * array.ndim]
    else:
        room = array.new_zeros(shape).permute(axes)[(slice(1, None, 2),) * array.ndim]
    room[...] = array
    return room


def results_of(op, call):
    with only_config(0):  # the ops' own cases try the others
        call.result = call.run(op.reference)
    call = call.map(to_host).map(np.copy)
    if op.cases.normalise:
        op.cases.normalise(call.named(op))
    return call.arrays(op)


def assert_same_on_tensors(name, *arguments):
    op, call = FUNCTIONS[name], Call(*arguments)
    np.testing.assert_equal(results_of(op, call.map(to_device)), results_of(op, call.map(np.copy)))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_arrays_and_tensors_agree_at_any_strides(name):
    op = FUNCTIONS[name]
    for case in op.cases.checked:
        call = op.cases.build(case)
        expected = results_of(op, call.map(np.copy))
        for other in call.map(scattered), call.map(to_device).map(scattered):
            found = results_of(op, other)
            assert {k: a.dtype for k, a in found.items()} == {
                k: a.dtype for k, a in expected.items()
            }
            np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("size", [{}, dict(features=3, nodes=4, skew=0.6)], ids=str)
@pytest.mark.parametrize("name", [name for name, op in FUNCTIONS.items() if op.cases.in_torch])
def test_the_version_in_plain_torch_agrees(name, size):
    op = FUNCTIONS[name]
    call, done = (op.cases.build(op.cases.timed, **size) for _ in range(2))
    done.result = done.run(op.reference)
    check_in_torch(op, call, done)


@pytest.mark.parametrize(("n_features", "skipped"), [(16, 0), (16, 3), (20, 0), (4, 1)])
@pytest.mark.parametrize(("bits", "n_nodes"), [(15, 1), (45, 1), (16, 3)])
def test_histogram_at_any_width_address_and_precision(n_features, skipped, bits, n_nodes, rng):
    flat = rng.integers(0, 256, skipped + 9 * n_features, np.uint8)
    bins, values = flat[skipped:].reshape(9, -1), rng.integers(-(2**bits), 2**bits, (2, 9))
    values[0, :2], node = (-(2**bits), 2**bits - 1), rng.integers(0, n_nodes, 9)
    expected = np.zeros((n_nodes, n_features, 256, 2), np.int64)
    np.add.at(expected, (node[:, None], np.arange(n_features), bins), values.T[:, None])
    np.testing.assert_array_equal(tk.histogram(bins, *values, node, n_nodes), expected)
    if n_features == 16 or bits == 15:
        with only_config(0):
            found = tk.histogram(to_device(flat)[skipped:].view(9, -1), *values, node, n_nodes)
        np.testing.assert_array_equal(found.cpu(), expected)


@pytest.mark.parametrize("n_nodes", [255, 256])
def test_histogram_of_nodes_on_both_sides_of_a_byte(n_nodes):
    node = np.arange(n_nodes)[::-1]
    sums = tk.histogram(np.zeros((n_nodes, 1), np.uint8), node, node + 1, node, n_nodes)
    np.testing.assert_array_equal(sums[:, 0, 0], np.arange(n_nodes)[:, None] + [0, 1])


def test_quantize_is_within_a_unit_and_unbiased():
    gradient, hessian = np.r_[-3.0, np.full(20_000, 0.7 / 8192)], np.full(20_001, 0.25)
    rounded = tk.quantize(gradient, hessian, seed=1)
    assert rounded.scales.tolist() == [2**13, 2**16] and rounded.gradient[0] == -3 * 2**13
    assert set(rounded.gradient[1:]) == {0, 1} and set(rounded.hessian) == {2**14}
    assert rounded.gradient[1:].mean() == pytest.approx(0.7, abs=0.01)
    assert (rounded.gradient != tk.quantize(gradient, hessian, seed=2).gradient).any()


def gain_of(is_left, gradient, hessian, reg_lambda, reg_alpha, min_child_weight):
    def score(rows):
        return max(abs(gradient[rows].sum()) - reg_alpha, 0) ** 2 / (
            hessian[rows].sum() + reg_lambda
        )

    if min(hessian[is_left].sum(), hessian[~is_left].sum()) < min_child_weight:
        return 0
    return score(is_left) + score(~is_left) - score(slice(None))


def test_both_searches_find_the_split_that_brute_force_does(rng):
    X = np.where(rng.random((150, 3)) < 0.2, np.nan, rng.integers(0, 9, (150, 3)))
    gradient, hessian = rng.integers(-99, 99, 150), rng.integers(1, 9, 150)
    node, rules = np.r_[rng.integers(0, 6, 149), 7], (2.0, 5.0, 12.0)
    bins = tk.bin_features(X, np.tile(np.arange(1, 10), (3, 1)))
    by_bins = tk.best_splits(tk.histogram(bins, gradient, hessian, node, 8), *rules, [True] * 3)
    exact = tk.split_to_node(X, gradient, hessian, node, 8, *rules)
    for splits in by_bins, exact:
        assert not any(field[6:].any() for field in splits)  # of no rows, and of one
        assert splits.missing_left.any() and not splits.missing_left[:6].all()
        for index, (feature, cut, missing_left, gain, sums) in zip(
            range(6), zip(*splits, strict=True), strict=False
        ):
            own, *values = (each[node == index] for each in (X, gradient, hessian))
            best = max(
                gain_of(np.where(np.isnan(column), left, column < cut), *values, *rules)
                for column in own.T
                for cut in range(10)
                for left in (False, True)
            )
            is_left = np.where(np.isnan(own[:, feature]), missing_left, own[:, feature] < cut)
            assert gain == pytest.approx(best, rel=1e-4)
            assert gain_of(is_left, *values, *rules) == pytest.approx(best)
            assert sums.tolist() == [each[is_left].sum() for each in values]


def test_exact_splits_of_nodes_that_cross_tiles(rng):
    x, node = rng.standard_normal(2100, np.float32), (np.arange(2100) % 21 > 0).astype(int)
    arguments = x[:, None], np.where(x > 2.2, 2**20, -1) + np.where(x > 0, 1 - node, 0), node + 1
    splits = tk.split_to_node(*arguments, node, 2)
    own = x[node == 1]
    assert splits.threshold[1] == (own[own > 2.2].min() + own[own <= 2.2].max()) / 2
    assert_same_on_tensors("split_to_node", *arguments, node, 2)


@pytest.mark.parametrize("order", "CF")
def test_partition_twice(order, rng):
    bins = np.asarray(rng.choice(np.uint8([0, 1, 2, 255]), (50, 3)), order=order)
    rows, offsets = tk.partition(bins, [2, 0], [1, 2], [True, False], *tk.partition(bins, [1], [2]))
    leaf = np.where(bins[:, 1] < 2, ~np.isin(bins[:, 2], [0, 255]), 2 + (bins[:, 0] >= 2))
    found = [sorted(each) for each in np.split(rows, offsets[1:-1])]
    assert found == [np.flatnonzero(leaf == each).tolist() for each in range(4)]


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, ">i8", np.uint64])
def test_segmented_scan(dtype, rng):
    values, offsets = rng.integers(0, 2**31, 30).astype(dtype), [0, 0, 7, 7, 8, 30, 30]
    expected = np.concatenate([np.cumsum(each, dtype=int) for each in np.split(values, offsets)])
    np.testing.assert_array_equal(tk.segmented_scan(values, offsets), expected)


def test_threads_may_launch_one_kernel_at_once():
    def scan(value):
        return tk.segmented_scan(to_device([value] * 3), [0, 3]).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(scan, range(8))) == [[n, 2 * n, 3 * n] for n in range(8)]


def test_ordered_counts(rng):
    categories, targets = rng.choice([-(2**63), 5, 2**62], 40), rng.standard_normal(40, np.float32)
    is_earlier = np.tril(categories[:, None] == categories, -1)
    sums, counts = tk.ordered_counts(categories, targets * 2**40)
    np.testing.assert_array_equal(counts, is_earlier.sum(axis=1))
    np.testing.assert_allclose(sums / 2**40, is_earlier @ targets.astype(float), atol=1e-12)


@pytest.mark.parametrize("codes", [[0, 1, 2**16 - 1], [-1, 0, 2**16 - 1], [2**60, 2**60 + 1]])
def test_ordered_counts_keeps_codes_apart_that_a_narrow_type_would_not(codes, rng):
    assert_same_on_tensors("ordered_counts", rng.choice(codes, 40), rng.standard_normal(40))


def test_bin_features():
    features = [[-np.inf, 5], [1, np.nan], [1.5, -0.0], [np.inf, -1]]
    bins = tk.bin_features(features, [[1, 2, np.inf], [0, np.nan, np.nan]])
    assert bins.tolist() == [[0, 1], [1, 255], [1, 1], [3, 0]]


def test_predict_walks_symmetric_padded_and_empty_trees(rng):
    X = np.where(rng.random((60, 2)) < 0.2, np.nan, rng.integers(0, 4, (60, 2)))
    left = np.array([[1, 3, 5, 0, 0, 0, 0], [1, 3, 0, 0, 0, 0, 0], [0] * 7, [1, 0, 3, 5, 0, 0, 0]])
    feature, threshold = (
        np.tile([0, 1, 1, 0, 0, 0, 0], (4, 1)),
        np.tile([2, 1, 1, 3, 0, 0, 0], (4, 1)),
    )
    value, missing_left = rng.normal(size=(4, 7)), np.tile([0, 1, 1, 1, 0, 0, 0], (4, 1))

    def walk(row, tree, node=0):
        while left[tree, node]:
            x = row[feature[tree, node]]
            is_left = missing_left[tree, node] if np.isnan(x) else x < threshold[tree, node]
            node = left[tree, node] + (not is_left)
        return value[tree, node]

    expected = [np.cumsum([walk(row, tree) for tree in range(4)])[-1] for row in X]
    assert tk.predict(X, left, feature, threshold, value, missing_left).tolist() == expected
    assert_same_on_tensors("predict", X, left, feature, threshold, value, missing_left)
    assert (
        tk.predict(X, *(each[2:3] for each in (left, feature, threshold, value)))[0] == value[2, 0]
    )
    assert not tk.predict(X, *(each[:0] for each in (left, feature, threshold, value))).any()


def loss_in_torch(name, scores, labels, weights):
    """Of one query."""
    if name == "query_softmax":
        return -(weights * labels * (scores + weights.log()).log_softmax(0)).sum()
    errors = scores - labels
    return (weights * (errors - (weights * errors).sum() / weights.sum()) ** 2).sum() / 2


@pytest.mark.parametrize("interpreted", [True, False], ids=["kernel", "reference"])
@pytest.mark.parametrize("name", ["query_rmse", "query_softmax"])
def test_losses_and_their_gradients_equal_autograds(name, interpreted, rng, monkeypatch):
    if not interpreted:
        monkeypatch.setenv("TRITON_INTERPRET", "0")
    sizes = [3, 0, 1, 20] + [1100] * (not interpreted)
    table = torch.tensor(
        rng.uniform(0.1, 3, (3, sum(sizes))), device=DEVICE if interpreted else "cpu"
    )
    table[2, :3] *= 1e-20  # a query far lighter than the others
    scores, (labels, weights) = table[0].clone().requires_grad_(), table[1:]
    parts = zip(*(each.split(sizes) for each in (scores, labels, weights)), strict=True)
    expected = sum(loss_in_torch(name, *each) for each in parts if len(each[0]))
    with only_config(0):
        found = getattr(tk, f"{name}_loss")(scores, labels, np.cumsum([0, *sizes]), weights)
    assert found.shape == () and found.item() == pytest.approx(expected.item(), rel=1e-5)
    gradients = (torch.autograd.grad(3 * each, scores)[0] / weights for each in (found, expected))
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


def test_the_hessians_are_catboosts():
    arguments = [0, np.log(3)], [1, 1], [0, 2]
    np.testing.assert_allclose(tk.query_softmax(*arguments).hessian, 2 * (3 / 16 + 0.01), rtol=1e-6)
    assert tk.query_rmse(*arguments, [2, 5]).hessian.tolist() == [2, 5]


@pytest.mark.parametrize("place", [np.asarray, to_device], ids=["arrays", "tensors"])
def test_no_rows(place):
    bins, none = place(np.zeros((0, 2), np.uint8)), place(np.zeros(0, int))
    assert (sums := tk.histogram(bins, none, none, none, 2)).shape == (2, 2, 256, 2)
    assert not sums.any() and len(tk.best_splits(sums[:0]).gain) == 0
    assert tk.partition(bins, [0], [1]).offsets.tolist() == [0, 0, 0]
    assert tk.split_to_node(bins, none, none).gain.tolist() == [0]
    for result in (
        tk.quantize(none, none)[0], tk.segmented_scan(none, [0]), tk.bin_features(bins, [[1], [2]]),
        tk.query_rmse(none, none, [0])[0], tk.query_softmax(none, none, [0, 0])[0],
        tk.ordered_counts(none, none)[0], tk.predict(bins, [[0]], [[0]], [[0]], [[1]]),
    ):  # fmt: skip
        assert len(result) == 0


BINS, TWO, SUMS = np.zeros((2, 3), np.uint8), np.array([1, 2]), np.zeros((1, 2, 256, 2), int)
STUMP = [[1, 0, 0]], [[0, 0, 0]], [[0.5, 0, 0]], [[0, 1, 2]]


@pytest.mark.parametrize("place", [np.asarray, to_device], ids=["arrays", "tensors"])
@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("histogram", (BINS.astype(int), TWO, TWO), "bins must hold uint8, not int64"),
        ("histogram", (BINS[0], TWO, TWO), r"bins must have the shape \(rows, features\), not \(3"),
        ("histogram", (BINS[:, :0], TWO, TWO), "bins must have from 1 to .* features, not 0"),
        ("histogram", (BINS, TWO / 2, TWO), "gradient must hold integers, not float64"),
        ("histogram", (BINS, TWO, [1]), r"hessian must have the shape \(2,\), not \(1,\)"),
        ("histogram", (BINS, [0, 2**45], TWO), "fit 45 bits and a sign, but 35184372088832 occurs"),
        ("histogram", (BINS, np.uint64([0, 2**64 - 1]), TWO), r"gradient must be below 2\*\*63"),
        ("histogram", (BINS, TWO, TWO, TWO, 2), "node must be from 0 to n_nodes - 1, 1, but 2"),
        ("histogram", (BINS, TWO, TWO, -TWO, 2), "node must be .* but -2"),
        ("histogram", (BINS, TWO, TWO, None, 1.0), "n_nodes must be a whole number"),
        ("quantize", ([1, 1e39], TWO), "gradient must be finite as float32, but inf"),
        ("quantize", (TWO, [1, np.nan]), "hessian must be finite as float32, but nan"),
        ("quantize", (TWO, ["a", "b"]), "hessian must hold numbers, not str"),
        ("quantize", (TWO, TWO, -1), "seed must be from 0"),
        ("best_splits", (SUMS[:, :, :255],), r"shape \(nodes, features, 256, 2\)"),
        ("best_splits", (SUMS, -1.0), "reg_lambda must be finite and 0 or more"),
        ("best_splits", (SUMS, 0, "1"), "reg_alpha must be a number"),
        ("best_splits", (SUMS, 0, 0, 0, None, [1, 256]), "n_cuts must be from 0 to 255"),
        ("partition", (BINS, [3], [1]), "feature must be from 0 to 2, but 3"),
        ("partition", (BINS, [0], [256]), "boundary must be from 0 to 255"),
        ("partition", (BINS, [0], [1], None, TWO), "rows must be from 0 to 1, but 2"),
        ("partition", (BINS, [0], [1], None, [0, 0, 0]), "rows has 3 numbers"),
        ("segmented_scan", (TWO / 2, [0, 2]), "values must hold integers"),
        ("segmented_scan", (TWO, [1, 2]), "offsets must start at 0, but 1"),
        ("segmented_scan", (TWO, [0, 2**32 + 2]), "offsets must end at the number of rows, 2"),
        ("segmented_scan", (TWO, [0, 2, 1, 2]), "offsets must rise .* but -1"),
        ("segmented_scan", (TWO, TWO[:0]), "offsets must hold at least"),
        ("query_rmse", (TWO, TWO, [0, 2, -5, 2]), "offsets must rise"),
        ("query_rmse", ([np.nan, 0], TWO, [0, 2]), "scores must be finite"),
        ("query_rmse", (TWO, TWO, [0, 2], [1, 0]), "weights must be finite and positive, but 0"),
        ("query_softmax", (TWO, -TWO, [0, 2]), "labels must be finite and 0 or more"),
        ("ordered_counts", (TWO, [0, np.inf]), "targets must be finite"),
        ("bin_features", (BINS, [[0, 1], [1, 0], [0, 1]]), "cuts of feature 1 must rise"),
        ("bin_features", (BINS[:, :1], [[np.nan, 1]]), "cuts of feature 0 must rise"),
        ("bin_features", ([[np.nan]], [range(255)]), "at most 254, since it has missing"),
        ("bin_features", ([[0]], [range(256)]), "may have 255 cuts, not 256"),
        ("predict", (BINS, [[2, 0, 0]], *STUMP[1:]), "left must be from 0 to 1, but 2"),
        ("predict", (BINS, [[1, 1, 0]], *STUMP[1:]), "past its own node"),
        ("predict", (BINS, STUMP[0], [[3, 0, 0]], *STUMP[2:]), "feature must be from 0 to 2"),
        ("predict", (BINS, *STUMP[:2], [[np.nan] * 3], STUMP[3]), "threshold must be a number"),
    ],
)
def test_bad_input_is_named(name, arguments, message, place):
    with pytest.raises((TypeError, ValueError), match=message), only_config(0):
        getattr(tk, name)(place(arguments[0]), *arguments[1:])


@pytest.mark.parametrize("wrong", [-(2**40), -1, 2**31 + 7, 2**40])
def test_kernels_find_one_wrong_value_among_many_and_the_next_call_is_served(wrong):
    def spoilt(array, index=-2):
        array = array.clone()
        array[index] = wrong
        return array

    rows, offsets = to_device(np.arange(600)), to_device(np.arange(0, 601, 2))
    bins, ends, one = rows.byte()[:, None], offsets[::300], rows[1:2]
    with only_config(0):
        for message, name, *arguments in [
            ("offsets must rise", "segmented_scan", rows, spoilt(offsets)),
            ("offsets must start", "segmented_scan", rows, spoilt(offsets, 0)),
            ("offsets must end", "partition", bins, [0], one, None, rows, spoilt(ends, -1)),
            ("rows must be", "partition", bins, [0], one, None, spoilt(rows), ends),
            ("feature must be", "partition", bins, spoilt(one, 0), one),
        ]:
            with pytest.raises(ValueError, match=message):
                getattr(tk, name)(*arguments)
        assert tk.partition(bins, [0], one).offsets.tolist() == [0, 3, 600]


def test_mixed_kinds_are_refused():
    with pytest.raises(TypeError, match="offsets is a tensor, so the first argument"):
        tk.segmented_scan(TWO, to_device([0, 2]))
    with pytest.raises(ValueError, match="on one GPU or on the CPU, not on cpu and meta"):
        tk.segmented_scan(torch.tensor(TWO), torch.zeros(2, device="meta"))
    with pytest.raises(TypeError, match="scores must be a tensor"):
        tk.query_rmse_loss(TWO, TWO, [0, 2])
    with pytest.raises(ValueError, match="no gradient by labels"):
        tk.query_rmse_loss(torch.ones(2), torch.ones(2, requires_grad=True), [0, 2])
