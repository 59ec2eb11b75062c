"""Each of many fits writes the file that it would alone, whether or not it shares launches."""

from itertools import product

import numpy as np
import pytest
from sklearn.base import clone

from tables import (
    file_bytes,
    make_categories,
    make_estimator,
    make_qid,
    make_table,
    make_weights,
    needs_gpu,
    targets_for,
)
from tritonboost import Dataset, fit_many
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.callback import EarlyStopping
from tritonboost.training import history, loop, preparation, probes

VARIED = [
    dict(),
    dict(random_state=7, subsample=0.6, learning_rate=0.1),
    dict(max_depth=1, reg_lambda=0, n_estimators=2),
    dict(max_depth=5, reg_alpha=0.3, gamma=0.2, min_child_weight=4, n_estimators=7),
    dict(colsample_bytree=0.7, colsample_bylevel=0.6, random_state=3),
    dict(learning_rate=[0.5, 0.1, 0.3, 0.2, 0.05], max_bin=12),
    dict(n_estimators=0),
]


@pytest.fixture
def stacks(monkeypatch):
    """The CPU shares launches as a GPU does. Gives the size of each stack."""
    sizes, train = [], loop._train_stack
    monkeypatch.setattr(NumPyBackend, "stacks_runs", True)
    monkeypatch.setattr(
        loop,
        "_train_stack",
        lambda stack, *rest: sizes.append(len(stack.members)) or train(stack, *rest),
    )
    return sizes


def make_views(data, count):
    """Training rows of different numbers, and the rest."""
    rng = np.random.default_rng(0)
    masks = [rng.random(len(data)) < 0.7 + each / 50 for each in range(count)]
    return [data.subset(each) for each in masks], [data.subset(~each) for each in masks]


def assert_as_alone(estimators, data, watch=True):
    views, tests = make_views(data, len(estimators))
    tests = tests if watch else [None] * len(views)
    assert fit_many(estimators, views, tests) == estimators
    for estimator, view, test in zip(estimators, views, tests, strict=True):
        alone = clone(estimator).set_params(device="cpu").fit(view, eval_set=test)
        assert file_bytes(estimator) == file_bytes(alone)
        assert estimator.evals_result_ == alone.evals_result_
        assert estimator.params_["n_estimators"] == alone.params_["n_estimators"]


def make_dataset(task, categories=False, n_rows=400, device="cpu", **more):
    X, y = make_categories(task, n_rows, (12, 7, 2)) if categories else make_table(task, n_rows)
    if task == "ranking":
        more["qid"] = make_qid(n_rows, [7, 12], shuffled=True)
    return Dataset(X, y, device=device, **more)


@pytest.mark.parametrize(
    ("task", "policy", "categories"),
    [
        *product(["regression", "multiclass"], ["depthwise", "symmetric", "lossguide"], [False]),
        ("binary", "symmetric", True), ("multiclass", "depthwise", True),
        ("ranking", "lossguide", True), ("ranking", "symmetric", False),
    ],
)  # fmt: skip
def test_stacked_runs_write_the_files_of_lone_fits(task, policy, categories, stacks):
    common = dict(grow_policy=policy, max_leaves=6 if policy == "lossguide" else None)
    common |= dict(objective="query_rmse") if task == "ranking" else {}
    estimators = [make_estimator(task, **common | each) for each in VARIED]
    assert_as_alone(estimators, make_dataset(task, categories))
    assert max(stacks) >= len(VARIED) - 2


