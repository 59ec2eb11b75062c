"""The constants of `records`, in the form that a kernel may read."""

import triton.language as tl

from tritonboost_kernels import records

N_BINS = tl.constexpr(records.N_BINS)
MISSING_BIN = tl.constexpr(records.MISSING_BIN)
GROUP_FEATURES = tl.constexpr(records.GROUP_FEATURES)
PLANE_BITS = tl.constexpr(records.PLANE_BITS)
PLANE_ROWS = tl.constexpr(records.PLANE_ROWS)
NOISE_BITS = tl.constexpr(records.NOISE_BITS)
N_BUCKETS = tl.constexpr(records.N_BUCKETS)
INFINITY = tl.constexpr(float("inf"))
TILE = tl.constexpr(records.TILE)
FINISHED = tl.constexpr(records.FINISHED)
SIFTED_NODES = tl.constexpr(records.SIFTED_NODES)
