"""Predictions, a block of rows at a time, with the same bits on every backend."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.checks import Choice
from tritonboost.data.table import Table, row_blocks
from tritonboost.features.transform import Transformer
from tritonboost.model.ensemble import Ensemble
from tritonboost_kernels.records import Array, Forest

_OUTPUTS = ("value", "raw", "probability", "log_probability", "class", "exponent", "leaf")
_OF_CLASSES = ("probability", "log_probability", "class")
_VALUES = {
    "identity": "raw",
    "softmax": "probability",
    "sigmoid": "sigmoid",
    "exponent": "exponent",
}
_LEAST_THREAD_ROWS = 1 << 14


class Evaluator:
    def __init__(self, ensemble: Ensemble, output: str, rounds: range, backend: Backend) -> None:
        n_outputs = len(ensemble.bias)
        Choice(_OUTPUTS).check("output", output)
        has_classes = ensemble.link == "softmax" or (ensemble.link, n_outputs) == ("sigmoid", 1)
        if output in _OF_CLASSES and not has_classes:
            raise ValueError(f"output={output!r} needs a model of classes. Use output='value'.")
        self.ensemble, self.backend = ensemble, backend
        self.output = _VALUES[ensemble.link] if output == "value" else output
        self.trees = range(rounds.start * n_outputs, rounds.stop * n_outputs)
        # Only a range from round 0 has the bias, so that adjacent ranges add up.
        self.bias = ensemble.bias if rounds.start == 0 else np.zeros(n_outputs)
        self.dtype = {"leaf": np.int32, "class": np.int64}.get(output, np.float64)
        width = max(n_outputs, 2) if output in _OF_CLASSES else n_outputs
        self.n_columns = {"leaf": len(self.trees), "class": 1}.get(output, width)

    def run(self, table: Table, base_margin: np.ndarray | None = None, n_threads: int = 1) -> Array:
        """The result is on the backend's device if the table is on a GPU, else on the host."""
        backend, (n_rows, n_features) = self.backend, table.values.shape
        needed = sum(field.nbytes for field in self.ensemble.trees.forest)
        with backend.running(needed + 8 * n_rows * self.n_columns):
            forest = Forest(*map(backend.upload, self.ensemble.trees.forest))
            derived = self.ensemble.features.derived
            places = {each: n_features + index for index, each in enumerate(derived)}
            transformer = Transformer(places, self.ensemble.features.codes, backend)
            zeros = backend.zeros if table.on_gpu else np.zeros
            result = zeros((n_rows, self.n_columns), self.dtype)

            def fill(rows: slice) -> None:
                bias = (
                    self.bias if base_margin is None else base_margin[:, rows].T.astype(np.float64)
                )
                features = values = table.floats(rows, backend)
                if derived:
                    features = backend.zeros((len(values), n_features + len(derived)), np.float32)
                    features[:, :n_features] = values
                    transformer.fill(table.take(rows), values, features)
                block = self._run_block(features, forest, bias)
                result[rows] = block if table.on_gpu else to_host(block)

            width = max(n_features + len(derived), self.n_columns, len(self.bias))
            if n_threads > 1 and n_rows > _LEAST_THREAD_ROWS:
                with ThreadPoolExecutor(n_threads) as pool:
                    list(pool.map(fill, row_blocks(n_rows, width, _LEAST_THREAD_ROWS)))
            else:
                for rows in row_blocks(n_rows, width):
                    fill(rows)
        return result[:, 0] if self.n_columns == 1 and self.output != "leaf" else result

    def _run_block(self, features: Array, forest: Forest, bias: np.ndarray) -> Array:
        backend = self.backend
        result = backend.zeros((len(features), self.n_columns), self.dtype)
        if self.output == "leaf":
            backend.ops.find_leaves(features, forest, self.trees, result)
            return result
        is_raw = self.output == "raw"
        raw = result if is_raw else backend.zeros((len(features), len(self.bias)), np.float64)
        backend.ops.sum_leaves(features, forest, self.trees, backend.upload(bias), raw)
        if not is_raw:
            backend.ops.apply_link(self.output, raw, result)
        return result
