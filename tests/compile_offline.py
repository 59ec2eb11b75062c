"""Compile every kernel and config for one card without running them, and print what came out.

Run as `python compile_offline.py sm_90`, in a process without TRITON_INTERPRET.
"""

import json
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.runtime import Autotuner, JITFunction, driver

from compile_cards import SHARED_KB
from forests import predict_with_every_test
from replacing import HISTOGRAM_OPS, replacing_ops, summing_as_for_large_tables
from scenarios import SMALL
from tritonboost_kernels import shared_memory, tuning
from tritonboost_kernels.cases import Call
from tritonboost_kernels.launching import TunedKernel
from tritonboost_kernels.plain import arrays
from tritonboost_kernels.registry import OpTable, all_functions, all_ops
from tritonboost_kernels.variants import load_variants

VARIANTS = sorted(Path(__file__).parents[1].glob("examples/histograms/*.py"))
TARGETS = {
    card: GPUTarget("cuda", int(card[3:]), 32) if "sm_" in card else GPUTarget("hip", card, 64)
    for card in SHARED_KB
}


class OfflineDriver:
    def __init__(self, target):
        self.get_current_target = self.get_current_device = lambda: target

    def get_current_stream(self, device):
        return 0


def compile_instead_of_launching(card):
    """Returns the dictionary that collects the compiled kernels."""
    compiled, target = {}, TARGETS[card]

    def run(self, *arguments, grid, warmup=False, **options):
        for config in self.configs:
            # Triton would build tests for overflow, only to drop them again.
            settings = config.all_kwargs() | {"sanitize_overflow": False}
            kernel = JITFunction.run(self.fn, *arguments, grid=grid, warmup=True, **settings)
            compiled[kernel.hash] = kernel

    if target.backend == "hip":
        torch.version.hip = "offline"  # read by each kernel's configs, on its first use
    elif target.arch >= 90:
        tuning._OVERLAP = tl.constexpr(True)  # as on such a card
    Autotuner.run = TunedKernel.run = run
    shared_memory.most_reserved = lambda: (SHARED_KB[card] - 1) << 10
    driver.set_active(OfflineDriver(target))
    return compiled


def compile_call(op, call, has_ptx):
    for options in op.cases.list_options(has_ptx):
        call.map(torch.tensor).run(op.kernel, **options)


def compile_cases(names, has_ptx):
    for op in map(all_ops().get, names):
        for case in op.cases.checked:
            compile_call(op, op.cases.build(case), has_ptx)


def compiling_ops(has_ptx):
    def compile_and_run_reference(op, *arguments, **options):
        """So the fit goes on through real states, and reaches what only they lead to."""
        compile_call(op, Call(*arguments, **options), has_ptx)
        op.reference(*arguments, **options)

    return {name: partial(compile_and_run_reference, op) for name, op in all_ops().items()}


def compile_functions(has_ptx):
    """The plain functions call some ops with other types than a fit does."""
    with mock.patch.object(arrays, "REFERENCES", OpTable("reference", compiling_ops(has_ptx))):
        for function in all_functions().values():
            for case in function.cases.checked:
                function.cases.build(case).run(function.reference)


def compile_variants():
    for file in VARIANTS:
        for name, variant in load_variants(file).items():
            for case in (cases := all_functions()[name].cases).checked:
                cases.build(case).map(torch.tensor).run(variant)


def compile_fits(has_ptx, n_rows=None, **changes):
    with replacing_ops(**compiling_ops(has_ptx)):
        for scenario in SMALL.values():
            table = scenario.table | ({"n_rows": n_rows} if n_rows else {})
            replace(scenario, table=table).fit_and_predict(**changes)
        predict_with_every_test()


def describe(kernel):
    """The kernel's name, spills and shared memory, and any instruction that NumPy rounds apart."""
    names = kernel.src.fn.arg_names
    constants = {names[path[0]]: value for path, value in kernel.src.constants.items()}
    found = {"name": kernel.name, "shared": kernel.metadata.shared}
    found["reserved"] = constants.get("RESERVED_BYTES", 0)
    if "amdgcn" in kernel.asm:
        spills = re.search(r"\.vgpr_spill_count:\s+(\d+)", kernel.asm["amdgcn"])[1]
        return found | {"spills": int(spills), "static": 0, "inexact": []}
    with tempfile.NamedTemporaryFile() as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        usage = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    inexact = re.findall(
        r"\b(?:fma|\w+\.approx|div\.full|(?:add|sub|mul|div)[.\w]*\.ftz)\.", kernel.asm["ptx"]
    )
    spills, static = (int(re.search(rf"{each}:(\d+)", usage)[1]) for each in ("STACK", "SHARED"))
    return found | {"spills": spills, "static": static, "inexact": sorted(set(inexact))}


if __name__ == "__main__":
    compiled, has_ptx = compile_instead_of_launching(sys.argv[1]), "sm_" in sys.argv[1]
    compile_fits(has_ptx)
    n_for_fits = len(compiled)
    compile_fits(has_ptx, n_rows=480, max_depth=5)
    compile_fits(has_ptx, n_rows=161, max_depth=1)
    for_new_shapes = len(compiled) - n_for_fits
    compile_cases(all_ops(), has_ptx)
    with summing_as_for_large_tables():
        compile_cases(HISTOGRAM_OPS, has_ptx)
    compile_functions(has_ptx)
    if sys.argv[1] in ("sm_90", "gfx942"):
        compile_variants()
    report = {
        "triton": triton.__version__,
        "kernels": [describe(kernel) for kernel in compiled.values()],
        "for_new_shapes": for_new_shapes,
        "defined": [kernel.base_fn.__name__ for kernel in tuning.TUNED_KERNELS],
    }
    print(json.dumps(report))
