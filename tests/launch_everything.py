"""Launch every kernel under every config on small tables, for compute-sanitizer to watch."""

from functools import partial

from tables import TASKS, make_estimator, make_table, make_weights
from tritonboost_kernels import triton_ops
from tritonboost_kernels.histogram.kernel import build_histograms
from twins import OPS, kernels_of, only_config

kernels = list({kernel for op in OPS for kernel in kernels_of(op)})
for index in range(max(len(kernel.configs) for kernel in kernels)):
    for shared, task in zip([True, False, True], TASKS, strict=True):
        triton_ops.build_histograms = partial(build_histograms, shared=shared)
        special = task == "multiclass"
        X, y = make_table(task, 2500, 19, missing=0.1)
        precision = "high" if special else "fast"
        estimator = make_estimator(task, n_estimators=1, device="cuda", precision=precision)
        with only_config(kernels, index):
            estimator.fit(X, y, make_weights(len(y)) if special else None)
            for output in "value", "leaf":
                estimator.model_.predict(X[:300], output=output, device="cuda")
