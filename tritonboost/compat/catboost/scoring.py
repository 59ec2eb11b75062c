"""CatBoost's metrics of given raw predictions, outside a fit."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.compat.catboost import sets
from tritonboost.compat.catboost.metrics import CatBoostMetric, read_metric
from tritonboost.compat.catboost.pool import Pool
from tritonboost.data.labels import encode_labels, refuse_other_labels
from tritonboost.data.raw import RawSet
from tritonboost.data.rows import Rows
from tritonboost.data.sets import Reading, read_rows
from tritonboost.objectives import losses
from tritonboost.objectives.metrics import HostMetric
from tritonboost.objectives.task import Task
from tritonboost.parameters import Parameters
from tritonboost_kernels.records import N_BUCKETS

_BY_LINK = {"sigmoid": losses.LogLoss, "softmax": losses.Softmax, "exponent": losses.Poisson}


def make_scorer(
    metric: CatBoostMetric, pool: Pool, shape: tuple[str, int], classes: np.ndarray | None = None,
    class_weights: Mapping[Any, float] | None = None,
) -> Callable[[np.ndarray], float]:  # fmt: skip
    """A function from raw predictions for the pool's rows to their score.

    `shape` is the model's link and its number of outputs.
    """
    (link, n_outputs), y, n_rows = shape, pool.label, pool.num_row()
    weights = sets.row_weights(pool, class_weights or {}, of_groups=not metric.needs_groups)
    weights = weights if metric.is_weighted else None
    if classes is not None and y is not None:
        refuse_other_labels(y, classes, "The Pool")
        y = encode_labels(y, np.sort(classes))
        y = np.argsort(classes)[y.astype(np.intp)]  # an imported model may order them otherwise
    queries = sets.list_queries(pool, metric.name == "PairLogit") if metric.needs_groups else None
    # Rows of weight zero are dropped. With its number as a feature, each of the rest tells its own.
    numbers = np.c_[np.divmod(np.arange(n_rows), 1 << 16)].astype(np.float32)
    raw_set, reading = RawSet(numbers, y, weights, None, queries), Reading("the Pool", widens=False)
    table, data = read_rows(raw_set, reading, classify=False)
    kept = table.values.astype(np.int64) @ [1 << 16, 1]
    if link == "softmax":
        data = replace(data, classes=np.arange(n_outputs))
    backend, objective = NumPyBackend(), _BY_LINK.get(link, losses.Objective)(Parameters())
    if link == "identity" and metric.formula.on_host and metric.description.name != "AUC":
        # The host keeps all digits, which targets far from zero need.
        metric = replace(metric, formula=metric.formula._replace(links=()))
    made = metric(Task(objective, None, n_outputs), data, backend)

    def score(raw: np.ndarray) -> float:
        kind = np.float64 if isinstance(made, HostMetric) else np.float32
        margins = np.ascontiguousarray(raw.reshape(n_rows, -1)[kept].T, kind)
        rows = Rows(cast(Any, None), *data.on(backend), margins)  # no metric reads the features
        made.add_to(rows, sums := np.zeros((made.n_sums, N_BUCKETS), np.int64))
        return made.score(rows, sums)

    return score


def eval_metric(
    label: Any, approx: Any, metric: str, weight: Any = None, group_id: Any = None,
    group_weight: Any = None, *, pairs: Any = None, thread_count: int = -1,
) -> list[float]:  # fmt: skip
    """The score of the raw predictions `approx` in a list, or there the score of each class."""
    raw, read = np.asarray(approx, float), read_metric(metric)
    raw = raw.reshape(len(raw), -1)
    pool = Pool(
        raw, label, weight=weight, group_id=group_id, group_weight=group_weight, pairs=pairs
    )
    links = read.formula.links or ("identity",)
    has_classes = raw.shape[1] > 1 and np.ndim(pool.label) == 1 and read.formula.ours != "quantile"
    shape = "softmax" if has_classes else links[0], raw.shape[1]
    # Here even AUC uses the weights, since they were given for it.
    weighs = read.is_weighted or str(read.description) == "AUC"
    listed = read.by_class(raw.shape[1] * has_classes)
    return [make_scorer(replace(each, is_weighted=weighs), pool, shape)(raw) for each in listed]
