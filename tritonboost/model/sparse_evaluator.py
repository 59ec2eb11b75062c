"""Predictions for a sparse X, whose rows go through the trees as they are stored."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from tritonboost.backends.base import Backend
from tritonboost.data.sparse import SparseValues
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.evaluator import Evaluator, flatten
from tritonboost_kernels.records import Array
from tritonboost_kernels.sparse.predict.reference import pack_trees
from tritonboost_kernels.sparse.records import FloatTrees, SparseFloats


def walks_sparse_rows(ensemble: Ensemble) -> bool:
    """Whether a model's trees read only X's own numbers, and have one value in a leaf."""
    is_plain = ensemble.columns.kinds is None and not ensemble.features.derived
    return is_plain and not ensemble.trees.has_vector_leaves


def pack_float_trees(ensemble: Ensemble) -> FloatTrees:
    """The trees of a model that `walks_sparse_rows`, packed for the ops."""
    trees, roots = ensemble.trees, ensemble.trees.roots
    nodes = pack_trees(roots, trees.left, trees.feature, trees.threshold, trees.default_left)
    depth = np.maximum.reduceat(trees.depths, roots[:-1]).astype(np.int32)
    return FloatTrees(roots, depth, nodes, trees.value)


def upload_rows(values: SparseValues, backend: Backend) -> SparseFloats:
    """A sparse table in the form that the ops read, on the device."""
    entries = values.entries
    start, column = entries.indptr.astype(np.int64), entries.indices.astype(np.int32, copy=False)
    return SparseFloats(*map(backend.upload, (start, column, entries.data, values.absent)))


@dataclass(frozen=True)
class SparseEvaluator(Evaluator):
    """Gives the bits of `Evaluator`, in a time that does not grow with the number of columns."""

    trees: FloatTrees

    def predict(self, output: str, rounds: range, base_margin: np.ndarray | None) -> Array:
        backend, link, n_outputs = self.backend, self.find_link(output), len(self.ensemble.bias)
        trees = range(rounds.start * n_outputs, rounds.stop * n_outputs)
        bias = self.ensemble.bias if rounds.start == 0 else np.zeros(n_outputs)

        def find_leaves(table: SparseFloats, forest: FloatTrees, rows: slice) -> Array:
            leaves = backend.zeros((rows.stop - rows.start, len(trees)), np.int32)
            backend.ops.find_sparse_leaves(table, forest, trees, leaves)
            return leaves

        def sum_leaves(table: SparseFloats, forest: FloatTrees, rows: slice) -> Array:
            sums = backend.zeros((n_outputs, rows.stop - rows.start), np.float64)
            backend.ops.add_sparse_leaves(table, forest, trees, sums)
            sums += backend.upload(bias[:, None] if base_margin is None else base_margin[:, rows])
            return self._finish_sums(output, sums)

        if output == "leaf":
            return self._map_rows(find_leaves, len(trees), np.int32)
        return flatten(self._map_rows(sum_leaves, *self._describe(link)))

    def predict_as_trained(self, output: str, base_margin: np.ndarray | None) -> Array:
        backend, bias = self.backend, self.ensemble.bias[:, None]

        def sum_leaves(table: SparseFloats, forest: FloatTrees, rows: slice) -> Array:
            margins = backend.zeros((len(bias), rows.stop - rows.start), np.float32)
            start = bias if base_margin is None else base_margin[:, rows]
            margins[:] = backend.upload(start.astype(np.float32))
            backend.ops.add_sparse_leaves(table, forest, range(len(forest.depth)), margins)
            return self._finish_sums(output, margins)

        described = self._describe(self.find_link(output))
        return flatten(self._map_rows(sum_leaves, *described))

    def _finish_sums(self, output: str, sums: Array) -> Array:
        raw = self.backend.zeros(tuple(sums.shape)[::-1], np.float64)
        raw[:] = sums.T
        return self._finish(output, raw, self.backend)

    def _map_rows(
        self,
        compute: Callable[[SparseFloats, FloatTrees, slice], Array],
        n_columns: int,
        dtype: npt.DTypeLike,
    ) -> np.ndarray:
        """Like `map_blocks`, with blocks that stay sparse."""
        backend, source, n_rows = self.backend, self.source, self.source.shape[0]
        with backend.running(24 * len(self.trees.value) + 8 * n_rows * n_columns):
            forest, result = backend.upload_all(self.trees), np.empty((n_rows, n_columns), dtype)

            def fill(rows: slice) -> None:
                table = upload_rows(source.read_sparse(rows), backend)
                backend.download(compute(table, forest, rows), result[rows])

            self._fill_blocks(fill, max(n_columns, source.n_stored // max(n_rows, 1)))
        return result
