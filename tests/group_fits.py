"""Fits in a group of workers. Run as `python group_fits.py FOLDER RANK SIZE BACKEND DEVICE`."""

import os
import pickle
import sys
import time
from datetime import timedelta
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import torch
from sklearn.base import clone
from torch import distributed

from tables import (
    file_bytes,
    make_categories,
    make_estimator,
    make_pairs,
    make_qid,
    make_table,
    make_texts,
    make_vectors,
    make_weights,
)
from tritonboost import Dataset, stripe
from tritonboost.callback import Checkpoint

SAMPLING = dict(subsample=0.7, colsample_bytree=0.8, n_estimators=4)
N_ROWS = 300
VIEWED = "times and close numbers", "quantile", "categories"
BATCHED = (
    "sampled cuts", "times and close numbers", "numbers among strings", "function", "given pairs",
)  # fmt: skip
SOME_ZERO = make_weights(N_ROWS) * (np.arange(N_ROWS) % 5 > 0)


def squared_error(y, raw):
    return raw - y, y * 0 + 1


def list_cases():
    """By name: the task, the parameters and the arguments of `fit`."""

    def case(task, parameters=None, table=None, **arguments):
        X, y = table or make_table(task, N_ROWS, missing=0.1)
        return task, SAMPLING | (parameters or {}), {"X": X, "y": y} | arguments

    X, y = make_table("multiclass", N_ROWS)
    by_label = X[np.argsort(y)], np.array(["c", "a", "bb"])[np.sort(y)]
    frame, target = make_categories("binary", N_ROWS)
    frame["c1"] = frame.c1.astype(object)
    frame.loc[:149, "c1"] = None
    frame.loc[280:, "c0"] = "only on the last worker"
    rich = frame.assign(text=make_texts(target), vector=make_vectors(target))
    steps = np.arange(N_ROWS) * 37 % 101
    timed = frame.assign(number=1.7e9 + frame.number.astype(float), at=steps.astype("M8[s]"))
    timed["id"] = 2**40 + 2**30 * (steps % 3) + (np.arange(N_ROWS) == 290)
    spelled = frame.assign(number=(steps + (np.arange(N_ROWS) >= 150) / 2).astype(str))
    spelled["number"] = spelled.number.str.removesuffix(".0")  # whole ones, on the first worker
    qid, grades = make_qid(N_ROWS, [1, 30, 8]), make_table("ranking", N_ROWS, missing=0.1)[1]
    margin = 1e9 * (1 + steps)
    times = (1.0 + steps) * np.where(steps % 3, 1, -1)
    bounds = np.c_[abs(times) * (np.arange(N_ROWS) < 290), np.where(times > 0, times, np.inf)]
    wide = make_table("multiclass", N_ROWS, 130, missing=0.1)
    return {
        "regression": case(
            "regression",
            dict(precision="fast", early_stopping_rounds=1, n_estimators=20, learning_rate=1),
        ),
        "sampled cuts": case(
            "regression", dict(n_estimators=1), make_table(n_rows=140_000, n_features=2)
        ),
        "pilot": case(
            "binary", dict(max_depth=None, learning_rate=None), make_categories("binary", 2100)
        ),
        "multiclass": case(
            "multiclass", dict(leaf_estimation_iterations=2, eval_metric="auc"), by_label
        ),
        "quantile": case(
            "regression",
            dict(objective="quantile", max_depth=0, min_child_weight=20),
            sample_weight=SOME_ZERO,
        ),
        "function": case(
            "regression",
            dict(objective=squared_error, grow_policy="lossguide", max_leaves=5),
            base_margin=SOME_ZERO,
        ),
        "far under a log link": case(
            "regression", dict(objective="gamma"), (X, margin + X[:, 0]), base_margin=np.log(margin)
        ),
        "cox": case("regression", dict(objective="cox"), (frame, times), sample_weight=SOME_ZERO),
        "aft": case("regression", dict(objective="aft"), (X, bounds)),
        "wide": case("multiclass", dict(monotone_constraints={129: 1}, n_estimators=2), wide),
        "vector leaves": case(
            "multiclass",
            dict(multi_strategy="multi_output_tree", sketch_size=2),
            (X, np.c_[X[:, :2] > 0, y == 1]),
            sample_weight=SOME_ZERO,
        ),
        "times and close numbers": case("binary", {}, (timed, target), sample_weight=SOME_ZERO),
        "numbers among strings": case("binary", {}, (spelled, target)),
        "categories": case("binary", dict(scale_pos_weight=2), (frame, target)),
        "combinations": case(
            "binary", dict(grow_policy="symmetric"), (frame, target), sample_weight=SOME_ZERO
        ),
        "text": case(
            "binary",
            dict(text_features=["text"], embedding_features=["vector"], max_ctr_complexity=1),
            (rich, target),
        ),
        "ranked categories": case("ranking", dict(max_ctr_complexity=1), (frame, grades), qid=qid),
        "given pairs": case("ranking", qid=qid, pairs=make_pairs(qid, grades)[0]),
        **{
            objective: case(
                "ranking",
                dict(objective=objective, min_child_weight=0),
                qid=qid,
                group_weight=make_weights(qid.max() + 1),
            )
            for objective in ("query_rmse", "query_softmax", "pair_logit", "lambdamart", "yetirank")
        },
    }


