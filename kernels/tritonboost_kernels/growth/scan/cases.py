from typing import Any

import numpy as np

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases
from tritonboost_kernels.common.routing.reference import decode_candidate, decode_split
from tritonboost_kernels.growth.samples import growth_call
from tritonboost_kernels.records import N_BINS


def keep_the_winners_sums(call: Arguments) -> None:
    """Zero the places of `left_sums` that are scratch."""
    is_result = np.zeros(call.left_sums.shape[:3], bool)
    for tree, size in enumerate(call.level.size):
        gain, split = decode_candidate(call.nodes.best[tree, call.level.node[tree, :size]])
        is_result[tree, np.flatnonzero(gain), decode_split(split[gain > 0])[0]] = True
    call.left_sums[~is_result] = 0


@cases(
    Case(rows=300, features=17, missing=True),
    Case(rows=300, features=3, nodes=2, constrained=True),
    Case(rows=300, features=2, nodes=2, symmetric=True, missing=True, constrained=True),
    timed=Case(nodes=16),
    bytes_moved=lambda call: int(call.level.size.sum()) * len(call.bins.n_cuts) * N_BINS * 16,
    normalise=keep_the_winners_sums,
)
def scan_histograms(size: Size, **options: Any) -> Call:
    return growth_call("scan_histograms", size, **options)
