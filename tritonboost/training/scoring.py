"""A finished model's scores on a set of rows, by the same metrics that watch a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.metadata import Metadata, MetadataReader
from tritonboost.data.raw import RawSet
from tritonboost.data.rows import Rows
from tritonboost.model.model import Model
from tritonboost.objectives import losses
from tritonboost.objectives.class_metrics import CLASS_METRICS
from tritonboost.objectives.classes import find_positive
from tritonboost.objectives.metrics import make_metric
from tritonboost.objectives.survival_losses import SURVIVAL
from tritonboost.objectives.task import Task
from tritonboost.parameters import Parameters, check_parameters
from tritonboost_kernels.prediction.link.reference import link_value
from tritonboost_kernels.records import N_BUCKETS, WalkedTable

# Survival apart, a metric asks a loss only for its link, so these stand for all others.
_LOSS_OF_LINK = {"sigmoid": losses.LogLoss, "softmax": losses.Softmax, "exponent": losses.Poisson}


def score_model(
    model: Model,
    raw: np.ndarray,
    rows: RawSet,
    name: str,
    metrics: Sequence[str],
    settings: Mapping[str, Any],
) -> dict[str, float]:
    """Each of the `metrics`, computed on the CPU.

    raw: the model's raw predictions for `rows`, which messages call `name`.
    settings: the parameters that metrics read, such as `quantile_alpha` and `pos_label`.
    """
    ensemble, parameters = model._ensemble, Parameters(**check_parameters(settings))
    if ensemble.aft_noise:
        name_of_noise, scale = ensemble.aft_noise
        parameters = replace(
            parameters, aft_loss_distribution=name_of_noise, aft_loss_distribution_scale=scale
        )
    raw = link_value("square", raw) if ensemble.link == "square" else raw
    data = _read(replace(rows, base_margin=raw), name, model)
    identity = losses.Quantile if "quantile_alpha" in settings else losses.Objective
    kind = SURVIVAL.get(ensemble.objective) or _LOSS_OF_LINK.get(ensemble.link, identity)
    loss = kind(parameters)
    if loss.n_outputs(data) != model.n_outputs:
        raise ValueError(
            f"The model has {model.n_outputs} output(s), but the targets and settings call for "
            f"{loss.n_outputs(data)}."
        )
    positive = find_positive(settings.get("pos_label"), data, 1, list(metrics))
    task, scores = Task(loss, None, model.n_outputs, positive), {}
    task.check(data)
    for metric in metrics:
        own, threshold = data, ensemble.features.dialect.class_margin
        if threshold and metric in (*CLASS_METRICS, "error"):  # these score the predicted class
            own = _read(replace(rows, base_margin=raw - threshold), name, model)
        scores[metric] = _score(metric, task, loss.centre([own])[0])
    return scores


def _read(rows: RawSet, name: str, model: Model) -> Metadata:
    reader = MetadataReader(rows, name, (len(rows.base_margin), model.n_features))
    return reader.read(reader.find_counted(None), name, model.classes is not None, model.classes)


def _score(name: str, task: Task, data: Metadata) -> float:
    metric = make_metric(name, task, data, NumPyBackend())
    no_features = cast(WalkedTable, None)  # no metric reads them
    rows = Rows(no_features, data.targets, data.weights, data.base_margin)
    metric.add_to(rows, sums := np.zeros((metric.n_sums, N_BUCKETS), np.int64))
    return metric.score(rows, sums)
