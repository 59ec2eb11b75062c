"""Ops as one would write them in plain PyTorch. Each returns the op's main result.

They serve only the calls that `cases.py` makes: one output, no weights, and the root's rows.
"""

import torch

from bench.ops.uses import Call
from tritonboost_kernels.records import N_BINS


def bin_features(call: Call) -> torch.Tensor:
    cuts = call.cuts.nan_to_num(torch.inf)
    return torch.searchsorted(cuts, call.features.T.contiguous(), right=True).to(torch.uint8)


def compute_gradients(call: Call) -> torch.Tensor:
    chance = torch.sigmoid(call.margins)
    return torch.stack([chance - call.targets, chance * (1 - chance)], dim=1)


def build_histograms(call: Call) -> torch.Tensor:
    pairs, cells = call.gradients.pairs[0].long(), call.bins.by_column.T.long()
    sums = cells.new_zeros(2, N_BINS, cells.shape[1])
    for own, values in zip(sums, (pairs >> 16, pairs << 48 >> 48), strict=True):
        own.scatter_add_(0, cells, values[:, None].expand_as(cells))
    return sums.permute(1, 0, 2)


def fill_group_ids(call: Call) -> torch.Tensor:
    return torch.repeat_interleave(call.groups.sizes, output_size=len(call.ids))


def derive_query_loss(call: Call) -> torch.Tensor:
    errors, ids = call.margins[0] - call.loss.targets, call.queries.ids
    means = torch.zeros_like(call.loss.totals).index_add_(0, ids, errors) / call.loss.totals
    return torch.stack([errors - means[ids], torch.ones_like(errors)])[None]


def apply_link(call: Call) -> torch.Tensor:
    return torch.sigmoid(call.raw)
