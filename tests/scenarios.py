"""Fits that between them reach every op in every mode, for tests to run in several ways."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from unittest import mock

import numpy as np
import scipy.sparse
from sklearn.base import clone

from replacing import growing_as_on_gpu
from tables import (
    histogram_room,
    make_categories,
    make_estimator,
    make_pairs,
    make_qid,
    make_table,
    make_texts,
    make_weights,
    targets_for,
)
from tritonboost import Dataset, fit_many
from tritonboost.backends.collectives import Collectives
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.distributed.scattering import ScatteringGrower

PENALTIES = dict(reg_alpha=0.3, gamma=0.2, min_child_weight=2, max_delta_step=0.7)
SAMPLING = dict(subsample=0.7, colsample_bytree=0.9, colsample_bylevel=0.8)


class OneWorker(Collectives):
    """A process group of one, without torch.distributed."""

    rank, size = 0, 1

    def reduce_scatter(self, parts, own):
        own[:] = parts[0]


@dataclass
class Scenario:
    table: dict
    parameters: dict
    weighted: bool = False
    n_targets: int = 1
    room: tuple | None = None  # for `histogram_room`
    metrics: list = field(default_factory=list)
    resumed: bool = False
    queries: dict | None = None  # for `make_qid`
    paired: bool = False
    scattered: bool = False  # as a group of one worker does on a wide table
    n_copies: int = 0  # of the first rows
    n_empty: int = 0  # further columns of zeros, which make X a sparse matrix
    beside: dict | None = None  # how a second run in the same launches differs
    as_on_gpu: bool = False  # whether it runs under `growing_as_on_gpu`

    def _make(self):
        X, y = (make_categories if "sizes" in self.table else make_table)(**self.table)
        if "text_features" in self.parameters:
            X["text"] = make_texts(y)
        if self.n_copies:
            rows = np.r_[: len(y), : self.n_copies]
            X, y = X.iloc[rows], y[rows]
        if self.n_empty:
            X = scipy.sparse.csr_array(np.pad(X, [(0, 0), (0, self.n_empty)]))
        return X, y

    def fit_and_predict(self, device="cpu", **changes):
        model, X = self.fit(device, **changes).model_, self._make()[0][:300]
        of_classes = [] if model.classes is None else ["probability", "log_probability", "class"]
        for output in "value", "leaf", "exponent", *of_classes:
            model.predict(X, output=output, device=device)
        model.shap_values(X, device=device)

    def fit(self, device="cpu", **changes):
        task, (X, y) = self.table.get("task", "regression"), self._make()
        y = targets_for(self.parameters.get("objective"), y)
        if self.n_targets > 1:
            shared = np.nan_to_num(X[:, -1])
            y = np.stack([np.roll(y, shift) + shared for shift in range(self.n_targets)], axis=1)
        weights = make_weights(len(y)) if self.weighted else None
        options = {}
        if self.metrics:
            is_array = isinstance(X, np.ndarray)
            options["eval_set"] = [(np.roll(X[::2], 1, axis=1) if is_array else X[::2], y[::2])]
            options["sample_weight_eval_set"] = [weights[::2]] if self.weighted else None
        if self.queries:
            options |= self._ranking_options(y)
        parameters = {"n_estimators": 1, "eval_metric": self.metrics} | self.parameters | changes
        scattering = mock.patch.multiple(
            "tritonboost.grower.methods",
            HistogramGrower=partial(ScatteringGrower, OneWorker()),
            plan_packing=lambda plan, backend: plan,  # workers exchange plain histograms
        )
        with (
            histogram_room(*self.room) if self.room else nullcontext(),
            scattering if self.scattered else nullcontext(),
            growing_as_on_gpu() if self.as_on_gpu else nullcontext(),
            mock.patch(
                "tritonboost.training.combination_search._ROUNDS", 1
            ),  # more reach nothing new
        ):
            if self.resumed:
                options["init_model"] = make_estimator(task, **parameters).fit(X, y, weights)
            estimator = make_estimator(task, device=device, **parameters)
            if self.beside is None:
                return estimator.fit(X, y, weights, **options)
            data, other = Dataset(X, y, weights, device=device), clone(estimator)
            with mock.patch.object(NumPyBackend, "stacks_runs", True):
                views = [data.subset(slice(10, None)), data]
                return fit_many([estimator, other.set_params(**self.beside)], views, data)[0]

    def _ranking_options(self, y):
        qid = make_qid(len(y), **self.queries)
        options = {"qid": qid, "base_margin": np.sin(np.arange(len(y)) // 2)}
        if self.metrics:
            options["eval_qid"] = [make_qid(len(y[::2]), **self.queries)]
            options["base_margin_eval_set"] = [np.zeros(len(y[::2]))]
        if self.paired:
            options["pairs"], options["pair_weight"] = make_pairs(qid, y)
            options["eval_pairs"] = [make_pairs(options["eval_qid"][0], y[::2])[0]]
        return options


def ranking(objective, metrics, n_rows, sizes, weighted=False, paired=False, **parameters):
    """The weighted ones also have their queries interleaved."""
    return Scenario(
        dict(task="ranking", n_rows=n_rows, n_features=2),
        dict(objective=objective, max_depth=1) | parameters,
        weighted, metrics=metrics, queries=dict(sizes=sizes, shuffled=weighted), paired=paired,
    )  # fmt: skip


def pointwise(objective, metrics, **parameters):
    parameters |= dict(objective=objective, max_depth=1)
    return Scenario(dict(n_rows=100, n_features=2), parameters, metrics=metrics)


def squared_error(y, raw):
    """Works on NumPy arrays and tensors alike. Some hessians are negative."""
    return raw - y, (y > -1.5) * 1.5 - 0.5


SMALL = {
    "fast": Scenario(
        dict(n_rows=2100, n_features=3),
        dict(precision="fast", max_depth=2),
        metrics=["rmse", "mae"],
    ),
    "missing": Scenario(
        dict(task="binary", n_rows=257, n_features=17, missing=0.2),
        dict(max_depth=2, **PENALTIES),
        weighted=True,
        metrics=["logloss", "error", "auc", "aucpr"],
    ),
    "classes": Scenario(
        dict(task="multiclass", n_rows=130, n_features=2, missing=0.1, levels=5),
        dict(
            precision="fast", max_depth=3, reg_lambda=0, leaf_estimation_iterations=2, subsample=0.9
        ),
        metrics=["mlogloss", "merror", "auc"],
        resumed=True,
    ),
    "one row": Scenario(dict(n_rows=1, n_features=1), dict(max_depth=3)),
    "lossguide": Scenario(
        dict(n_features=3, missing=0.1),
        dict(
            grow_policy="lossguide", max_leaves=6, monotone_constraints=(1, 0, -1), precision="fast"
        ),
        room=(3, 2),
    ),
    "fused rounding": Scenario(
        dict(task="binary", n_rows=60, n_features=2),
        dict(max_depth=1, precision="fast", n_estimators=2),
        as_on_gpu=True,
    ),
    "packed and ahead": Scenario(
        dict(n_rows=60, n_features=2, missing=0.1),
        dict(grow_policy="lossguide", max_leaves=9, max_depth=0, precision="fast"),
        as_on_gpu=True,
    ),
    "symmetric": Scenario(
        dict(n_rows=60, n_features=3, missing=0.2),
        dict(grow_policy="symmetric", max_depth=3, monotone_constraints=(0, 1, 0)),
        room=(2, 2),
    ),
    "unlimited": Scenario(
        dict(n_rows=30, n_features=2), dict(max_depth=0, min_child_weight=3), room=(2, 2)
    ),
    "sampled": Scenario(
        dict(n_features=6),
        dict(
            interaction_constraints=[[0, 1], [1, 5, 2]],
            colsample_bynode=0.8,
            max_leaves=5,
            **SAMPLING,
        ),
    ),
    "quantiles": Scenario(
        dict(n_features=2),
        dict(objective="quantile", quantile_alpha=[0.1, 0.8], max_depth=2, subsample=0.8),
        metrics=["quantile"],
    ),
    "absolute": Scenario(
        dict(n_features=2, levels=6),
        dict(objective="absolute_error", monotone_constraints=(1, -1)),
        weighted=True,
    ),
    "targets": Scenario(
        dict(n_features=2), dict(max_depth=2), n_targets=2, metrics=["rmse"], scattered=True
    ),
    "vector leaves": Scenario(
        dict(task="multiclass", n_rows=70, n_features=2, missing=0.1),
        dict(multi_strategy="multi_output_tree", sketch_size=2, max_depth=2, subsample=0.9),
        metrics=["mlogloss"], resumed=True,
    ),
    "huber": pointwise("huber", ["mphe", "mape"], huber_slope=0.5),
    "poisson": pointwise("poisson", ["poisson-nloglik", "rmsle"]),
    "gamma": pointwise("gamma", ["gamma-deviance", "gamma-nloglik"]),
    "tweedie": pointwise("tweedie", ["tweedie-nloglik@1.3"]),
    "cox": pointwise("cox", ["cox-nloglik", "concordance"]),
    "aft": pointwise("aft", ["aft-nloglik"]),
    "custom": Scenario(
        dict(n_features=2),
        dict(objective=squared_error, precision="fast", max_depth=2),
        weighted=True,
    ),
    "query_rmse": ranking(
        "query_rmse", ["query_rmse"], 3100, [1025, 1, 129, 9, 512, 33, 257], subsample=0.8
    ),
    "query_softmax": ranking("query_softmax", ["query_softmax"], 1800, [3, 40, 1600, 150], True),
    "generated pairs": ranking("pair_logit", ["pair_logit", "mrr@3"], 60, [1, 7], subsample=0.8),
    "given pairs": ranking("pair_logit", ["pair_logit", "map"], 100, [1, 60], True, paired=True),
    "lambdamart": ranking("lambdamart", ["ndcg@4"], 75, [1, 4, 70], True),
    "yetirank": ranking("yetirank", ["ndcg", "pfound"], 60, [1, 7, 30]),
    "statistics": Scenario(
        dict(task="ranking", n_rows=2100, sizes=(40, 2)),
        dict(objective="query_rmse", max_depth=1, precision="fast", max_ctr_complexity=1),
        metrics=["query_rmse"], queries=dict(sizes=[9], shuffled=True),
    ),
    "combinations": Scenario(
        dict(task="binary", n_rows=55, sizes=(3, 4, 2)),
        dict(grow_policy="symmetric", max_depth=1, precision="fast"),
        metrics=["logloss"], resumed=True, n_copies=8,
    ),
    "statistics by class": Scenario(
        dict(task="multiclass", n_rows=130, sizes=(3, 50, 2)),
        dict(max_depth=2, max_ctr_complexity=1, leaf_estimation_iterations=2, precision="fast"),
        metrics=["mlogloss"],
    ),
    "statistics by class, partitioned": Scenario(
        dict(task="multiclass", n_rows=130, sizes=(3, 4, *[2] * 8)),
        dict(grow_policy="lossguide", max_leaves=3, max_ctr_complexity=1),
        weighted=True,
    ),
    "exact": Scenario(
        dict(n_rows=2100, n_features=1, missing=0.01),
        dict(tree_method="exact", precision="fast", max_depth=2, gamma=100),
        metrics=["rmse"],
    ),
    "exact with options": Scenario(
        dict(task="binary", n_rows=70, n_features=3, missing=0.3, levels=6),
        dict(
            tree_method="exact", max_depth=3, min_child_weight=3, monotone_constraints=(1, 0, 0),
            leaf_estimation_iterations=2, **SAMPLING,
        ),
        weighted=True,
    ),
    "sparse": Scenario(
        dict(n_rows=400, n_features=2, missing=0.1, levels=2),
        dict(max_depth=2, precision="fast", colsample_bynode=0.9, subsample=0.9),
        metrics=["rmse"], resumed=True, n_empty=10,
    ),
    "weighted features": Scenario(
        dict(n_rows=60, n_features=3),
        dict(max_depth=1, colsample_bynode=0.5, feature_weights=[1, 3, 0.5]),
    ),
    "two runs": Scenario(
        dict(task="binary", n_rows=120, n_features=3),
        dict(max_depth=1, precision="fast", **SAMPLING),
        beside=dict(max_depth=2, random_state=1, learning_rate=0.1),
    ),
}  # fmt: skip
_MIXED = [1, 20_000, 5, 70, 300, 1, 1025, 128, 256, 512, 513, *range(1, 60)]
LARGE = {
    f"{objective}, {'weighted' if weighted else 'plain'}": ranking(
        objective,
        metrics,
        60_000,
        _MIXED,
        weighted,
        paired=objective == "pair_logit" and weighted,
        max_depth=9 if weighted else 2,
        subsample=0.9,
    )
    for objective, metrics in [
        ("query_rmse", ["query_rmse", "map"]),
        ("query_softmax", ["query_softmax", "mrr"]),
        ("pair_logit", ["pair_logit"]),
        ("lambdamart", ["ndcg@10"]),
        ("yetirank", ["ndcg", "pfound"]),
    ]
    for weighted in (False, True)
} | {
    "pool": Scenario(
        dict(task="binary", n_rows=500, sizes=(30, 9, 2)),
        dict(max_depth=2),
        metrics=["logloss"],
    ),
    "text": Scenario(
        dict(task="multiclass", n_rows=1100, sizes=(30, 9, 2)),
        dict(text_features=["text"], max_depth=2, max_ctr_complexity=1),
        metrics=["mlogloss"],
    ),
    "many statistics by class": Scenario(
        dict(task="multiclass", n_rows=25_001, sizes=(30, 20, 3000, 400, *[2] * 8, *[5] * 12)),
        dict(grow_policy="symmetric", max_depth=3, max_ctr_complexity=1),
        metrics=["mlogloss"],
        n_copies=5000,
    ),
    "many combinations": Scenario(
        dict(n_rows=50_000, sizes=(30, 20, 9000, 2)),
        dict(grow_policy="symmetric", max_depth=5, monotone_constraints=(0,) * 5, max_delta_step=9),
        metrics=["rmse"],
        room=(2, 6),
        resumed=True,
    ),
    **{
        f"tall {objective}": Scenario(
            dict(n_rows=1_100_001, n_features=2),
            dict(objective=objective, n_estimators=3, max_depth=2),
            weighted=True,
            metrics=[metric, "concordance"],
        )
        for objective, metric in [("cox", "cox-nloglik"), ("aft", "aft-nloglik")]
    },
    "exact tall": Scenario(
        dict(task="binary", n_rows=600_001, n_features=3, missing=0.3),
        dict(tree_method="exact", max_depth=4, gamma=30, subsample=0.8),
        metrics=["logloss"],
    ),
    "exact deep": Scenario(
        dict(n_rows=9000, n_features=5, missing=0.2, levels=300),
        dict(tree_method="exact", max_depth=20, colsample_bynode=0.8, **PENALTIES),
        weighted=True,
    ),
    "sparse classes": Scenario(
        dict(task="multiclass", n_rows=40_000, n_features=8, missing=0.2),
        dict(max_depth=8, leaf_estimation_iterations=2, **SAMPLING),
        weighted=True,
        metrics=["mlogloss"],
        n_empty=80,
    ),
    "sparse symmetric": Scenario(
        dict(task="binary", n_rows=9000, n_features=8, missing=0.2, levels=9),
        dict(grow_policy="symmetric", max_depth=7, max_delta_step=1),
        metrics=["logloss"],
        n_empty=80,
    ),
    "sparse unlimited": Scenario(
        dict(n_rows=5000, n_features=3), dict(max_depth=0, reg_lambda=0), n_empty=30
    ),
    "tall": Scenario(
        dict(task="binary", n_rows=300_001, n_features=5),
        dict(precision="fast", max_depth=3, leaf_estimation_iterations=2),
        metrics=["logloss", "auc", "aucpr"],
    ),
    "wide": Scenario(
        dict(task="multiclass", n_rows=5003, n_features=70, missing=0.3),
        dict(max_depth=5, colsample_bynode=0.5, **PENALTIES, **SAMPLING),
        weighted=True,
        metrics=["mlogloss", "aucpr"],
    ),
    "deep": Scenario(
        dict(n_rows=9000, n_features=3, missing=0.1),
        dict(
            max_depth=11, objective="quantile", quantile_alpha=0.4, monotone_constraints=(0, 0, 1)
        ),
        room=(256, 256),
    ),
    "deepest sifted": Scenario(
        dict(task="multiclass", n_rows=70_001, n_features=18, missing=0.1),
        dict(precision="fast", max_depth=8, subsample=0.9, min_child_weight=0),
    ),
    "many leaves": Scenario(
        dict(n_rows=40_000, n_features=4), dict(grow_policy="lossguide", max_leaves=70, max_depth=0)
    ),
    **{
        f"{policy} vector leaves": Scenario(
            dict(n_rows=40_000, n_features=21, missing=missing),
            dict(multi_strategy="multi_output_tree", grow_policy=policy, n_estimators=3, **options),
            n_targets=n_targets,
        )
        for policy, n_targets, missing, options in [
            ("depthwise", 40, 0, SAMPLING),
            ("lossguide", 3, 0.1, PENALTIES | dict(max_leaves=20)),
            ("symmetric", 9, 0.1, {}),
        ]
    },
    "deep symmetric": Scenario(
        dict(task="multiclass", n_rows=30_000, n_features=20),
        dict(grow_policy="symmetric", max_depth=7),
    ),
}
