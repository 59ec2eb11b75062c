"""Launch every kernel on small tables, for compute-sanitizer to watch.

The argument says which of its configs each kernel takes.
"""

import sys

from forests import predict_with_every_test
from replacing import HISTOGRAM_OPS, summing_as_for_large_tables
from scenarios import SMALL
from tritonboost.backends.triton_backend import TritonBackend
from tritonboost_kernels.registry import all_ops
from tritonboost_kernels.testing import HAS_PTX, only_config, to_device


def launch_cases(names):
    for op in map(all_ops().get, names):
        for case in op.cases.checked:
            for options in op.cases.list_options(HAS_PTX):
                op.cases.build(case).map(to_device).run(op.kernel, **options)


TritonBackend.replayable = lambda self, step: step  # a graph cannot hold uncached allocations
with only_config(int(sys.argv[1])):
    launch_cases(all_ops())
    with summing_as_for_large_tables():
        launch_cases(HISTOGRAM_OPS)
    for scenario in SMALL.values():
        scenario.fit_and_predict("cuda")
    predict_with_every_test("cuda")
