"""NumPy reference for the directions of a sketch, and for the gradients along them."""

import numpy as np

from tritonboost_kernels.common.fixed_point.reference import scale_for, to_integers
from tritonboost_kernels.common.hashing.reference import random_bits, round_key
from tritonboost_kernels.records import GrownTrees, RandomStream

BITS = 20  # of the integers that stand in for floats, so that their sums ignore order


def choose_directions(
    grown: GrownTrees, rate: float, stream: RandomStream, directions: np.ndarray
) -> None:
    """Choose the next round's directions from this round's tree.

    Each is a sum of the leaves' vectors with random signs, each weighed by the root of its cover.
    If the tree has no split, or that sum is 0, the direction itself is one of random signs.

    - `grown`: from `weigh_leaf_vectors`. Of all but `weight`, only the first tree is read.
    - `rate`: the learning rate. With it the weights are those of the model, from which a resumed
      fit then finds the same directions.
    - `directions`: float32 (columns, outputs), filled.
    """
    n_nodes, (n_columns, n_outputs) = grown.n_nodes[0], directions.shape
    leaves = np.flatnonzero((grown.left[0, :n_nodes] == 0) & (n_nodes > 1))
    keys = random_bits(round_key(stream), np.arange(n_columns))[:, None]
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = np.sqrt(np.maximum(grown.cover[0, leaves].astype(np.float32), 0))
        integers, scales = _to_integers(grown.weight[:, leaves] * np.float32(rate) * sizes)
        mixed = (_draw_signs(keys, leaves) @ integers.T / scales).astype(np.float32)
    integers, _ = _to_integers(mixed)
    is_empty = ~integers.any(axis=1, keepdims=True)
    integers = np.where(is_empty, _draw_signs(keys, np.arange(n_outputs)), integers)
    directions[:] = integers / np.sqrt((integers * integers).sum(axis=1, keepdims=True))


def sketch_gradients(
    derivatives: np.ndarray, directions: np.ndarray, sketch: np.ndarray, maxima: np.ndarray
) -> None:
    """Compute each row's gradient and hessian along each direction, and their maxima.

    A row's outputs are added in their order, in float32, and no row depends on another.

    - `derivatives`: from `compute_gradients`, float32 (outputs, 2, rows).
    - `directions`: float32 (columns, outputs).
    - `sketch`, `maxima`: filled as by `compute_gradients`, with a column for an output.
    """
    sketch[:] = 0
    with np.errstate(over="ignore", invalid="ignore"):
        for (gradient, hessian), shares in zip(derivatives, directions.T[..., None], strict=True):
            sketch[:, 0] += shares * gradient
            sketch[:, 1] += shares * shares * hessian
    maxima[:] = np.abs(sketch).view(np.int32).max(axis=2)


def share_maxima(maxima: np.ndarray, shared: np.ndarray) -> None:
    """Give every column the largest of all columns' maxima. Both are int32 (columns, 2).

    The columns are then rounded to the same fixed-point units, in which their gains can be added.
    """
    shared[:] = maxima.max(axis=0)


def _draw_signs(keys: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return np.where(random_bits(keys, indices) >> 31, -1, 1)


def _to_integers(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row of a float32 table in fixed point, and the rows' scales."""
    scales = scale_for(np.abs(table).view(np.int32).max(axis=1, initial=0), BITS)
    return np.array(list(map(to_integers, table, scales))), scales
