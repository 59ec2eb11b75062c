import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.gradients.samples import make_loss_inputs, make_run_inputs
from tritonboost_kernels.records import N_BUCKETS

_LINKS = {
    "identity": ["rmse", "mae", "mape", "mphe", "quantile"],
    "sigmoid": ["logloss", "error"],
    "softmax": ["mlogloss", "merror"],
    "exponent": ["rmsle", "poisson-nloglik", "gamma-nloglik", "gamma-deviance", "tweedie-nloglik"],
}
_LINK_OF = {metric: link for link, metrics in _LINKS.items() for metric in metrics}


@cases(
    Case(rows=1, metric="rmse"),
    Case(rows=2049, weighted=True),
    *(Case(rows=130, metric=metric, weighted=metric == "error") for metric in _LINK_OF),
    bytes_moved=whole("margins", "targets"),
)
def sum_losses(size: Size, metric: str = "logloss", weighted: bool = False) -> Call:
    link = _LINK_OF[metric]
    outputs, classes = {"sigmoid": (1, 2), "softmax": (3, 3)}.get(link, (1, 0))
    inputs = make_loss_inputs(size, outputs, classes, weighted)
    return Call(metric, link, *inputs, np.zeros(N_BUCKETS, np.int64))


@cases(
    Case(rows=600),
    Case(rows=130, metric="mlogloss"),
    bytes_moved=whole("margins", "targets", "weights"),
)
def sum_run_losses(size: Size, metric: str = "rmse", runs: int = 3) -> Call:
    link = _LINK_OF[metric]
    inputs = make_run_inputs(size, 3, 3 if link == "softmax" else 0, runs)
    return Call(metric, link, *inputs, np.zeros((runs, N_BUCKETS), np.int64))