@pytest.mark.parametrize(
    ("task", "common"),
    [
        ("regression", dict(precision="fast", colsample_bynode=0.6)),
        ("regression", dict(monotone_constraints=[1, 0, -1, 0])),
        ("regression", dict(interaction_constraints=[[0, 1], [2, 3]])),
        ("regression", dict(objective="huber", eval_metric=["mphe", "mae", "rmse"])),
        ("regression", dict(objective="poisson")),
        ("regression", dict(objective="tweedie", base_score=2.0)),
        ("regression", dict(objective=lambda y, raw: (raw - y, raw * 0 + 1))),
        ("regression", dict(eval_metric=lambda y, p, sample_weight: float(np.abs(y - p).max()))),
        ("binary", dict(scale_pos_weight=3, eval_metric=["auc", "error", "logloss", "aucpr"])),
        ("multiclass", dict(class_weight="balanced", precision="fast", eval_metric="merror")),
        ("ranking", dict(objective="lambdamart", eval_metric=["ndcg@3", "map"])),
        ("ranking", dict(objective="query_softmax")),
    ],
)
def test_with_weights_missing_values_and_other_options(task, common, stacks):
    X, y = make_table(task, 400, missing=0.2, levels=9)
    more = dict(qid=make_qid(400, [9])) if task == "ranking" else {}
    y = targets_for(common.get("objective"), y)
    data = Dataset(X, y, make_weights(400) * (np.arange(400) % 11 > 0), device="cpu", **more)
    assert_as_alone([make_estimator(task, **common | each) for each in VARIED[:5]], data)
    assert stacks == [5]


def test_with_several_far_targets_and_base_margins(stacks):
    X, y = make_table()
    y = np.c_[y + 1e9, 1000.0 * y]
    for more in {}, {"base_margin": y + X[:, :2]}:
        estimators = [make_estimator(objective="huber", **each) for each in VARIED[:4]]
        assert_as_alone(estimators, Dataset(X, y, device="cpu", **more))
    assert stacks == [4, 4]


@pytest.mark.parametrize("ring_nodes", [1 << 21, 500])
def test_runs_stop_in_their_own_rounds(ring_nodes, stacks, monkeypatch):
    monkeypatch.setattr(history, "_RING_NODES", ring_nodes)
    seen = []
    estimators = [
        *(
            make_estimator(n_estimators=80, learning_rate=rate, early_stopping_rounds=patience)
            for rate, patience in [(1, 1), (0.9, 3), (0.6, 2), (0.3, 5), (0.02, 4), (0.5, 20)]
        ),
        make_estimator(n_estimators=50, callbacks=[EarlyStopping(2, save_best=True)]),
        make_estimator(n_estimators=50, callbacks=[lambda state: state.iteration == 9]),
        make_estimator(
            n_estimators=30, callbacks=[lambda state: seen.append(state.model.n_rounds)]
        ),
    ]
    assert_as_alone(estimators, make_dataset("regression"))
    assert stacks == [9] and seen == 2 * list(range(1, 31))
    assert len({each.model_.n_rounds for each in estimators}) > 6


def test_runs_that_cannot_share_go_apart(stacks):
    kinds = [
        dict(), dict(reg_lambda=5), dict(grow_policy="symmetric"), dict(tree_method="exact"),
        dict(grow_policy="symmetric", max_depth=2), dict(objective="absolute_error"),
        dict(leaf_estimation_iterations=3), dict(precision="fast"), dict(max_delta_step=0.1),
        dict(objective="huber"),
    ]  # fmt: skip
    assert_as_alone([make_estimator(**each) for each in kinds], make_dataset("regression"), False)
    assert stacks == [2, 2]


def test_runs_on_different_tables(stacks):
    datasets = [Dataset(*make_table(n_rows=300, n_features=each), device="cpu") for each in (3, 40)]
    for estimator, data in zip(
        fit_many([make_estimator(colsample_bytree=0.5) for _ in datasets], datasets),
        datasets,
        strict=True,
    ):
        assert file_bytes(estimator) == file_bytes(clone(estimator).fit(data))
    assert stacks == [2]


def test_more_runs_than_memory_holds_go_in_turns(stacks, monkeypatch):
    monkeypatch.setattr(NumPyBackend, "batch_bytes", 1 << 20)
    assert_as_alone(
        [make_estimator(reg_lambda=each) for each in range(9)], make_dataset("regression")
    )
    assert len(stacks) > 1 and sum(stacks) >= 8


