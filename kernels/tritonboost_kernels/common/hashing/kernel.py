"""Triton code for random numbers that are a hash of a key and an index."""

import triton
import triton.language as tl

from tritonboost_kernels.common.hashing import reference

_FIRST_MULTIPLIER = tl.constexpr(reference.MULTIPLIERS[0])
_SECOND_MULTIPLIER = tl.constexpr(reference.MULTIPLIERS[1])
_INCREMENT = tl.constexpr(reference.INCREMENT)
_SHUFFLE_ROUNDS = tl.constexpr(reference.SHUFFLE_ROUNDS)


@triton.jit
def random_bits(key, index):
    """Hash `key` and `index` to uniform uint32 bits; see `reference.random_bits`."""
    bits = (tl.cast(key, tl.uint32) ^ tl.cast(index, tl.uint32)) + _INCREMENT
    bits = (bits ^ (bits >> 16)) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> 13)) * _SECOND_MULTIPLIER
    return bits ^ (bits >> 16)


@triton.jit
def is_sampled(key, round_ptr, units_ptr, first_row, share, row, inside):
    """Whether each row is in this round's subsample; see `reference.is_sampled`."""
    row = first_row + row if units_ptr is None else tl.load(units_ptr + row, inside, 0)
    return (random_bits(random_bits(key, tl.load(round_ptr)), row) >> 2).to(tl.int32) < share


@triton.jit
def shuffle(key, place, length):
    """Where a random permutation of `range(length)` takes each `place`; see `reference.shuffle`.

    The result for a place at or past `length` means nothing.
    """
    for index in range(_SHUFFLE_ROUNDS):
        pairing = random_bits(key, index)
        partner = (pairing % length.to(tl.uint32)).to(tl.int32) - place
        partner += tl.where(partner < 0, length, 0)
        place = tl.where(
            random_bits(pairing, tl.maximum(place, partner)) >> 31 == 1, partner, place
        )
    return place
