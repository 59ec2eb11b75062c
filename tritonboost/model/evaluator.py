"""Predictions, a block of rows at a time, with the same bits on every backend."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from tritonboost.backends.base import Backend, to_host
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.table import Source, row_blocks
from tritonboost.features.matching import Matcher
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.vector_leaves import add_to_margins, add_vector_trees
from tritonboost.parameters import (
    check,
)
from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.records import Array

_OUTPUTS = ("value", "raw", "probability", "log_probability", "class", "exponent", "leaf")
_OF_CLASSES = ("probability", "log_probability", "class")
_VALUES = {"identity": "raw", "softmax": "probability"}  # other links go by their own names
_CPU_CELLS, _GPU_CELLS = 1 << 21, 1 << 26  # of a block; a GPU needs many rows to be full
_STAGED_CELLS = 1 << 24


@dataclass(frozen=True)
class Evaluator:
    """Computes one model's predictions for one X on one backend."""

    ensemble: Ensemble
    source: Source
    backend: Backend
    n_threads: int

    def predict(self, output: str, rounds: range, base_margin: np.ndarray | None) -> Array:
        """Predict from the trees of `rounds`: (rows,) or (rows, values).

        `base_margin`, (outputs, rows), replaces the bias. The result is on the backend's device if
        X is on a GPU, else on the host.
        """
        ops, n_outputs = self.backend.ops, len(self.ensemble.bias)
        link, per_round = self.find_link(output), self.ensemble.trees_per_round
        trees = range(rounds.start * per_round, rounds.stop * per_round)
        # Only a range from round 0 has the bias, so that adjacent ranges add up.
        bias = self.ensemble.bias if rounds.start == 0 else np.zeros(n_outputs)

        def find_leaves(features: Array, forest: Forest, rows: slice) -> Array:
            leaves = self.backend.zeros((len(features), len(trees)), np.int32)
            ops.find_leaves(features, forest, trees, leaves)
            return leaves

        def sum_leaves(features: Array, forest: Forest, rows: slice) -> Array:
            own = bias if base_margin is None else base_margin[:, rows].T.astype(np.float64)
            raw = self.backend.zeros((len(features), n_outputs), np.float64)
            if self.ensemble.trees.has_vector_leaves:
                add_vector_trees(features, forest, trees, raw, self.backend)
                raw += self.backend.upload(own)
            else:
                ops.sum_leaves(features, forest, trees, self.backend.upload(own), raw)
            return self._finish(output, raw, self.backend)

        if output == "leaf":
            return self.map_blocks(find_leaves, len(trees), np.int32)
        return flatten(self.map_blocks(sum_leaves, *self._describe(link)))

    def predict_as_trained(self, output: str, base_margin: np.ndarray | None) -> Array:
        """`predict` for all rounds, but summed in float32 from the bias on, as in a fit."""
        backend, bias = self.backend, self.ensemble.bias[:, None]

        def sum_leaves(features: Array, forest: Forest, rows: slice) -> Array:
            margins = backend.zeros((len(bias), len(features)), np.float32)
            start = bias if base_margin is None else base_margin[:, rows]
            margins[:] = backend.upload(start.astype(np.float32))
            if self.ensemble.n_rounds:
                add_to_margins(features, forest, 0, margins, backend)
            raw = backend.zeros((len(features), len(bias)), np.float64)
            raw[:] = margins.T
            return self._finish(output, raw, backend)

        return flatten(self.map_blocks(sum_leaves, *self._describe(self.find_link(output))))

    def stages(
        self, output: str, stops: list[int], base_margin: np.ndarray | None
    ) -> Iterator[np.ndarray]:
        """Yield the predictions after each number of rounds in the rising `stops`, on the host."""
        ensemble, (n_rows, _) = self.ensemble, self.source.shape
        n_outputs, per_round, wanted = len(ensemble.bias), ensemble.trees_per_round, set(stops)
        roots, value = ensemble.forest.roots[:-1].reshape(-1, per_round), ensemble.trees.value
        totals = np.zeros((n_rows, n_outputs))
        step = max(_STAGED_CELLS // max(n_rows * per_round, 1), 1)
        bias = ensemble.bias if base_margin is None else base_margin.T
        for first in range(0, max(stops, default=0), step):
            rounds = range(first, min(first + step, stops[-1]))
            leaves = to_host(self.predict("leaf", rounds, None)).reshape(
                n_rows, len(rounds), per_round
            )
            for index in rounds:
                totals += value[roots[index] + leaves[:, index - first]].reshape(totals.shape)
                if index + 1 in wanted:
                    yield flatten(self._finish(output, totals + bias, NumPyBackend()))

    def _finish(self, output: str, raw: Array, backend: Backend) -> Array:
        raw = self.ensemble.features.dialect.finish(output, raw, backend)
        if output == "value" and self.ensemble.quantile_levels:
            raw = _order_quantiles(raw, self.ensemble.quantile_levels, backend)
        if output in _OF_CLASSES and self.ensemble.is_multilabel:  # each label is two classes
            return _apply_link(output, raw.reshape(-1, 1), backend)[:, -1].reshape(raw.shape)
        return _apply_link(self.find_link(output), raw, backend)

    def _describe(self, link: str) -> tuple[int, type[np.generic]]:
        n_columns, dtype = _describe_result(link, n_outputs := len(self.ensemble.bias))
        return n_outputs if self.ensemble.is_multilabel else n_columns, dtype

    def find_link(self, output: str) -> str:
        """The name of the link that gives `output`. Raises if the model has no such output."""
        link, n_outputs = self.ensemble.link, len(self.ensemble.bias)
        has_classes = link == "softmax" or (link, n_outputs) == ("sigmoid", 1)
        has_classes |= self.ensemble.is_multilabel
        if check("output", output, _OUTPUTS) in _OF_CLASSES and not has_classes:
            raise ValueError(f"output={output!r} needs a model of classes. Use output='value'.")
        return _VALUES.get(link, link) if output == "value" else output

    def map_blocks(
        self,
        compute: Callable[[Array, Forest, slice], Array],
        n_columns: int,
        dtype: npt.DTypeLike,
        scratch_columns: int = 0,
    ) -> Array:
        """Call `compute` on blocks of rows, and join the results into (rows, `n_columns`).

        `compute` gets a block's features, the forest and the block's slice of rows. If it needs
        `scratch_columns` of working memory for each row, the blocks shrink to allow for that.
        """
        backend, source, transformer = self.backend, self.source, self.ensemble.transformer
        n_rows = source.shape[0]
        forest = self.ensemble.forest
        stays_on_device = source.tensor is not None
        matcher = Matcher(self.ensemble.vocabularies, self.ensemble.columns)
        with backend.running(8 * (len(forest.value) + n_rows * n_columns)):
            width = max(transformer.width, n_columns, scratch_columns, len(forest.feature) // 4)
            forest, tables = backend.upload_all(forest), transformer.tables_on(backend)
            result = (backend.zeros if stays_on_device else np.empty)((n_rows, n_columns), dtype)

            def fill(rows: slice) -> None:
                block = compute(
                    transformer.inputs(matcher.match(source.read(rows)), tables, backend),
                    forest,
                    rows,
                )
                if stays_on_device:
                    result[rows] = block
                else:
                    backend.download(block, result[rows])

            self._fill_blocks(fill, width)
        matcher.conclude()
        return result

    def _fill_blocks(self, fill: Callable[[slice], None], width: int) -> None:
        """Call `fill` for each block of rows, which take `width` cells each."""
        n_rows, stays_on_device = self.source.shape[0], self.source.tensor is not None
        on_device = _GPU_CELLS if stays_on_device else None
        cells = _CPU_CELLS if self.backend.name == "cpu" else on_device
        blocks = list(row_blocks(n_rows, width, max(-(-n_rows // self.n_threads), 256), cells))
        if self.n_threads > 1 and len(blocks) > 1:
            with ThreadPoolExecutor(self.n_threads) as pool:
                list(pool.map(fill, blocks))
        else:
            for rows in blocks:
                fill(rows)


def _describe_result(link: str, n_outputs: int) -> tuple[int, type[np.generic]]:
    if link == "class":
        return 1, np.int64
    return max(n_outputs, 2) if link in _OF_CLASSES else n_outputs, np.float64


def _order_quantiles(raw: Array, levels: tuple[float, ...], backend: Backend) -> Array:
    """Sort each row's values into the order of their levels. That never raises their loss."""
    ranks = np.argsort(np.argsort(levels, kind="stable"))
    return backend.sort_columns(raw.T)[0][:, ranks.tolist()]


def _apply_link(link: str, raw: Array, backend: Backend) -> Array:
    if link == "raw":
        return raw
    n_columns, dtype = _describe_result(link, raw.shape[1])
    result = backend.zeros((len(raw), n_columns), dtype)
    backend.ops.apply_link(link, raw, result)
    return result


def flatten(result: Array) -> Array:
    """(rows, columns) as (rows,), if it has only one column."""
    return result[:, 0] if result.shape[1] == 1 else result
