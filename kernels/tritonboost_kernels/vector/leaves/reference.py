"""NumPy reference for leaves that hold a weight for each output."""

import numpy as np

from tritonboost_kernels.common.fixed_point.reference import scale_for, to_integers
from tritonboost_kernels.common.gain.reference import clip, newton_step
from tritonboost_kernels.records import GrownTrees, NodeLimits, Regularisation


def sum_leaf_vectors(
    derivatives: np.ndarray, maxima: np.ndarray, bits: int, leaves: np.ndarray, sums: np.ndarray
) -> None:
    """Sum every output's gradients and hessians by the leaves of one tree, in fixed point.

    - `derivatives`, `maxima`: from `compute_gradients`.
    - `bits`: values are scaled to just under 2**bits, and rounded towards zero.
    - `leaves`: int32 (rows,), from `locate_rows`. Rows at -1 are left out.
    - `sums`: int64 (copies, capacity, outputs, 2), overwritten. A row may be added to any of the
      copies, which are there so that few threads add to the same place at once.
    """
    sums[:] = 0
    rows = np.flatnonzero(leaves >= 0)
    for (output, part), scale in np.ndenumerate(scale_for(maxima, bits)):
        values = to_integers(derivatives[output, part, rows], scale)
        np.add.at(sums[0, :, output, part], leaves[rows], values)


def weigh_leaf_vectors(
    sums: np.ndarray,
    maxima: np.ndarray,
    bits: int,
    settings: Regularisation,
    sketched: GrownTrees,
    grown: GrownTrees,
    limits: NodeLimits,
) -> None:
    """Give each output a copy of one tree, whose leaves take that output's Newton step.

    The weight is 0 where the hessian is not positive, and so in every inner node. After an overflow
    all weights are NaN, where the trainer will notice.

    - `sums`, `maxima`, `bits`: as for `sum_leaf_vectors`.
    - `settings`: each output's regularisation in real units. `min_child_weight` is not read.
    - `sketched`: the trees that grew on the sketch's columns, which all have the same splits.
    - `grown`: gets those splits for each output, with the weights. Only the first tree gets covers:
      in a leaf the sum of all outputs' hessians, and else 0. `threshold` is left as it is.
    - `limits`: `bounds` gets each output's `max_delta_step`, for further Newton steps.
    """
    n_nodes = sketched.n_nodes[0]
    used, scales = np.s_[:, :n_nodes], scale_for(maxima, bits)
    grown.n_nodes[:], grown.height[:] = n_nodes, sketched.height[0]
    for name in "left", "split", "gain":
        getattr(grown, name)[used] = getattr(sketched, name)[0, :n_nodes]
    bounds = np.outer([-1, 1], settings.max_delta_step)
    limits.bounds[used] = bounds.T[:, None]
    with np.errstate(all="ignore"):
        gradient, hessian = np.moveaxis(sums[used].sum(axis=0) / scales, 2, 0)
        weight = np.where(hessian > 0, clip(newton_step(gradient, hessian, settings), bounds), 0)
        grown.weight[used] = (weight + 0 * scales.sum(axis=1)).T
        grown.cover[0, :n_nodes] = sum(hessian.T)  # Python's sum keeps the kernel's order


def add_leaf_vectors(
    leaves: np.ndarray, weights: np.ndarray, rate: float, margins: np.ndarray
) -> None:
    """Add `rate` times the weights of each row's leaf to its margins.

    `leaves` is int32 (rows,), `weights` float32 (outputs, capacity), and `margins` float32
    (outputs, rows).
    """
    with np.errstate(over="ignore", invalid="ignore"):
        for margin, own in zip(margins, weights * np.float32(rate), strict=True):
            margin += own.take(leaves)
