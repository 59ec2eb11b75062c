import numpy as np

from tritonboost_kernels.common.fixed_point.reference import scale_for, to_integers
from tritonboost_kernels.records import GrownTrees

MEAN_BITS = 52


def centre_tree(sums: np.ndarray, grown: GrownTrees) -> None:
    """Subtract from every node of the one tree the mean of the leaves, weighted by their rows.

    `sums` is from `sum_by_leaf`, given the rows' weights as gradients.
    """
    weight = grown.weight[0, : grown.n_nodes[0]]
    mass = sums[:, 0, : len(weight), 0].sum(axis=0)
    scale = scale_for(np.abs(weight).view(np.int32).max(), MEAN_BITS)
    with np.errstate(invalid="ignore"):
        mean = to_integers(weight * (mass / max(mass.sum(), 1)), scale).sum() / scale
    weight -= np.float32(mean)
