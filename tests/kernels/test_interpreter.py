"""Our repairs of Triton's interpreter."""

import pytest
import triton
import triton.language as tl

from tables import HAS_GPU


@pytest.mark.skipif(HAS_GPU, reason="only the interpreter has NumPy's types")
def test_a_mask_from_a_comparison_of_scalars_stays_boolean():
    types = []

    @triton.jit
    def kernel(note: tl.constexpr):
        note(((tl.program_id(0) < 1) & (tl.arange(0, 4) < 2)).handle.data.dtype)

    kernel[(1,)](types.append)
    assert types == [bool]
