"""NumPy reference for turning raw predictions into probabilities, classes and other outputs."""

import numpy as np

from tritonboost_kernels.common.elementary.reference import exp64, log64


def link_value(link: str, raw: np.ndarray) -> np.ndarray:
    """Apply an elementwise link to float64 margins.

    "sigmoid" is the logistic function, "exponent" is exp, and "square" keeps the sign. Any other
    link returns `raw` as it is.
    """
    if link == "sigmoid":
        return 1 / (1 + exp64(-raw))
    if link == "square":
        return raw * np.abs(raw)
    return exp64(raw) if link == "exponent" else raw


def apply_link(link: str, raw: np.ndarray, result: np.ndarray) -> None:
    """Turn raw margins into predictions with the function `link`.

    `raw` is float64 (rows, outputs), and `result` is filled.

    "exponent", "sigmoid" and "square" keep the shape. "probability" and "log_probability" give one
    column for each class, and "class" one integer column with the likeliest, the lowest in a tie. A
    single output is the margin of the second of two classes, beside a margin of 0 for the first.
    """
    if link in ("exponent", "sigmoid", "square"):
        result[:] = link_value(link, raw)
        return
    if raw.shape[1] == 1:
        raw = np.hstack([np.zeros_like(raw), raw])
    if link == "class":
        result[:, 0] = raw.argmax(axis=1)
        return
    shifted = raw - raw.max(axis=1, keepdims=True)
    exps = exp64(shifted)
    total = np.cumsum(exps, axis=1)[:, -1:]  # unlike a sum, in a fixed order
    result[:] = exps / total if link == "probability" else shifted - log64(total)
