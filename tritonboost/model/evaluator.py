"""Predictions, a block of rows at a time, with the same bits on every backend."""

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.table import Table, row_blocks
from tritonboost.model.ensemble import Ensemble
from tritonboost.parameters import check_choice
from tritonboost_kernels.records import Array, Forest

_OUTPUTS = ("value", "raw", "probability", "log_probability", "class", "exponent", "leaf")
_OF_CLASSES = ("probability", "log_probability", "class")


def evaluate(
    ensemble: Ensemble, table: Table, output: str, rounds: range, backend: Backend
) -> Array:
    """The result is on the backend's device if the table is on a GPU, else on the host."""
    check_choice("output", output, _OUTPUTS)
    if output in _OF_CLASSES and ensemble.link == "identity":
        raise ValueError(f"output={output!r} needs a model of classes, not {ensemble.objective}.")
    if output == "value":
        output = "raw" if ensemble.link == "identity" else "probability"
        result = evaluate(ensemble, table, output, rounds, backend)
        return result[:, 1] if ensemble.link == "sigmoid" else result

    n_rows, n_features = table.values.shape
    evaluator = _BlockEvaluator(ensemble, output, rounds, backend)
    needed = sum(field.nbytes for field in ensemble.trees.forest) + 8 * n_rows * evaluator.n_columns
    with backend.running(needed):
        forest = Forest(*map(backend.upload, ensemble.trees.forest))
        zeros = backend.zeros if table.on_gpu else np.zeros
        result = zeros((n_rows, evaluator.n_columns), evaluator.dtype)
        for rows in row_blocks(n_rows, max(n_features, evaluator.n_columns, len(ensemble.bias))):
            block = evaluator.run(backend.upload(table.values[rows]), forest)
            result[rows] = block if table.on_gpu else to_host(block)
    return result[:, 0] if evaluator.n_columns == 1 and output != "leaf" else result


class _BlockEvaluator:
    def __init__(self, ensemble: Ensemble, output: str, rounds: range, backend: Backend) -> None:
        n_outputs = len(ensemble.bias)
        self.output, self.backend = output, backend
        self.trees = range(rounds.start * n_outputs, rounds.stop * n_outputs)
        # Only a range from round 0 has the bias, so that adjacent ranges add up.
        self.bias = ensemble.bias if rounds.start == 0 else np.zeros(n_outputs)
        self.dtype = {"leaf": np.int32, "class": np.int64}.get(output, np.float64)
        width = max(n_outputs, 2) if output in _OF_CLASSES else n_outputs
        self.n_columns = {"leaf": len(self.trees), "class": 1}.get(output, width)

    def run(self, features: Array, forest: Forest) -> Array:
        backend = self.backend
        result = backend.zeros((len(features), self.n_columns), self.dtype)
        if self.output == "leaf":
            backend.ops.find_leaves(features, forest, self.trees, result)
        elif self.output == "raw":
            backend.ops.sum_leaves(features, forest, self.trees, backend.upload(self.bias), result)
        else:
            raw = backend.zeros((len(features), len(self.bias)), np.float64)
            backend.ops.sum_leaves(features, forest, self.trees, backend.upload(self.bias), raw)
            backend.ops.apply_link(self.output, raw, result)
        return result
