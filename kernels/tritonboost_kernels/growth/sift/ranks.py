"""Number a block's rows within their lists, skipping those whose pair is 0.

Both ways return each row's rank and each list's count.
"""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import SIFTED_NODES


@triton.jit
def allocate_counters():
    """The address of a counter for each list and each lane. NVIDIA only, and once in a kernel."""
    return tl.inline_asm_elementwise(
        "{ .shared .align 128 .b32 counters[288]; mov.u32 $0, counters; }",
        "=r", [], tl.int32, is_pure=False, pack=1,
    )  # fmt: skip


@triton.jit
def rank_in_shared_memory(counters, lists, pair):
    """Rank rows by an atomic add on their list's counter.

    A skipped row adds to its lane's counter instead, which costs less than a branch.
    """
    each = counters + 4 * tl.arange(0, SIFTED_NODES)
    tl.inline_asm_elementwise(
        "mov.u32 $0, 0; st.shared.s32 [$1], 0;", "=&r,r", [each], tl.int32, is_pure=False, pack=1
    )
    tl.debug_barrier()
    counter = tl.where(pair != 0, lists, SIFTED_NODES + tl.arange(0, lists.shape[0]) % 32)
    ranks = tl.inline_asm_elementwise(
        "atom.shared.add.s32 $0, [$1], 1;",
        "=r,r", [counters + 4 * counter], tl.int32, is_pure=False, pack=1,
    )  # fmt: skip
    tl.debug_barrier()
    counts = tl.inline_asm_elementwise(
        "ld.shared.s32 $0, [$1];", "=r,r", [each], tl.int32, is_pure=False, pack=1
    )
    return ranks, counts


@triton.jit
def rank_by_scans(lists, pair, first_list, stop_list):
    """Rank rows by a prefix sum for each list from `first_list` to `stop_list`, on any card."""
    ranks, counts = tl.zeros_like(lists), tl.zeros([SIFTED_NODES], tl.int32)
    for each in range(first_list, stop_list):
        is_member = ((lists == each) & (pair != 0)).to(tl.int32)
        count = tl.sum(is_member)
        if count > 0:
            ranks += is_member * (tl.cumsum(is_member, 0) - 1)
            counts += tl.where(tl.arange(0, SIFTED_NODES) == each, count, 0)
    return ranks, counts
