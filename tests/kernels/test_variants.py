"""The estimators' `ops`: a right variant gives the same model, and a wrong one is named."""

import pickle
import threading
from dataclasses import replace
from itertools import count
from unittest import mock

import numpy as np
import pytest
import torch
from sklearn.base import clone

import tritonboost_kernels as tk
from scenarios import SMALL
from tables import file_bytes, make_estimator, make_qid, make_table
from tritonboost import Dataset, TritonBoostRanker
from tritonboost.backends.triton_backend import TritonBackend
from tritonboost_kernels.registry import find_op
from tritonboost_kernels.testing import MismatchError, only_config

X, y = make_table(n_rows=60, n_features=2, missing=0.1)
GROWTH = ["fast", "missing", "classes", "lossguide", "symmetric", "unlimited", "sampled", "targets"]


def own(*names):
    return {name: getattr(tk, name) for name in names}


@pytest.mark.filterwarnings("error:This fit never called")
@pytest.mark.parametrize("name", [*GROWTH, "query_rmse", "query_softmax"])
def test_plain_functions_in_a_fit_give_the_same_model(name):
    scenario, ops = SMALL[name], own("histogram", "partition", "bin_features")
    if name in ("fast", "classes", "unlimited", "sampled", "targets"):
        ops |= own("best_splits")
    if name.startswith("query"):
        unset = dict(query_softmax_beta=None, query_softmax_lambda=None)
        scenario, ops = replace(scenario, parameters=scenario.parameters | unset), own(name)
    assert file_bytes(scenario.fit(ops=ops)) == file_bytes(scenario.fit())


@pytest.mark.parametrize("precision", ["fast", "high"])
def test_exact_splits_carry_the_sums_of_a_variant(precision):
    calls, table = count(), make_table(n_rows=4500, n_features=2, missing=0.05)

    def wrong_once_checked(values, offsets):
        return tk.segmented_scan(values, offsets) * (next(calls) == 0)

    expected, right, wrong = (
        file_bytes(
            make_estimator(n_estimators=1, tree_method="exact", precision=precision, ops=ops).fit(
                *table
            )
        )
        for ops in (None, own("segmented_scan"), {"segmented_scan": wrong_once_checked})
    )
    assert right == expected != wrong


def test_classes_with_columns_of_their_own():
    rng = np.random.default_rng(0)
    labels, classes = rng.integers(0, 9, (200, 2)), rng.integers(0, 3, 200)
    fits = (
        make_estimator("multiclass", n_estimators=1, cat_features=[0, 1], ops=ops)
        for ops in (None, own("histogram", "partition"))
    )
    assert len({file_bytes(each.fit(labels, classes)) for each in fits}) == 1


@pytest.mark.parametrize("subsample", [1, 0.4], ids=["sifted", "partitioned"])
def test_on_tensors_a_variant_gets_what_the_manual_promises(subsample, on_triton):
    def on_host(function):
        """The reference in a tensor's clothes, since the interpreter is slow."""

        def variant(*arguments):
            tensors = [each for each in arguments if isinstance(each, torch.Tensor)]
            assert tensors and all(each.is_contiguous() for each in tensors)
            assert function is not tk.histogram or arguments[1].dtype == torch.int16
            given = [each.cpu().numpy() if torch.is_tensor(each) else each for each in arguments]
            found = function(*given)
            parts = found if isinstance(found, tuple) else [found]
            parts = [torch.tensor(each, device=tensors[0].device) for each in parts]
            return parts if isinstance(found, tuple) else parts[0]

        return variant

    names = "histogram", "partition", "bin_features", "best_splits", "query_softmax"
    ranker = TritonBoostRanker(
        n_estimators=1, max_depth=2, min_child_weight=0, subsample=subsample,
        objective="query_softmax", device="cpu",
    )  # fmt: skip
    data = dict(X=X, y=np.abs(y), qid=make_qid(60, [4], shuffled=True))
    expected = file_bytes(ranker.fit(**data))
    ranker.set_params(device=on_triton, ops={name: on_host(getattr(tk, name)) for name in names})
    with only_config(0):
        assert file_bytes(ranker.fit(**data)) == expected


def test_exact_splits_with_a_variant_on_tensors(on_triton):
    estimator = make_estimator(n_estimators=1, max_depth=1, tree_method="exact")
    expected = file_bytes(estimator.fit(X, y))
    estimator.set_params(device=on_triton, ops=own("segmented_scan"))
    with only_config(0):
        assert file_bytes(estimator.fit(X, y)) == expected


def test_the_fit_uses_what_the_variant_returns_after_its_check():
    calls = []

    def drifting(*arguments):
        calls.append(arguments)
        return tk.histogram(*arguments) * (len(calls) < 3)

    fits = (
        make_estimator(max_depth=1, precision="fast", ops=ops)
        for ops in ({}, {"histogram": drifting})
    )
    assert len({file_bytes(each.fit(X, y)) for each in fits}) == 2


