import triton
import triton.language as tl

from tritonboost_kernels.common.hashing import reference

_FIRST_MULTIPLIER = tl.constexpr(reference.MULTIPLIERS[0])
_SECOND_MULTIPLIER = tl.constexpr(reference.MULTIPLIERS[1])
_INCREMENT = tl.constexpr(reference.INCREMENT)


@triton.jit
def random_bits(key, index):
    bits = (key.to(tl.uint32) ^ index.to(tl.uint32)) + _INCREMENT
    bits = (bits ^ (bits >> 16)) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> 13)) * _SECOND_MULTIPLIER
    return bits ^ (bits >> 16)