def fit(task, parameters, arguments, **more):
    """It also scores the rows that it trains on."""
    watched = {"eval_set": [(arguments["X"], arguments["y"])]}
    watched |= {f"eval_{key}": [arguments[key]] for key in ("qid", "group") if key in arguments}
    watched["base_margin_eval_set"] = [arguments.get("base_margin")]
    init_model = more.pop("init_model", None)
    estimator = clone(make_estimator(task, **parameters | more)).fit(
        **arguments, **watched, init_model=init_model
    )
    return file_bytes(pickle.loads(pickle.dumps(estimator))), estimator.evals_result_


def fit_views(name, share=lambda arguments: arguments, **machine):
    """Views of a Dataset. Of three workers, the last has no row of the first view."""
    task, parameters, arguments = list_cases()[name]
    places = share({"X": np.arange(N_ROWS)})["X"]
    data = Dataset(**share(arguments), **machine)
    training, watched = (places < 190) & (places % 3 > 0), places % 3 == 0
    estimator = make_estimator(
        task, **parameters, class_weight={0: 1, 1: 1} if name == "categories" else None
    )
    estimator.set_params(device="auto").fit(data.subset(training), eval_set=data.subset(watched))
    return file_bytes(estimator), estimator.evals_result_


def fit_batches(name, share=lambda arguments: arguments, **machine):
    """`fit`, from three batches of a worker's rows, or from none if it has no rows."""
    task, parameters, arguments = list_cases()[name]
    own = share(arguments)
    parts = [stripe(**own, worker=each, n_workers=3) for each in range(3 if len(own["X"]) else 0)]
    watched = [
        {key: each[key] for key in each.keys() & {"X", "y", "base_margin", "group"}}
        for each in parts
    ]
    options = {key: parameters.get(key) for key in ("text_features", "embedding_features")}
    data, watched = (
        Dataset.from_batches(each.copy, **options, **machine) for each in (parts, watched)
    )
    estimator = make_estimator(task, **parameters | dict(device="auto")).fit(data, eval_set=watched)
    return file_bytes(estimator), estimator.evals_result_


def share_of(arguments, rank, size, leave_idle):
    """With `leave_idle`, the second worker gets no rows."""
    if leave_idle and size > 1:
        if rank == 1:
            return {
                key: each[:0] for key, each in stripe(**arguments, worker=0, n_workers=1).items()
            }
        rank, size = max(rank - 1, 0), size - 1
    return stripe(**arguments, worker=rank, n_workers=size)


