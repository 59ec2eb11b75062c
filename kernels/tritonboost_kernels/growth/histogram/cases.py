from typing import Any

import numpy as np
import torch

from tritonboost_kernels.cases import Arguments, Call, Case, Rival, Size, cases
from tritonboost_kernels.growth.samples import growth_call
from tritonboost_kernels.records import N_BINS


def _count_bytes(call: Arguments) -> int:
    """A row's padding shares a sector of memory with its bins, and moves with them."""
    has_pairs = call.gradients.pairs is not None and call.to_build.node[0, 0] == 0
    return int(call.to_build.n_rows.sum()) * (call.bins.by_row.shape[1] + (4 if has_pairs else 8))


def _zero_the_unused(call: Arguments) -> None:
    call.histograms[..., len(call.bins.n_cuts) :] = 0
    call.histograms[np.arange(len(call.histograms))[:, None] >= call.to_build.size] = 0


def _root_in_torch(call: Arguments) -> torch.Tensor:
    pairs, cells = call.gradients.pairs[0].long(), call.bins.by_column.T.long()
    sums = cells.new_zeros(2, N_BINS, cells.shape[1])
    for own, values in zip(sums, (pairs >> 16, pairs << 48 >> 48), strict=True):
        own.scatter_add_(0, cells, values[:, None].expand_as(cells))
    return sums.permute(1, 0, 2)


@cases(
    Case(rows=2, features=1),
    Case(rows=1025, features=17, skew=0.5),
    Case(rows=40, features=33),
    Case(rows=600, features=2, nodes=4, trees=2, missing=True),
    Case(rows=300, features=2, nodes=2, layout="partitioned", high=True),
    Case(rows=300, features=3, trees=2, own_columns=True),
    bytes_moved=_count_bytes,
    normalise=_zero_the_unused,
    in_torch=Rival(
        _root_in_torch, lambda call: call.histograms[0, 0, :, :, : len(call.bins.n_cuts)]
    ),
    kernel_options=[{"shared": False}],
    ptx_options=[{"shared": True}],
)
def build_histograms(size: Size, **options: Any) -> Call:
    """Below the root, one of each two siblings is built."""
    return growth_call("build_histograms", size, **options)
