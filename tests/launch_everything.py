"""Launch every kernel under every config on small tables, for compute-sanitizer to watch."""

from functools import partial

from forests import predict_with_every_test
from scenarios import SMALL
from tritonboost.backends.triton_backend import TritonBackend
from tritonboost_kernels import triton_ops
from tritonboost_kernels.histogram.kernel import build_histograms
from twins import OPS, kernels_of, only_config

TritonBackend.replayable = lambda self, step: step  # a graph cannot hold uncached allocations
kernels = list({kernel for op in OPS for kernel in kernels_of(op)})
for index in range(max(len(kernel.configs) for kernel in kernels)):
    for number, scenario in enumerate(SMALL.values()):
        triton_ops.build_histograms = partial(build_histograms, shared=number % 3 < 2)
        with only_config(kernels, index):
            scenario.fit_and_predict("cuda")
    with only_config(kernels, index):
        predict_with_every_test("cuda")
