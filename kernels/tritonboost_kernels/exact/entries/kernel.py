"""Triton code for what the exact method's ops share."""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import TILE
from tritonboost_kernels.exact.entries import reference

_LAST_RANK = tl.constexpr(reference.LAST_RANK)


@triton.jit
def first_open_node(level, nodes):
    """The lowest number of an open node. The open nodes are the newest; see the reference."""
    return 2 * tl.load(nodes.n_splits) + 1 - tl.load(level.size)


@triton.jit
def locate_tile(layout, tile):
    """The feature of the tile's column, that column's first tile and its number of tiles."""
    feature = tl.load(layout.feature + tile)
    first_tile = tl.load(layout.first_tile + feature)
    return feature, first_tile, tl.load(layout.first_tile + feature + 1) - first_tile


@triton.jit
def read_rows(entries_ptr, wide_ptr, row, mask):
    """Each row's node, gradient and hessian. Masked rows are in node -1, with zeros.

    16-bit values come as int32, and those of high precision as int64.
    """
    entry = tl.load(entries_ptr + row, mask, 2**32 - 1)
    if wide_ptr is None:
        both = (entry >> 32).to(tl.int32)
        gradient, hessian = both >> 16, both << 16 >> 16
    else:
        gradient = tl.load(wide_ptr + 2 * row, mask, 0)
        hessian = tl.load(wide_ptr + 2 * row + 1, mask, 0)
    return entry.to(tl.int32), gradient, hessian


@triton.jit
def continue_sums(node, gradient, hessian, next_node, next_gradient, next_hessian):
    """Combine two elements of a scan that restarts at each node.

    Node -1 stands for nothing, and has sums of 0.
    """
    continues = (next_node == node) | (next_node < 0)
    return (
        tl.where(continues, node, next_node),
        tl.where(continues, gradient + next_gradient, next_gradient),
        tl.where(continues, hessian + next_hessian, next_hessian),
    )


@triton.jit
def scan_block(node, gradient, hessian, carry):
    """Prefix sums of a block that restart at each node, continuing from `carry`.

    Returns (node, gradient, hessian) for each element, with int64 sums, and the same for the
    block's end, which is the next block's carry.
    """
    node, gradient, hessian = tl.associative_scan((node, gradient, hessian), 0, continue_sums)
    is_last = tl.arange(0, node.shape[0]) == node.shape[0] - 1
    carried_node, carried_gradient, carried_hessian = carry
    return continue_sums(
        carried_node, carried_gradient, carried_hessian,
        node, gradient.to(tl.int64), hessian.to(tl.int64),
    ), continue_sums(
        carried_node, carried_gradient, carried_hessian, tl.sum(tl.where(is_last, node, 0)),
        tl.sum(tl.where(is_last, gradient, 0)).to(tl.int64),
        tl.sum(tl.where(is_last, hessian, 0)).to(tl.int64),
    )  # fmt: skip


@triton.jit
def load_carry(runs, run, missing_left, n_runs):
    """The node that a scan is in when it reaches `run`, and that node's two sums so far."""
    place = missing_left * n_runs + run
    sums_ptr = runs.carried_sums + 2 * place
    return tl.load(runs.carried_node + place), tl.load(sums_ptr), tl.load(sums_ptr + 1)


@triton.jit
def open_run(runs, run, missing_left):
    """The run's size, the place in its column where a scan enters it, and the scan's stride."""
    start, size = tl.load(runs.start + run), tl.load(runs.size + run)
    return size, start + missing_left * (size - 1), 1 - 2 * missing_left


@triton.jit
def encode_winner(gain, visit, step):
    """Pack a gain and a place in the scans into a winner; see the reference's module.

    `visit` counts the scans of tiles in the order of their rank, `step` the run's entries.
    """
    rank = visit.to(tl.uint32) * TILE + step.to(tl.uint32)
    return gain.to(tl.int32, bitcast=True).to(tl.int64) << 32 | rank.to(tl.int64) ^ _LAST_RANK


@triton.jit
def decode_winner(winner):
    """Unpack a winner into the gain, visit and step that `encode_winner` was given."""
    rank = ~winner & _LAST_RANK
    gain = (winner >> 32).to(tl.int32).to(tl.float32, bitcast=True)
    return gain, (rank // TILE).to(tl.int32), (rank % TILE).to(tl.int32)
