"""The compiler refuses much that the interpreter accepts, and needs no GPU to say so.

`make cards` does the same for more cards, and for the oldest and the newest Triton.
"""

import pytest

from compile_cards import compile_for, list_faults


@pytest.mark.parametrize("card", ["sm_90", "gfx942"])
def test_every_config_compiles_once_without_spills_or_inexact_arithmetic(card, tmp_path):
    report = compile_for(card, TRITON_CACHE_DIR=str(tmp_path))

    expected = set(report["defined"])
    if card == "gfx942":
        expected -= {"_shared_histogram_kernel", "_shared_sum_leaves_kernel", "_fill_heaps_kernel"}
    assert {kernel["name"] for kernel in report["kernels"]} == expected
    assert [kernel for kernel in report["kernels"] if kernel["spills"]] == []
    assert list_faults(card, report) == []
    assert report["for_new_shapes"] == 0


@pytest.mark.parametrize(
    ("card", "triton_kb", "static_kb", "reserved_kb", "fits"),
    [
        ("sm_86", 99, 0, 64, True),
        ("sm_86", 70, 32, 0, False),
        ("sm_90", 17, 32, 0, False),
        ("sm_90", 1, 0, 32, False),
    ],
)
def test_too_much_or_too_little_shared_memory_is_a_fault(
    card, triton_kb, static_kb, reserved_kb, fits
):
    sizes = {"shared": triton_kb << 10, "static": static_kb << 10, "reserved": reserved_kb << 10}
    kernel = {"name": "k", "inexact": [], **sizes}
    assert (list_faults(card, {"kernels": [kernel]}) == []) == fits
