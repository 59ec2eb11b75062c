"""NumPy reference for random numbers that are a hash of a key and an index."""

from enum import IntEnum

import numpy as np
import numpy.typing as npt

from tritonboost_kernels.records import RandomStream

# MurmurHash3's 32-bit finaliser, and the golden ratio to keep zero from mapping to zero.
MULTIPLIERS = (0x85EBCA6B, 0xC2B2AE35)
INCREMENT = 0x9E3779B9
EVERY_ROW = 1 << 30  # a share of rows is counted in parts of this
SHUFFLE_ROUNDS = 16


class Purpose(IntEnum):
    """Each use of randomness has its own stream. Changing a number changes models."""

    CUT_SAMPLE = 0
    ROUNDING = 1
    ROWS = 2
    FEATURES = 3
    PAIRS = 4
    TIME = 5
    SKETCH = 6


def random_bits(key: npt.ArrayLike, index: npt.ArrayLike) -> np.ndarray:
    """Hash `key` and `index` to uniform uint32 bits.

    The arguments broadcast, and the result is at least one-dimensional. It may serve as the key of
    a substream.
    """
    bits = np.atleast_1d(key).astype(np.uint32) ^ np.asarray(index).astype(np.uint32, copy=False)
    bits += INCREMENT
    bits ^= bits >> 16
    bits *= MULTIPLIERS[0]
    bits ^= bits >> 13
    bits *= MULTIPLIERS[1]
    return bits ^ (bits >> 16)


def stream_key(seed: int, purpose: Purpose) -> int:
    """The key of the `RandomStream` that serves `purpose` in a fit with this `seed`.

    It has 31 bits, so that a kernel always receives it as an int32.
    """
    return int(random_bits(random_bits(seed, 0), purpose)[0] >> 1)


def round_key(stream: RandomStream) -> np.ndarray:
    """The stream's key for the current round, uint32 (1,)."""
    return random_bits(stream.key, stream.round_number[0])


def is_sampled(stream: RandomStream, share: int, rows: np.ndarray) -> np.ndarray:
    """Whether each row is in this round's subsample.

    The probability is `share / EVERY_ROW`. `rows` are this worker's row numbers.
    """
    units = stream.first_row + rows if stream.units is None else stream.units[rows]
    return random_bits(round_key(stream), units) >> 2 < share


def shuffle(key: np.ndarray, place: np.ndarray, length: int) -> np.ndarray:
    """Where a random permutation of `range(length)` takes each `place`.

    This is the swap-or-not shuffle: each round pairs the places up, and a coin swaps each pair. No
    place needs another's result, so threads can compute theirs alone.
    """
    for index in range(SHUFFLE_ROUNDS):
        pairing = random_bits(key, index)
        partner = ((pairing % length).astype(np.int64) + length - place) % length
        place = np.where(random_bits(pairing, np.maximum(place, partner)) >> 31, partner, place)
    return place