def test_features_are_prepared_once_for_each_view_and_seed(monkeypatch):
    calls, finish = [], preparation._finish
    monkeypatch.setattr(preparation, "_finish", lambda *given: calls.append(1) or finish(*given))
    data = make_dataset("binary", categories=True).subset(slice(300))
    estimators = [make_estimator("binary", **each) for each in VARIED[:4]]
    fit_many(estimators, data)
    assert len(calls) == 2
    for each in estimators:
        assert file_bytes(each) == file_bytes(clone(each).fit(data))


@pytest.mark.parametrize("task", ["regression", "multiclass", "ranking"])
def test_views_search_for_combinations_in_the_same_launches(task, stacks, monkeypatch):
    sizes, train = [], probes._train_stack
    monkeypatch.setattr(
        probes, "_train_stack", lambda own, *rest: sizes.append(len(own[0])) or train(own, *rest)
    )
    estimators = [make_estimator(task, n_estimators=2) for _ in range(3)]
    assert_as_alone(estimators, make_dataset(task, n_rows=3000, categories=True))
    assert sizes[0] == 3


@pytest.mark.parametrize(("task", "policy"), [("regression", "depthwise"), ("binary", "symmetric")])
def test_the_kernels_agree(task, policy, on_triton):
    common = dict(
        grow_policy=policy, device=on_triton, n_estimators=2, max_depth=2, precision="fast"
    )
    varied = [{}, VARIED[1], dict(max_depth=1, colsample_bylevel=0.5, reg_lambda=4)]
    estimators = [make_estimator(task, **common | each) for each in varied]
    assert_as_alone(estimators, make_dataset(task, n_rows=150, device=on_triton))


@needs_gpu
@pytest.mark.parametrize("categories", [False, True])
@pytest.mark.parametrize("task", ["regression", "binary", "multiclass", "ranking"])
def test_many_runs_on_a_gpu(task, categories):
    common = dict(device="cuda", n_estimators=40, early_stopping_rounds=3, learning_rate=0.7)
    estimators = [make_estimator(task, **common | each) for each in 2 * VARIED[:5]]
    assert_as_alone(estimators, make_dataset(task, categories, 30_000, "cuda"))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (dict(subsample=2), "subsample must be"),
        (dict(eval_metric="ndcg"), "needs queries"),
        (dict(early_stopping_rounds=-1), "early_stopping_rounds must be"),
        (dict(learning_rate=[0.1]), "learning_rate lists 1 rounds"),
    ],
)
def test_a_bad_run_is_reported_before_any_starts(bad, message):
    started, data = [], make_dataset("regression")
    with pytest.raises(ValueError, match=message) as caught:
        fit_many([make_estimator(callbacks=[started.append]), make_estimator(**bad)], data, data)
    assert not started and "estimators[1]" in caught.value.__notes__[0]


def test_bad_arguments():
    data, estimator = make_dataset("regression"), make_estimator()
    with pytest.raises(ValueError, match="datasets has 2 entries, but there are 1"):
        fit_many([estimator], [data, data])
    with pytest.raises(ValueError, match="same object twice"):
        fit_many([estimator, estimator], data)
    with pytest.raises(TypeError, match="Datasets, not ndarray"):
        fit_many([estimator], np.ones((3, 3)))
    assert fit_many([], data) == []


@pytest.mark.parametrize("stacked", [False, True])
def test_ctrl_c_leaves_the_estimators_as_they_were(stacked, monkeypatch):
    def interrupt(state):
        raise KeyboardInterrupt

    monkeypatch.setattr(NumPyBackend, "stacks_runs", stacked)
    data = make_dataset("regression")
    fitted, last = (
        make_estimator().fit(data.subset(slice(50))),
        make_estimator(callbacks=[interrupt]),
    )
    model = fitted.model_
    with pytest.raises(KeyboardInterrupt):
        fit_many([fitted, last], data)
    assert fitted.model_ is model and not hasattr(last, "model_")
