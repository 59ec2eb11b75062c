"""Triton code that walks trees in NVIDIA's shared memory, which it reaches through inline PTX.

A step there takes half the instructions, since its addresses have only 32 bits. Trees are first
filled up to *heaps*, in which node i has the children 2i and 2i + 1. A heap's node is then just a
test, with each part where the step needs it: `missing_left << 24 | column << 8 | boundary`.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.prediction.evaluate import forest as form
from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.tuning import config, size_class, tuned

MOST_COLUMNS = 64  # so that five programs fit on a multiprocessor
_ROWS = tl.constexpr(512)  # a page of `bin_inputs`
_COLUMN_SHIFT = tl.constexpr(form.COLUMN_SHIFT)
_BINS_BYTES = tl.constexpr(MOST_COLUMNS * _ROWS.value)
_MOST_DEPTH, _LEAVES = tl.constexpr(8), tl.constexpr(256)  # of a heap
_SHORT_SHIFT, _LONG_SHIFT = tl.constexpr(form.SHORT_SHIFT), tl.constexpr(form.LONG_SHIFT)


@triton.jit
def _allocate():
    """The address of 38 KB of static shared memory, for the bins and two heaps."""
    return tl.inline_asm_elementwise(
        "{ .shared .align 128 .b8 room[38912]; mov.u32 $0, room; }",
        "=r", [], tl.uint32, is_pure=False, pack=1,
    )  # fmt: skip


@triton.jit
def _load(address, TYPE: tl.constexpr):
    """Read shared memory as the PTX type "f64", or as "u8" or "u32" into a uint32."""
    return tl.inline_asm_elementwise(
        "ld.shared." + TYPE + " $0, [$1];", "=d,r" if TYPE == "f64" else "=r,r", [address],
        tl.float64 if TYPE == "f64" else tl.uint32, is_pure=False, pack=1,
    )  # fmt: skip


@triton.jit
def _store(address, value, TYPE: tl.constexpr):
    tl.inline_asm_elementwise(
        "st.shared." + TYPE + " [$1], $2; mov.u32 $0, 0;", "=r,r,d" if TYPE == "f64" else "=r,r,r",
        [address, value], tl.int32, is_pure=False, pack=1,
    )  # fmt: skip


@triton.jit
def _unpack(node):
    """A packed node's left child, and its test as a heap has it."""
    left = node >> (_SHORT_SHIFT if node.dtype == tl.int32 else _LONG_SHIFT)
    node = node.to(tl.uint32)
    return left.to(tl.int32), (node & 256) << 16 | (node >> _COLUMN_SHIFT & 255) << 8 | node & 255


@tuned([config(4)], key=[])
def _fill_heaps_kernel(forest, first_tree, tests_ptr, values_ptr):
    """One program owns a tree, and follows the path to each of its heap's leaves.

    A leaf that comes early is repeated, and its test sends all rows left.
    """
    tree, leaf = first_tree + tl.program_id(0), tl.arange(0, _LEAVES)
    root, depth = tl.load(forest.roots + tree), tl.maximum(tl.load(forest.depth + tree), 1)
    if depth <= _MOST_DEPTH:
        first, place = tl.program_id(0).to(tl.int64) * _LEAVES, tl.zeros_like(leaf)
        path = 1 << depth | leaf % (1 << depth)
        for below in range(depth, 0, -1):
            left, test = _unpack(tl.load(forest.nodes + root + place))
            tl.store(tests_ptr + first + (path >> below), test)
            place = tl.where(left == place, left, left + (path >> below - 1 & 1))
        tl.store(values_ptr + first + leaf, tl.load(forest.value + root + place))


@triton.jit
def _step(test, own_bins, offset):
    """From a node at `offset` bytes into a heap, with this `test`, the offset of each row's child.

    `dp2a` finds the bin at 512 bytes a column. The sum wraps a missing value as `forest` describes.
    """
    return tl.inline_asm_elementwise(
        """{
        .reg .b32 address, sum, limit;
        .reg .pred right;
        dp2a.lo.u32.u32 address, 0x02000000, $1, $2;
        ld.shared.u8 sum, [address];
        mad.lo.u32 sum, sum, 0x1000000, $1;
        mad.lo.u32 limit, $1, 0x1000000, 0xFFFFFF;
        setp.gt.u32 right, sum, limit;
        add.u32 $0, $3, $3;
        @right add.u32 $0, $0, 4;
        }""",
        "=r,r,r,r", [test, own_bins, offset], tl.uint32, is_pure=False, pack=1,
    )  # fmt: skip