def list_errors(rank, size, machine):
    X, y = make_table("ranking", 20, seed=rank)
    is_last = rank == size - 1

    def error_of(task="regression", parameters=None, **arguments):
        try:
            make_estimator(task, **machine | (parameters or {})).fit(**{"X": X, "y": y} | arguments)
        except (ValueError, TypeError, RuntimeError) as error:
            return f"{type(error).__name__}: {error}"

    def error_of_batches():
        """The last worker's rows change from pass to pass."""
        passes = count()
        try:
            Dataset.from_batches(lambda: [(X + is_last * next(passes), y)], **machine)
        except ValueError as error:
            return str(error)

    return {
        "other batches": error_of_batches(),
        "NaN": error_of(y=np.where(is_last, np.nan, y)),
        "width": error_of(X=X[:, is_last:]),
        "type": error_of(X=X.astype("datetime64[D]") if is_last else X),
        "parameter": error_of(parameters=dict(max_depth=3 + is_last)),
        "bad parameter": error_of(parameters=dict(max_depth=-1 if is_last else 3)),
        "weights": error_of(sample_weight=np.ones(20) if is_last else None),
        "eval_set": error_of(eval_set=[(X, y)] * is_last),
        "query": error_of("ranking", qid=np.arange(20) // 10 + rank),
        "exact": error_of(parameters=dict(tree_method="exact")),
        "y without rows": error_of(X=X[:0] if is_last else X),
        "group_weight": error_of(
            "ranking", group=[10, 10], group_weight=np.ones({0: 3, size - 1: 1}.get(rank, 2))
        ),
        "callback": error_of(parameters=dict(callbacks=[lambda state: int("x")] * is_last)),
        "no rows": error_of(X=X[:0], y=y[:0]),
    }


def lose_a_worker(folder, rank, size, machine):
    """The last one stops answering after the first has saved two rounds."""

    def freeze(state):
        if state.iteration == 2:
            time.sleep(12)
            os._exit(0)

    task, parameters, arguments = list_cases()["combinations"]
    callbacks = [freeze] if rank == size - 1 else [Checkpoint(folder / "checkpoint.json", every=2)]
    try:
        fit(
            task, parameters, share_of(arguments, rank, size, False), callbacks=callbacks, **machine
        )
    except RuntimeError as error:
        return str(error)


def count_captured_collectives(results):
    all_reduce, results["captured collectives"] = distributed.all_reduce, 0

    def counting(*arguments, **options):
        results["captured collectives"] += torch.cuda.is_current_stream_capturing()
        all_reduce(*arguments, **options)

    distributed.all_reduce = counting


def main(folder, rank, size, backend, device):
    distributed.init_process_group(
        backend, f"file://{folder}/store", timedelta(seconds=300), size, rank
    )
    machine, results = dict(process_group=distributed.group.WORLD, device=device), {}
    if device == "cuda":
        count_captured_collectives(results)
    wanted = os.environ.get("GROUP_CASES")
    for index, (name, (task, parameters, arguments)) in enumerate(list_cases().items()):
        if wanted is None or name in wanted.split(","):
            own = share_of(arguments, rank, size, leave_idle=size == 3 and index % 2 == 0)
            results[name] = fit(task, parameters, own, **machine)
    if wanted is None:
        if (checkpoint := folder.parent / "2/checkpoint.json").exists():
            task, parameters, arguments = list_cases()["combinations"]
            own = share_of(arguments, rank, size, False)
            results["resumed"] = fit(
                task, parameters, own, n_estimators=2, init_model=checkpoint, **machine
            )
        for name in VIEWED:
            share = partial(share_of, rank=rank, size=size, leave_idle=False)
            results[f"views of {name}"] = fit_views(name, share, **machine)
        for name in BATCHED if size > 1 else ():
            share = partial(share_of, rank=rank, size=size, leave_idle=size == 3)
            results[f"batches of {name}"] = fit_batches(name, share, **machine)
        results["errors"] = list_errors(rank, size, machine)
        if size == 2:
            machine["process_group"] = distributed.new_group(timeout=timedelta(seconds=6))
            results["lost"] = None
            (folder / f"{rank}.pickle").write_bytes(pickle.dumps(results))
            results["lost"] = lose_a_worker(folder, rank, size, machine)
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(results))
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), *sys.argv[4:])
