"""NumPy reference for shifting a tree so that its mean over the rows is zero."""

import numpy as np

from tritonboost_kernels.common.fixed_point.reference import scale_for, to_integers
from tritonboost_kernels.records import GrownTrees

MEAN_BITS = 52


def centre_tree(sums: np.ndarray, grown: GrownTrees) -> None:
    """Subtract from every node the leaves' mean, weighted by their rows.

    - `sums`: int64 (copies, 1, capacity, 2), from `sum_by_leaf` given the rows' weights as
      gradients. If they are all 0, nothing changes.
    - `grown`: one tree, whose `weight` is updated.
    """
    weight = grown.weight[0, : grown.n_nodes[0]]
    leaf_size = sums[:, 0, : len(weight), 0].sum(axis=0)
    scale = scale_for(np.abs(weight).view(np.int32).max(), MEAN_BITS)
    with np.errstate(invalid="ignore"):
        mean = to_integers(weight * (leaf_size / max(leaf_size.sum(), 1)), scale).sum() / scale
    weight -= np.float32(mean)