def wrong_below_the_root(bins, gradient, hessian, node, n_nodes):
    return tk.histogram(bins, gradient, hessian, None, n_nodes)


def wrong_with_several_nodes(bins, feature, boundary, *others):
    return tk.partition(bins, feature, boundary * (len(feature) == 1), *others)


def changing_its_input(bins, *others):
    sums = tk.histogram(bins, *others)
    bins[0] ^= 1
    return sums


@pytest.mark.parametrize(
    ("name", "variant", "message"),
    [
        ("histogram", lambda *given: tk.histogram(*given) + 1, r"gives result\[0, 0, 0, 0\] = "),
        ("histogram", wrong_below_the_root, r"gives result\[0, "),
        ("histogram", changing_its_input, r"gives bins\[0, 0\]"),
        ("histogram", lambda *given: tk.histogram(*given)[0], r"left result as int64 \(2, 256"),
        ("histogram", lambda *given: None, "returns NoneType, not 1 array"),
        ("partition", lambda *given: tk.partition(*given)[0], "returns ndarray, not 2 array"),
        ("partition", wrong_with_several_nodes, r"gives result\."),
        ("walk_trees", lambda *given: None, r"gives margins\[0, 0\]"),
    ],
)
def test_a_difference_is_an_error_that_names_the_op(name, variant, message):
    with pytest.raises(MismatchError, match=f"{name}: the variant {message}"):
        make_estimator(max_depth=3, ops={name: variant}).fit(X, y)


@pytest.mark.parametrize(
    ("ops", "parameters", "message"),
    [
        ([print], {}, "ops must be a dict"),
        ({"histogramme": print}, {}, "Nothing is named 'histogramme'.* histogram,"),
        ({"histogram": "mine.py"}, {}, "must be a function"),
        (own("quantize"), {}, "cannot take 'quantize'.* round_gradients"),
        (own("histogram") | {"build_histograms": print}, {}, "has both"),
        (own("best_splits"), {"grow_policy": "symmetric"}, "replace scan_histograms"),
    ],
)
def test_what_cannot_serve_is_refused(ops, parameters, message):
    with pytest.raises(ValueError, match=message):
        make_estimator(ops=ops, **parameters).fit(X, y)


def test_a_variant_for_tensors_is_told_why_it_got_arrays():
    with pytest.raises(AttributeError, match="set device to 'cuda' or 'interpreter'"):
        make_estimator(ops={"histogram": lambda bins, *_: bins.new_zeros(1)}).fit(X, y)


def test_a_variant_that_never_ran_is_a_warning():
    with pytest.warns(UserWarning, match=r"never called ops\['bin_features'\]"):
        make_estimator(ops=own("bin_features")).fit(Dataset(X, y, device="cpu"))


def test_ops_follow_clones_and_pickles_but_reach_no_other_fit():
    spy, data = mock.Mock(wraps=find_op("walk_trees").reference), Dataset(X, y, device="cpu")
    expected = file_bytes(make_estimator(ops={"walk_trees": spy}).fit(data))
    n_calls = spy.call_count
    assert file_bytes(make_estimator().fit(data)) == expected and spy.call_count == n_calls > 0

    estimator = make_estimator(ops=own("histogram")).fit(data)
    for other in clone(estimator), pickle.loads(pickle.dumps(estimator)):
        assert other.ops == estimator.params_["ops"] == own("histogram")
    del estimator.ops  # as in a pickle from before the parameter
    assert file_bytes(clone(estimator).fit(data)) == expected


@pytest.mark.parametrize(
    ("name", "capturable", "is_captured"),
    [("walk_trees", True, True), ("walk_trees", False, False), ("histogram", True, False)],
)
def test_only_an_op_that_says_so_goes_into_a_graph(name, capturable, is_captured):
    backend = TritonBackend(torch.device("cuda:0"))
    backend.use_variants({name: mock.Mock(capturable=capturable)})
    assert (backend.replayable(print) is not print) == is_captured


def test_a_card_is_locked_for_itself_alone(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "0")
    monkeypatch.setattr(torch.cuda, "device", mock.MagicMock())
    entered = []

    def enter(card):
        with TritonBackend(torch.device("cuda", card)).running(0):
            entered.append(card)

    same, other = (threading.Thread(target=enter, args=[card]) for card in (0, 1))
    with TritonBackend(torch.device("cuda", 0)).running(0):
        same.start()
        other.start()
        other.join(20)
        assert entered == [1]
    same.join()
    assert entered == [1, 0]


def test_the_interpreter_never_stands_in_for_a_gpu(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    backend = TritonBackend(torch.device("cuda:0"))
    with pytest.raises(RuntimeError, match="interpreter is on"), backend.running(0):
        pass
