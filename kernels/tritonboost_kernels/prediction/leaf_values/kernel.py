"""Triton code for adding up leaves that hold a value for each output."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.tuning import config, size_class, tuned


@tuned(
    [config(4, BLOCK_ROWS=16, BLOCK_OUTPUTS=32), config(4, BLOCK_ROWS=64, BLOCK_OUTPUTS=4)],
    key=["size_class", "output_class"],
    restore_value=["totals_ptr"],
)
def _add_leaf_values_kernel(
    leaves_ptr, roots_ptr, value_ptr, totals_ptr, n_rows, n_trees, n_outputs, size_class,
    output_class, BLOCK_ROWS: tl.constexpr, BLOCK_OUTPUTS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows and a block of outputs, through all the trees.

    A leaf's values lie together, so neighbouring threads read neighbouring ones.
    """
    row = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)[:, None]
    output = tl.program_id(1) * BLOCK_OUTPUTS + tl.arange(0, BLOCK_OUTPUTS)[None, :]
    inside = (row < n_rows) & (output < n_outputs)
    totals_ptr += row * n_outputs + output
    total = tl.load(totals_ptr, inside, 0.0)
    for tree in range(n_trees):
        node = tl.load(leaves_ptr + row * n_trees + tree, row < n_rows, 0)
        node += tl.load(roots_ptr + tree)
        total += tl.load(value_ptr + node * n_outputs + output, inside, 0.0).to(total.dtype)
    tl.store(totals_ptr, total, inside)


def add_leaf_values(
    leaves: torch.Tensor, roots: torch.Tensor, value: torch.Tensor, totals: torch.Tensor
) -> None:
    """Add the values of each row's leaves to its totals, tree by tree; see the reference."""
    n_rows, n_outputs = totals.shape

    def grid(tile: dict[str, int]) -> tuple[int, int]:
        n_blocks = triton.cdiv(n_rows, tile["BLOCK_ROWS"])
        return n_blocks, triton.cdiv(n_outputs, tile["BLOCK_OUTPUTS"])

    _add_leaf_values_kernel[grid](
        leaves, roots, value, totals, n_rows, len(roots), n_outputs, size_class(n_rows),
        size_class(n_outputs),
    )  # fmt: skip
