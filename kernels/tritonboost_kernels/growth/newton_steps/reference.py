"""NumPy reference for refitting leaves by further Newton steps."""

import numpy as np

from tritonboost_kernels.common.fixed_point.reference import scale_for, to_integers
from tritonboost_kernels.common.gain.reference import clip, newton_step, regularisation_of
from tritonboost_kernels.records import GrownTrees, NodeLimits, Regularisation


def sum_by_leaf(
    derivatives: np.ndarray, maxima: np.ndarray, bits: int, leaves: np.ndarray, sums: np.ndarray
) -> None:
    """Sum the rows' gradients and hessians by leaf, in fixed point.

    - `derivatives`, `maxima`: from `compute_gradients`.
    - `bits`: values are scaled to just under 2**bits, and rounded towards zero.
    - `leaves`: int32 (outputs, rows), from `locate_rows`. Rows at -1 are left out.
    - `sums`: int64 (copies, outputs, capacity, 2), overwritten. Rows take the copies in turn, so
      that few threads add to the same place at once.
    """
    sums[:] = 0
    for output, scales in enumerate(scale_for(maxima, bits)):
        rows = np.flatnonzero(leaves[output] >= 0)
        for part, scale in enumerate(scales):
            values = to_integers(derivatives[output, part, rows], scale)
            np.add.at(sums[:, output, :, part], (rows % len(sums), leaves[output, rows]), values)


def take_newton_steps(
    sums: np.ndarray,
    maxima: np.ndarray,
    bits: int,
    settings: Regularisation,
    limits: NodeLimits,
    grown: GrownTrees,
) -> None:
    """Add one Newton step to each leaf's weight, within its bounds.

    A node stays as it is if its hessian is 0 or below `min_child_weight`. After an overflow all
    weights become NaN, where the trainer will notice.

    - `sums`, `maxima`, `bits`: as for `sum_by_leaf`.
    - `settings`: the regularisation parameters in real units.
    - `limits`, `grown`: the bounds, and the trees whose `weight` is updated.
    """
    for output, scales in enumerate(scale_for(maxima, bits)):
        used = np.s_[output, : grown.n_nodes[output]]
        gradient, hessian = (sums[:, *used].sum(axis=0) / scales).T
        rules = regularisation_of(settings, output, np.float64)
        with np.errstate(all="ignore"):
            moved = grown.weight[used] + newton_step(gradient, hessian, rules)
            has_min_weight = (hessian > 0) & (hessian >= rules.min_child_weight)
            weight = np.where(
                has_min_weight, clip(moved, limits.bounds[used].T), grown.weight[used]
            )
            grown.weight[used] = weight + 0 * scales.sum()  # NaN after an overflow
