import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.hashing.reference import EVERY_ROW
from tritonboost_kernels.common.samples import make_units
from tritonboost_kernels.gradients.derivatives.reference import compute_gradients
from tritonboost_kernels.gradients.samples import make_loss_inputs, rounding_call


@cases(
    Case(rows=1),
    Case(rows=2049),
    Case(rows=9000, guessed=(0, 1)),
    Case(rows=300, guessed=(1, 2)),
    Case(rows=300, loss="poisson", weighted=True, unit_rows=4, guessed=(0.25, np.inf)),
    bytes_moved=whole("margins", "targets", "gradients.pairs"),
)
def derive_and_round(
    size: Size,
    loss: str = "logloss",
    weighted: bool = False,
    unit_rows: int = 0,
    guessed: tuple[float, float] = (1, 1),
) -> Call:
    """The maxima start as the true ones times `guessed`. With `unit_rows`, a third are sampled."""
    inputs = make_loss_inputs(size, 1, 2, weighted)
    derivatives = np.zeros((1, 2, size.rows), np.float32)
    compute_gradients(loss, *inputs, derivatives, np.zeros((1, 2), np.int32))
    sampled = (EVERY_ROW // 3, make_units(size, unit_rows)) if unit_rows else (None, None)
    _, maxima, *draws, _, bits, gradients = rounding_call(
        derivatives, "sifted", False, *sampled
    ).arguments
    maxima.view(np.float32)[:] *= guessed
    return Call(loss, *inputs, maxima, *draws, bits, gradients)
