from enum import IntEnum

import numpy as np
import numpy.typing as npt

# MurmurHash3's 32-bit finaliser, and the golden ratio to keep zero from mapping to zero.
MULTIPLIERS = (0x85EBCA6B, 0xC2B2AE35)
INCREMENT = 0x9E3779B9


class Purpose(IntEnum):
    """Each use of randomness has its own stream. Changing a number changes models."""

    CUT_SAMPLE = 0
    ROUNDING = 1


def random_bits(key: npt.ArrayLike, index: npt.ArrayLike) -> np.ndarray:
    """uint32 noise, at least one-dimensional. The result may serve as the key of a substream."""
    bits = np.atleast_1d(key).astype(np.uint32) ^ np.asarray(index).astype(np.uint32, copy=False)
    bits += INCREMENT
    bits ^= bits >> 16
    bits *= MULTIPLIERS[0]
    bits ^= bits >> 13
    bits *= MULTIPLIERS[1]
    return bits ^ (bits >> 16)


def stream_key(seed: int, purpose: Purpose) -> int:
    """A key of 31 bits, so that a kernel always receives it as an int32."""
    return int(random_bits(random_bits(seed, 0), purpose)[0] >> 1)
