"""Number a block's rows within their lists. A row in no list has a negative one.

Both ways return each row's rank and each list's count.
"""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import SIFTED_NODES

N_LISTS = tl.constexpr(SIFTED_NODES.value // 2)


@triton.jit
def rank_in_shared_memory(lists):
    """Each row takes a ticket from its list's counter. NVIDIA only, and once in a kernel."""
    counters = tl.inline_asm_elementwise(
        "{ .shared .align 128 .b32 counters[128]; mov.u32 $0, counters; }",
        "=r", [], tl.int32, is_pure=False, pack=1,
    )  # fmt: skip
    each = counters + 4 * tl.arange(0, N_LISTS)
    tl.inline_asm_elementwise(
        "mov.u32 $0, 0; st.shared.s32 [$1], 0;", "=&r,r", [each], tl.int32, is_pure=False, pack=1
    )
    tl.debug_barrier()
    ranks = tl.inline_asm_elementwise(
        "{ .reg .pred takes; setp.ge.s32 takes, $2, 0; @takes atom.shared.add.s32 $0, [$1], 1; }",
        "=r,r,r", [counters + 4 * lists, lists], tl.int32, is_pure=False, pack=1,
    )  # fmt: skip
    tl.debug_barrier()
    counts = tl.inline_asm_elementwise(
        "ld.shared.s32 $0, [$1];", "=r,r", [each], tl.int32, is_pure=False, pack=1
    )
    return ranks, counts


@triton.jit
def rank_by_scans(lists, n_lists):
    ranks, counts = tl.zeros_like(lists), tl.zeros([N_LISTS], tl.int32)
    for each in range(n_lists):
        is_member = (lists == each).to(tl.int32)
        ranks += is_member * (tl.cumsum(is_member, 0) - 1)
        counts += tl.where(tl.arange(0, N_LISTS) == each, tl.sum(is_member), 0)
    return ranks, counts
