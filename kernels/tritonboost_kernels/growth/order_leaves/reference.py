"""NumPy reference for making refitted leaves obey the monotone constraints."""

import numpy as np

from tritonboost_kernels.common.gain.reference import child_bounds, clip
from tritonboost_kernels.common.routing.reference import decode_split
from tritonboost_kernels.records import GrownTrees, NodeLimits


def order_leaves(monotone: np.ndarray, limits: NodeLimits, grown: GrownTrees) -> None:
    """Clip refitted weights so that the monotone constraints hold again.

    The bounds of growth came from Newton steps, which say nothing of the size of a quantile. So an
    inner node takes the mean of its children by cover, and the rule of growth is applied to those.

    - `monotone`: int32 (features,), each -1, 0 or 1.
    - `limits`: `depth` is read, and `bounds` set anew from the leaves' weights.
    - `grown`: every node's `weight` is clipped to those bounds.
    """
    for output, n_nodes in enumerate(grown.n_nodes):
        weight, cover, bounds = grown.weight[output], grown.cover[output], limits.bounds[output]
        inner = np.flatnonzero(grown.left[output, :n_nodes])
        by_depth = [
            inner[limits.depth[output, inner] == each] for each in range(grown.height[output])
        ]
        for node in reversed(by_depth):
            left = grown.left[output, node]
            total = weight[left] * cover[left] + weight[left + 1] * cover[left + 1]
            weight[node] = total / np.where(cover[node] > 0, cover[node], 1)
        bounds[0] = -np.inf, np.inf
        for node in by_depth:
            left, own = grown.left[output, node], bounds[node].T
            weights = [clip(weight[left + side].astype(np.float64), own) for side in range(2)]
            direction = monotone[decode_split(grown.split[output, node])[0]]
            for side, child in enumerate(child_bounds(own, direction, *weights)):
                bounds[left + side] = child.T
        weight[:n_nodes] = clip(weight[:n_nodes].astype(np.float64), bounds[:n_nodes].T)
