from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, reach
from tritonboost_kernels.growth.samples import Steps, grow, last_depth
from tritonboost_kernels.growth.scan import cases as plain
from tritonboost_kernels.records import N_BINS


def _grow_jointly(size: Size, missing: bool = False, **options: Any) -> Steps:
    for name, call in grow(size, missing=missing, **options):
        if name == "round_gradients":
            maxima = call.arguments[1]
            maxima[:] = np.max(maxima, axis=0)
        if name == "scan_histograms":
            name, call.options["n_directions"] = "scan_joint_histograms", 1 + missing
        yield name, call


@cases(
    Case(rows=300, features=5, trees=2, missing=True),
    Case(rows=300, features=2, nodes=2, trees=3, constrained=True, keeps=False),
    Case(rows=300, features=2, nodes=2, trees=2, symmetric=True, missing=True, high=True),
    timed=Case(nodes=16),
    bytes_moved=lambda call: int(call.level.size.sum()) * len(call.bins.n_cuts) * N_BINS * 16,
    normalise=plain.scan_histograms.normalise,
    large=[Case(rows=20_000, features=37, nodes=32, missing=each) for each in (False, True)],
)
def scan_joint_histograms(size: Size, trees: int = 4, keeps: bool = True, **options: Any) -> Call:
    steps = _grow_jointly(size, trees=trees, **options)
    call = reach("scan_joint_histograms", steps, skip=last_depth(size))
    call.options["n_kept"] *= keeps
    return call
