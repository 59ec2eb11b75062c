"""How the CPU's loops are compiled, when Numba is installed."""

from numba import njit

# Without `fastmath` nothing is fused or reordered, so results have the references' bits.
compiled = njit(cache=True, nogil=True, error_model="numpy")
inlined = njit(inline="always", error_model="numpy")
