"""Launch every kernel on small tables, for compute-sanitizer to watch.

The argument says which of its configs each kernel takes.
"""

import sys
from functools import partial

from bench.twins import OPS, PTX_OPS, kernels_of, only_config
from forests import predict_with_every_test
from scenarios import SMALL
from tritonboost.backends.triton_backend import TritonBackend
from tritonboost_kernels import triton_ops

TritonBackend.replayable = lambda self, step: step  # a graph cannot hold uncached allocations
kernels = list({kernel for op in OPS for kernel in kernels_of(op)})
with only_config(kernels, int(sys.argv[1])):
    for number, scenario in enumerate(SMALL.values()):
        for op in PTX_OPS:
            setattr(triton_ops, op, partial(getattr(triton_ops, op), shared=number % 3 < 2))
        scenario.fit_and_predict("cuda")
    predict_with_every_test("cuda")
