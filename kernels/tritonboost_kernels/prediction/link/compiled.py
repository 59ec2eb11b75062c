"""Numba code for the commonest links: NumPy's many small calls would dominate a row's time."""

import numpy as np

from tritonboost_kernels.common.elementary.compiled import exp64
from tritonboost_kernels.cpu.compiling import compiled
from tritonboost_kernels.prediction.link import reference


@compiled
def _elementwise_link(is_sigmoid, raw, result):
    for index in range(len(raw)):
        result[index] = 1 / (1 + exp64(-raw[index])) if is_sigmoid else exp64(raw[index])


@compiled
def _probabilities(raw, result):
    skipped = result.shape[1] - raw.shape[1]  # the first of two classes has a margin of 0
    for row in range(len(raw)):
        largest, total = 0.0 if skipped else -np.inf, 0.0
        for output in range(raw.shape[1]):
            largest = max(largest, raw[row, output])
        for label in range(result.shape[1]):
            result[row, label] = exp64(
                (0.0 if label < skipped else raw[row, label - skipped]) - largest
            )
            total += result[row, label]
        for label in range(result.shape[1]):
            result[row, label] /= total


def apply_link(link: str, raw: np.ndarray, result: np.ndarray) -> None:
    """Turn raw margins into predictions with the function `link`; see `reference.apply_link`."""
    if link == "probability":
        _probabilities(raw, result)
    elif link in ("sigmoid", "exponent"):
        _elementwise_link(link == "sigmoid", raw.reshape(-1), result.reshape(-1))
    else:
        reference.apply_link(link, raw, result)
