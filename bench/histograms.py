"""Time every way to sum the root histogram of tall: our two kernels, and the rivals in examples."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

import tritonboost as tb
import tritonboost_kernels as tk
from bench.results import write_results
from bench.workloads import make
from tritonboost.backends.choice import choose_backend
from tritonboost_kernels.growth.histogram.kernel import build_histograms
from tritonboost_kernels.records import N_BINS, Bins, Gradients, Segments
from tritonboost_kernels.testing import DEVICE, HAS_PTX
from tritonboost_kernels.timing import time_cold
from tritonboost_kernels.variants import load_variants

RIVALS = Path(__file__).parents[1] / "examples" / "histograms"

Method = Callable[[], torch.Tensor]  # returns int64 (features, 256, 2)


def make_root(scale: float) -> tuple[Bins, torch.Tensor, torch.Tensor]:
    """The bins of tall, and int16 gradients and hessians of log loss, with a feature as margins."""
    workload, device = make("tall", DEVICE, scale), "cuda" if DEVICE == "cuda" else "interpreter"
    X, y = workload["X"], workload["y"]
    binned = tb.Dataset(X, y, device=device).table.bin(N_BINS, choose_backend(device, X))
    probability = X[:, 0].sigmoid()
    gradient, hessian, _ = tk.quantize(probability - y, probability * (1 - probability))
    return binned.bins, gradient, hessian


def list_methods(bins: Bins, gradient: torch.Tensor, hessian: torch.Tensor) -> dict[str, Method]:
    """Our kernels, on the arrays that a fit has, and each rival by its file's name."""
    (n_rows, width), n_features = bins.by_row.shape, len(bins.n_cuts)
    pairs = torch.stack([hessian, gradient], 1).view(torch.int32).T
    histograms = pairs.new_zeros((1, 1, N_BINS, 2, width), dtype=torch.int64)
    gradients = Gradients(histograms.new_zeros(1, 1), pairs, None, None, None, None)
    zero, one, stop = (pairs.new_full((1, 1), each) for each in (0, 1, n_rows))
    root = Segments(one[0], stop[0], zero, zero, stop, zero)

    def ours(shared: bool) -> torch.Tensor:
        build_histograms(bins, gradients, root, histograms, shared=shared)
        return histograms[0, 0, :, :, :n_features].permute(2, 0, 1)

    def rival(histogram: Callable[..., torch.Tensor]) -> torch.Tensor:
        return histogram(table, gradient, hessian)[0]

    table = bins.by_row[:, :n_features].contiguous()
    methods: dict[str, Method] = {"ptx": partial(ours, True)} if HAS_PTX else {}
    methods["portable"] = partial(ours, False)
    for file in sorted(RIVALS.glob("*.py")):
        methods[file.stem] = partial(rival, load_variants(file)["histogram"])
    return methods


def sum_in_torch(bins: Bins, gradient: torch.Tensor, hessian: torch.Tensor) -> torch.Tensor:
    """What every method must return. NumPy would take longer than all the rest."""
    values = torch.stack([gradient, hessian], 1).long()
    return torch.stack(
        [values.new_zeros(N_BINS, 2).index_add_(0, each.int(), values) for each in bins.by_column]
    )


def run(scale: float, output: Path) -> None:
    """Check and time each method on `scale` of the rows, and write the results to `output`."""
    root = make_root(scale)
    expected, measured = sum_in_torch(*root), {}
    for name, method in list_methods(*root).items():
        torch.testing.assert_close(method(), expected, msg=f"{name} gives wrong sums.")
        measured[name] = time_cold(method, lambda: None)
        print(f"{name}: {measured[name]['median']:,.0f} us", flush=True)
    write_results(output, rows=len(root[1]), features=len(expected), us=measured)
