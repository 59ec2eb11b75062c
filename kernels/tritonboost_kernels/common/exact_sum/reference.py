"""NumPy reference for sums of floats that do not depend on order.

An *exact sum* is 256 int64 buckets. Each float64 term is rounded to 24 bits and added, as an
integer, to the bucket of its exponent. A bucket spans eight exponents, so 2**32 terms cannot
overflow it.
"""

import math

import numpy as np

from tritonboost_kernels.records import N_BUCKETS


def add_terms(terms: np.ndarray, buckets: np.ndarray) -> None:
    """Add float64 `terms` to the exact sum in `buckets`, int64 (256,).

    `terms` may have any shape. Subnormal terms count as 0.
    """
    bits = np.ascontiguousarray(terms).ravel().view(np.int64)
    exponent = bits >> 52 & 2047
    mantissa = ((bits & (1 << 52) - 1) + (1 << 52) + (1 << 28)) >> 29
    integers = np.where(exponent > 0, mantissa << (exponent & 7), 0)
    np.add.at(buckets, exponent >> 3, np.where(bits < 0, -integers, integers))


def read_sums(buckets: np.ndarray) -> np.ndarray:
    """The values of many finite exact sums: float64 (...) from int64 (..., 256).

    Their last bits may differ from `read_sum`'s.
    """
    used = np.flatnonzero(buckets.reshape(-1, N_BUCKETS).any(axis=0))
    total = np.zeros(buckets.shape[:-1])
    for index in used.tolist():
        total += np.ldexp(buckets[..., index].astype(np.float64), 8 * index - 1023 - 23)
    return total


def read_each_sum(buckets: np.ndarray) -> list[float]:
    """`read_sum` of each row of int64 (sums, 256), in one pass."""
    used = np.flatnonzero(buckets[:, :-1].any(axis=0))
    terms = np.ldexp(buckets[:, used].astype(np.float64), 8 * used - 1023 - 23).tolist()
    overflows = buckets[:, -1].tolist()
    return [
        math.inf if over else math.fsum(own) for own, over in zip(terms, overflows, strict=True)
    ]


def read_sum(buckets: np.ndarray) -> float:
    """The value of the exact sum in `buckets`, int64 (256,).

    It is infinite if a term was not finite, or was close to float64's limit.
    """
    if buckets[N_BUCKETS - 1]:
        return math.inf
    used = np.flatnonzero(buckets).tolist()
    return math.fsum(math.ldexp(buckets[index], 8 * index - 1023 - 23) for index in used)
