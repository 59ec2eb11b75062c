import numpy as np
import torch

from tritonboost_kernels.cases import Arguments, Call, Case, Rival, Size, cases
from tritonboost_kernels.common.samples import make_features
from tritonboost_kernels.records import N_BINS, Bins, padded_width


def _in_torch(call: Arguments) -> torch.Tensor:
    cuts = call.cuts.nan_to_num(torch.inf)
    return torch.searchsorted(cuts, call.features.T.contiguous(), right=True).to(torch.uint8)


@cases(
    Case(rows=1, features=1),
    Case(rows=513, features=5, missing=True, first_row=3),
    bytes_moved=lambda call: call.features.nbytes + 2 * call.features.size,
    in_torch=Rival(_in_torch, lambda call: call.bins.by_column),
)
def bin_features(size: Size, missing: bool = False, first_row: int = 0) -> Call:
    cuts = np.full((size.features, N_BINS), np.nan, np.float32)
    cuts[:, :254] = np.sort(size.rng().normal(size=(size.features, 254)))
    n_rows = first_row + size.rows
    bins = Bins(
        np.zeros((n_rows, padded_width(size.features)), np.uint8),
        np.zeros((size.features, n_rows), np.uint8),
        np.full(size.features, 254, np.int32),
        np.zeros(size.features, np.int32),
    )
    return Call(make_features(size, missing), cuts, first_row, bins)
