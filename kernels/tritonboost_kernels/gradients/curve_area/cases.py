import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.gradients.samples import make_loss_inputs
from tritonboost_kernels.records import N_BUCKETS


@cases(
    Case(rows=4097, skew=0.3),
    Case(rows=130, metric="aucpr", outputs=3),
    bytes_moved=whole("scores", "order", "targets", "weights"),
)
def sum_curve_areas(size: Size, metric: str = "auc", outputs: int = 1) -> Call:
    _, scores, targets, _ = make_loss_inputs(size, outputs, max(outputs, 2), weighted=False)
    scores[:, : int(size.skew * size.rows)] = 0  # tied
    order, weights = np.argsort(scores), size.rng().integers(1, 2**20, size.rows)
    return Call(
        metric, np.take_along_axis(scores, order, axis=1), order, targets, weights,
        np.zeros((outputs, N_BUCKETS), np.int64), one_against_rest=outputs > 1,
    )  # fmt: skip
