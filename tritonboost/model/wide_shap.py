"""SHAP values in the width of X, from a model of just the columns that it reads.

A column that no tree reads has the value 0. Any other has a value in nearly every row, even where
X stores nothing: that a word is absent says something too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, vstack

from tritonboost.backends.base import to_host
from tritonboost.backends.host_memory import available_bytes
from tritonboost.data.table import ConvertedSource, row_blocks
from tritonboost.model.evaluator import Evaluator
from tritonboost.model.explainer import Explainer


def explain_densely(
    explainer: Explainer, evaluator: Evaluator, columns: Sequence[int], n_columns: int
) -> np.ndarray:
    """`explainer.explain`, for an X of `n_columns` of which the evaluator has these `columns`."""
    shape = evaluator.source.shape[0], len(explainer.expected), n_columns + 1
    _check_room(shape[0], 8 * shape[1] * shape[2], "Pass sparse=True to shap_values, or explain")
    values = np.zeros(shape)
    for rows, block in _explain_blocks(explainer, evaluator):
        values[rows, :, [*columns, n_columns]] = block
    return values[:, 0] if shape[1] == 1 else values


def explain_sparsely(
    explainer: Explainer, evaluator: Evaluator, columns: Sequence[int], n_columns: int
) -> csr_array | list[csr_array]:
    """The same values as a CSR matrix (rows, `n_columns` + 1), or a list of one an output."""
    targets = explainer.paths.target
    n_passes = len(explainer.expected) // explainer.outputs_per_pass
    n_values = n_passes * len(np.unique(targets[targets >= 0])) + len(explainer.expected)  # a row's
    _check_room(evaluator.source.shape[0], 2 * 12 * n_values, "Explain")  # joining copies them
    place = np.array([*columns, n_columns], np.int32)
    parts = [[csr_array((0, n_columns + 1))] for _ in explainer.expected]
    for _, block in _explain_blocks(explainer, evaluator):
        for own, narrow in zip(parts, map(csr_array, block.swapaxes(0, 1)), strict=True):
            entries = narrow.data, place[narrow.indices], narrow.indptr
            own.append(csr_array(entries, (len(block), n_columns + 1)))
    matrices = [vstack(own, "csr") for own in parts]
    return matrices[0] if len(matrices) == 1 else matrices


def _explain_blocks(
    explainer: Explainer, evaluator: Evaluator
) -> Iterator[tuple[slice, np.ndarray]]:
    """Ranges of rows, with their values as float64 (rows, outputs, the evaluator's columns + 1)."""
    source, n_outputs = evaluator.source, len(explainer.expected)
    for rows in row_blocks(source.shape[0], n_outputs * (source.shape[1] + 1)):
        values = explainer.explain(replace(evaluator, source=ConvertedSource(source.read(rows))))
        yield rows, to_host(values).reshape(len(values), n_outputs, -1)


def _check_room(n_rows: int, row_bytes: int, advice: str) -> None:
    if n_rows * row_bytes > (room := available_bytes()):
        raise MemoryError(
            f"The SHAP values of {n_rows:,} rows take {n_rows * row_bytes / 1e9:,.1f} GB, but "
            f"{room / 1e9:,.1f} GB are free. {advice} at most {int(room // row_bytes):,} rows at a "
            "time."
        )
