"""Compile every kernel and config for one card without running them, and print what came out.

Run as `python compile_offline.py sm_90`, in a process without TRITON_INTERPRET.
"""

import json
import re
import subprocess
import sys
import tempfile

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime import Autotuner, JITFunction, driver

from tables import TASKS, make_estimator, make_table, make_weights
from tritonboost.backends.triton_backend import TritonBackend
from tritonboost.boosting import train
from tritonboost.data.table import Table
from tritonboost.data.training_set import read_training_set
from tritonboost.model.evaluator import evaluate
from tritonboost.objectives.losses import choose_objective
from tritonboost.parameters import Parameters
from tritonboost_kernels import triton_ops
from tritonboost_kernels.histogram.kernel import build_histograms

TARGETS = {
    "sm_80": GPUTarget("cuda", 80, 32),
    "sm_90": GPUTarget("cuda", 90, 32),
    "gfx942": GPUTarget("hip", "gfx942", 64),
}


class OfflineDriver:
    def __init__(self, target):
        self.get_current_target = self.get_current_device = lambda: target

    def get_current_stream(self, device):
        return 0


def compile_instead_of_launching(target):
    """Returns the dictionary that collects the compiled kernels."""
    compiled = {}

    def run(self, *arguments, grid, warmup=False, **options):
        for config in self.configs:
            kernel = JITFunction.run(
                self.fn, *arguments, grid=grid, warmup=True, **config.all_kwargs()
            )
            compiled[kernel.hash] = kernel

    def both_histograms(*arguments):
        for shared in {False, target.backend == "cuda"}:
            build_histograms(*arguments, shared=shared)

    Autotuner.run = run
    triton_ops.build_histograms = both_histograms
    driver.set_active(OfflineDriver(target))
    return compiled


def use_everything(n_rows, n_features, max_depth):
    backend = TritonBackend(torch.device("cpu"))
    for task, special in zip(TASKS, [False, False, True], strict=True):
        X, y = make_table(task, n_rows, n_features)
        weights = make_weights(n_rows) if special else None
        data = read_training_set(X, y, weights, classify=task != "regression")
        parameters = Parameters(
            n_estimators=1,
            max_depth=max_depth,
            precision="high" if special else "fast",
            max_delta_step=float(special),
        )
        train(data, choose_objective(None, data.classes), parameters, backend)
    ensemble = make_estimator(task).fit(X, y).model_._ensemble
    for output in ("probability", "log_probability", "class", "exponent", "leaf"):
        evaluate(ensemble, Table(X, None), output, range(ensemble.n_rounds), backend)


def describe(kernel):
    """The kernel's name, its spills, and any instruction whose result NumPy would not share."""
    if "amdgcn" in kernel.asm:
        spills = re.search(r"\.vgpr_spill_count:\s+(\d+)", kernel.asm["amdgcn"])[1]
        return {"name": kernel.name, "spills": int(spills), "inexact": []}
    with tempfile.NamedTemporaryFile() as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        usage = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    inexact = re.findall(
        r"\b(?:fma|\w+\.approx|div\.full|(?:add|sub|mul|div)[.\w]*\.ftz)\.", kernel.asm["ptx"]
    )
    spills = re.search(r"STACK:(\d+)", usage)[1]
    return {"name": kernel.name, "spills": int(spills), "inexact": sorted(set(inexact))}


if __name__ == "__main__":
    compiled = compile_instead_of_launching(TARGETS[sys.argv[1]])
    use_everything(n_rows=100, n_features=3, max_depth=2)
    kernels = [describe(kernel) for kernel in compiled.values()]
    use_everything(n_rows=4096, n_features=32, max_depth=9)
    use_everything(n_rows=33, n_features=1, max_depth=1)
    print(json.dumps({"kernels": kernels, "for_new_shapes": len(compiled) - len(kernels)}))