@triton.jit
def _fetch_heap(forest, tests_ptr, values_ptr, first_tree, index, n_trees):
    """The depth, tests and leaf values of the heap `index`, which may lie past the last."""
    leaf, exists = index.to(tl.int64) * _LEAVES + tl.arange(0, _LEAVES), index < n_trees
    depth = tl.load(forest.depth + first_tree + index, exists)
    return depth, tl.load(tests_ptr + leaf, exists), tl.load(values_ptr + leaf, exists)


@tuned([config(4), config(8)])
def _shared_sum_leaves_kernel(
    forest, tests_ptr, values_ptr, words_ptr, n_columns, n_rows, bias_ptr, raw_ptr, bias_stride,
    first_tree, n_trees, size_class,
):  # fmt: skip
    """One program walks 512 rows through all the trees of one output.

    Their bins stay in shared memory, `[column][row]`, in an order that gives each lane its own
    bank. The next heap is fetched during each walk. A tree too deep for one is walked where it is.
    """
    output, n_outputs = tl.program_id(1), tl.num_programs(1)
    index, n_words, bins = tl.arange(0, _ROWS), tl.cdiv(n_columns, 4), _allocate()
    own_bins = bins + (index & ~127 | (index & 31) << 2 | index >> 5 & 3)
    row = tl.program_id(0).to(tl.int64) * _ROWS + index
    words_ptr += tl.program_id(0).to(tl.int64) * n_words * _ROWS + index
    for word in range(n_words):
        four_bins = tl.load(words_ptr + word * _ROWS, row < n_rows, 0)
        for byte in tl.static_range(4):
            _store(own_bins + (4 * word + byte) * _ROWS, four_bins >> 8 * byte, "u8")

    total, slot = tl.zeros([_ROWS], tl.float64), tl.arange(0, _LEAVES)
    ahead = _fetch_heap(forest, tests_ptr, values_ptr, first_tree, output, n_trees)
    for turn in range(tl.cdiv(n_trees - output, n_outputs)):
        tree, depth = output + turn * n_outputs, ahead[0]
        # Heaps take two places in turn, so one barrier guards both the writes and the reads.
        tests = bins + _BINS_BYTES + turn % 2 * (12 * _LEAVES)
        values = tests + 4 * _LEAVES
        _store(tests + 4 * slot, ahead[1], "u32")
        _store(values + 8 * slot, ahead[2], "f64")
        ahead = _fetch_heap(forest, tests_ptr, values_ptr, first_tree, tree + n_outputs, n_trees)
        tl.debug_barrier()
        if depth <= _MOST_DEPTH:
            offset = _step(_load(tests + 4, "u32"), own_bins, tl.full([], 4, tl.uint32))
            for _ in range(1, depth):
                offset = _step(_load(tests + offset, "u32"), own_bins, offset)
            total += _load(values - (8 << tl.maximum(depth, 1)) + 2 * offset, "f64")
        else:
            root, place = tl.load(forest.roots + first_tree + tree), tl.zeros_like(index)
            for _ in range(depth):
                left, test = _unpack(tl.load(forest.nodes + root + place))
                place = left + (_step(test, own_bins, tl.zeros([], tl.uint32)) // 4).to(tl.int32)
            total += tl.load(forest.value + root + place)
    total += tl.load(bias_ptr + row * bias_stride + output, row < n_rows)
    tl.store(raw_ptr + row * n_outputs + output, total, row < n_rows)


def sum_leaves(
    words: torch.Tensor, forest: Forest, trees: range, bias: torch.Tensor, raw: torch.Tensor
) -> None:
    """`kernel.sum_leaves` for a forest with up to `MOST_COLUMNS` and no sets.

    `words` is int32 (pages, columns / 4, 512): the bins that `kernel.bin_inputs` makes.
    """
    n_rows, n_outputs = raw.shape
    tests = raw.new_empty((len(trees), _LEAVES.value), dtype=torch.int32)
    values = raw.new_empty(tests.shape)
    _fill_heaps_kernel[(len(trees),)](forest, trees.start, tests, values)
    _shared_sum_leaves_kernel[(len(words), n_outputs)](
        forest, tests, values, words, len(forest.feature), n_rows, bias, raw,
        n_outputs if bias.ndim == 2 else 0, trees.start, len(trees), size_class(n_rows),
    )  # fmt: skip
