"""Numba code for random numbers that are a hash of a key and an index; see the reference."""

from numba import uint32

from tritonboost_kernels.common.hashing.reference import INCREMENT, MULTIPLIERS
from tritonboost_kernels.cpu.compiling import inlined


@inlined
def random_bits(key, index):
    """Hash two integers to uniform uint32 bits. Numba widens each result, hence the casts."""
    bits = uint32((uint32(key) ^ uint32(index)) + uint32(INCREMENT))
    bits = uint32((bits ^ bits >> uint32(16)) * uint32(MULTIPLIERS[0]))
    bits = uint32((bits ^ bits >> uint32(13)) * uint32(MULTIPLIERS[1]))
    return uint32(bits ^ bits >> uint32(16))
