import numpy as np
import torch

from tritonboost_kernels.cases import Arguments, Call, Case, Rival, Size, cases, whole
from tritonboost_kernels.gradients.samples import make_loss_inputs, make_run_inputs


def _in_torch(call: Arguments) -> torch.Tensor:
    chance = torch.sigmoid(call.margins)
    return torch.stack([chance - call.targets, chance * (1 - chance)], dim=1)


@cases(
    Case(rows=1),
    Case(rows=4097, weighted=True),
    Case(rows=130, loss="softmax", outputs=3, weighted=True),
    Case(rows=130, loss="quantile", outputs=2),
    *(Case(rows=130, loss=loss) for loss in ("squared_error", "huber", "poisson", "gamma")),
    Case(rows=130, loss="tweedie"),
    Case(rows=130, loss="absolute_error", weighted=True),
    bytes_moved=whole("margins", "targets", "derivatives"),
    in_torch=Rival(_in_torch, lambda call: call.derivatives),
)
def compute_gradients(
    size: Size, loss: str = "logloss", outputs: int = 1, weighted: bool = False
) -> Call:
    inputs = make_loss_inputs(size, outputs, max(outputs, 2), weighted)
    derivatives = np.zeros((outputs, 2, size.rows), np.float32)
    return Call(loss, *inputs, derivatives, np.zeros((outputs, 2), np.int32))


@cases(
    Case(rows=600),
    Case(rows=130, loss="softmax", outputs=3),
    bytes_moved=whole("margins", "targets", "weights", "derivatives"),
)
def compute_run_gradients(
    size: Size, loss: str = "logloss", outputs: int = 1, runs: int = 3
) -> Call:
    derivatives = np.zeros((runs, outputs, 2, size.rows), np.float32)
    inputs = make_run_inputs(size, outputs, max(outputs, 2), runs)
    return Call(loss, *inputs, derivatives, np.zeros((runs, outputs, 2), np.int32))
