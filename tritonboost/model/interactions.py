"""SHAP interaction values for the user's columns, from the paths of an `Explainer`.

Two players each get half of their interaction index, and a player's main effect is what is left of
its SHAP value. A combination of columns is divided equally among them along both axes, so that a
column's row still sums to its SHAP value.
"""

import math

import numpy as np
import numpy.typing as npt
from scipy.sparse import csr_array

from tritonboost.backends.host_memory import available_bytes
from tritonboost.model.evaluator import Evaluator
from tritonboost.model.explainer import Explainer
from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.prediction.shap.reference import Paths
from tritonboost_kernels.prediction.shap_interactions.reference import Mixing
from tritonboost_kernels.records import Array


def check_room(evaluator: Evaluator, n_columns: int, dtype: npt.DTypeLike) -> None:
    """Raise `MemoryError` unless the interaction values of the evaluator's rows fit in memory."""
    n_rows, room = evaluator.source.shape[0], available_bytes()
    row_bytes = np.dtype(dtype).itemsize * len(evaluator.ensemble.bias) * (n_columns + 1) ** 2
    # A GPU refuses by itself. The work takes at least as much again as one row's result.
    if (1 + n_rows * (evaluator.source.tensor is None)) * row_bytes > room:
        raise MemoryError(
            f"The interaction values of {n_rows:,} rows and {n_columns:,} columns take "
            f"{n_rows * row_bytes / 1e9:,.1f} GB, but {room / 1e9:,.1f} GB are free. That holds "
            f"{max(int(room // row_bytes) - 1, 0):,} rows at a time."
        )


class Interactions:
    """The pairs of players that share a path, and how their sums make the columns' values.

    The sums have a slot for each player's SHAP value, and then one for each such pair. `columns`
    are those of the model that the result has, in its order.
    """

    def __init__(self, explainer: Explainer, columns: tuple[int, ...]) -> None:
        n_players, n_outputs = explainer.shares.shape[0], explainer.outputs_per_pass
        self.explainer, self.columns, self._side = explainer, columns, len(columns) + 1
        self._slots = _mark_pairs(explainer.paths, n_outputs, n_players)
        pairs, n_targets = np.nonzero(self._slots), len(self._slots)
        self._n_slots = n_targets + len(pairs[0])
        self._slots[pairs] = np.arange(n_targets, self._n_slots)
        mixing = _plan_mixing(pairs[0], pairs[1], explainer.shares[:, list(columns)], n_targets)
        self._mixing = mixing._replace(factor=mixing.factor / explainer.scale)

    def explain(self, evaluator: Evaluator, dtype: npt.DTypeLike) -> Array:
        """(rows, columns + 1, columns + 1), with an axis of outputs after the rows if several."""
        backend, explainer = evaluator.backend, self.explainer
        passes, mixing = explainer.list_passes(backend), backend.upload_all(self._mixing)
        slots, expected = backend.upload(self._slots), backend.upload(explainer.expected)
        shape = (len(expected),) * (len(expected) > 1) + (self._side, self._side)

        def take_pass(features: Array, forest: Forest, paths: Paths) -> Array:
            values = backend.zeros((len(features), math.prod(shape) // len(passes)), dtype)
            if len(paths.value):
                sums = backend.zeros((self._n_slots, len(features)), np.int64)
                backend.ops.add_shap_values(features, forest, paths, sums)
                backend.ops.add_shap_interactions(features, forest, paths, slots, sums)
                backend.ops.mix_sums(sums, mixing, values)
            return values

        def compute(features: Array, forest: Forest, rows: slice) -> Array:
            parts = [take_pass(features, forest, paths) for paths in passes]
            values = backend.stack(parts).swapaxes(0, 1) if len(parts) > 1 else parts[0]
            values = values.reshape(len(features), -1)
            values.reshape(len(features), len(expected), -1)[:, :, -1] = expected
            return values

        values = evaluator.map_blocks(compute, math.prod(shape), dtype, self._n_slots)
        return values.reshape(len(values), *shape)


def _mark_pairs(paths: Paths, n_outputs: int, n_players: int) -> np.ndarray:
    """int32 (outputs * players, players): 1 where the second player follows the first on a path."""
    marks = np.zeros((n_outputs * n_players, n_players), np.int32)
    is_last = paths.target >= 0
    path = np.repeat(np.arange(len(paths.value)), np.diff(paths.first_step))[is_last]
    path, target = np.append(path, -1), paths.target[is_last]
    first, distance = np.arange(len(target)), 1
    while len(first := first[path[first + distance] == path[first]]):
        marks[target[first], target[first + distance] % n_players] = 1
        distance += 1
    return marks


def _plan_mixing(
    first: np.ndarray, second: np.ndarray, shares: csr_array, n_targets: int
) -> Mixing:
    """The terms of each cell, given each pair's first target and second player.

    `shares` is (players, columns).
    """
    n_players, side = shares.shape[0], shares.shape[1] + 1
    own, pair = np.arange(n_targets), n_targets + np.arange(len(first))
    second = first - first % n_players + second
    # The terms of the players' matrices: the diagonal's, and four for each pair.
    row = np.concatenate([own, first, second, first, second])
    column = np.concatenate([own, second, first, first, second])
    slot = np.concatenate([own, *[pair] * 4])
    factor = np.repeat([1, 0.5, -0.5], [n_targets, 2 * len(pair), 2 * len(pair)])

    down = shares[row % n_players].tocoo()
    across = shares[column[down.row] % n_players].tocoo()
    term, low, high = down.row[across.row], down.col[across.row].astype(np.int64), across.col
    factor = factor[term] * down.data[across.row] * across.data
    cell = (row[term] // n_players * side + low) * side + high
    # The cells below the diagonal copy those above, so that the result is exactly symmetric.
    is_upper = low <= high
    upper, place = np.unique(cell[is_upper], return_inverse=True)
    terms = csr_array(
        (factor[is_upper], (place, slot[term][is_upper])), (len(upper), n_targets + len(pair))
    )
    mirrored = upper + (upper % side - upper // side % side) * (side - 1)
    cells, source = np.unique(np.append(upper, mirrored), return_index=True)
    terms = terms[source % len(upper)]
    return Mixing(cells, terms.indptr.astype(np.int64), terms.indices.astype(np.int32), terms.data)
