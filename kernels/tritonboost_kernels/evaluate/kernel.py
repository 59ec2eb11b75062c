import torch
import triton
import triton.language as tl

from tritonboost_kernels.records import Forest
from tritonboost_kernels.tuning import config, size_class, tuned

_CONFIGS = [config(4, BLOCK_ROWS=128), config(16, BLOCK_ROWS=512)]


@triton.jit
def _walk(row_ptr, forest, tree):
    """The tree's root, and the leaf of each row counted from it."""
    root = tl.load(forest.roots + tree)
    node = tl.zeros(row_ptr.shape, tl.int32)
    for _ in range(tl.load(forest.depth + tree)):
        left = tl.load(forest.left + root + node)
        threshold = tl.load(forest.threshold + root + node)
        value = tl.load(row_ptr + tl.load(forest.feature + root + node))
        by_default = tl.load(forest.default_left + root + node, ~(value == value), 0)
        is_left = (value < threshold) | (by_default != 0)
        node = tl.where(left > 0, tl.where(is_left, left, left + 1), node)
    return root, node


@triton.jit
def _block_rows(n_rows, BLOCK_ROWS: tl.constexpr):
    """Past the end the last row is repeated, which spares every load a mask."""
    row = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    return tl.minimum(row, n_rows - 1), row < n_rows


@tuned(_CONFIGS)
def _sum_leaves_kernel(
    features_ptr, forest, bias_ptr, raw_ptr, bias_stride, first_tree, stop_tree, n_rows, n_features,
    size_class, BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program per block of rows and output."""
    output, n_outputs = tl.program_id(1), tl.num_programs(1)
    row, inside = _block_rows(n_rows, BLOCK_ROWS)
    total = tl.zeros([BLOCK_ROWS], tl.float64)
    for tree in range(first_tree + output, stop_tree, n_outputs):
        root, leaf = _walk(features_ptr + row * n_features, forest, tree)
        total += tl.load(forest.value + root + leaf)
    total += tl.load(bias_ptr + row * bias_stride + output)
    tl.store(raw_ptr + row * n_outputs + output, total, inside)


@tuned(_CONFIGS, restore_value=["margins_ptr"])
def _add_to_margins_kernel(
    features_ptr, forest, margins_ptr, stride, n_trees, n_rows, n_features, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program per block of rows and output."""
    output, n_outputs = tl.program_id(1), tl.num_programs(1)
    row, inside = _block_rows(n_rows, BLOCK_ROWS)
    margins_ptr += output.to(tl.int64) * stride + row
    margin = tl.load(margins_ptr, inside)
    for tree in range(output, n_trees, n_outputs):
        root, leaf = _walk(features_ptr + row * n_features, forest, tree)
        margin += tl.load(forest.value + root + leaf).to(tl.float32)
    tl.store(margins_ptr, margin, inside)


@tuned(_CONFIGS)
def _find_leaves_kernel(
    features_ptr, forest, leaves_ptr, first_tree, n_trees, n_rows, n_features, size_class,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program per block of rows."""
    row, inside = _block_rows(n_rows, BLOCK_ROWS)
    for index in range(n_trees):
        _, leaf = _walk(features_ptr + row * n_features, forest, first_tree + index)
        tl.store(leaves_ptr + row * n_trees + index, leaf, inside)


def sum_leaves(
    features: torch.Tensor, forest: Forest, trees: range, bias: torch.Tensor, raw: torch.Tensor
) -> None:
    n_rows, n_features = features.shape
    n_outputs = raw.shape[1]
    _sum_leaves_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_outputs)](
        features, forest, bias, raw, n_outputs if bias.ndim == 2 else 0, trees.start, trees.stop,
        n_rows, n_features, size_class(n_rows),
    )  # fmt: skip


def add_to_margins(
    features: torch.Tensor, forest: Forest, first_row: int, margins: torch.Tensor
) -> None:
    n_rows, n_features = features.shape
    _add_to_margins_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), len(margins))](
        features, forest, margins[:, first_row : first_row + n_rows], margins.shape[1],
        len(forest.depth), n_rows, n_features, size_class(n_rows),
    )  # fmt: skip


def find_leaves(features: torch.Tensor, forest: Forest, trees: range, leaves: torch.Tensor) -> None:
    n_rows, n_features = features.shape
    _find_leaves_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        features, forest, leaves, trees.start, len(trees), n_rows, n_features, size_class(n_rows)
    )
