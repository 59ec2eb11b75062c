"""An op is its folder and nothing else, and using it imports no more than is needed."""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from toy_op import BLOCKS, toy_folder
from tritonboost_kernels.registry import OpTable, all_ops
from tritonboost_kernels.testing import MismatchError, check_op, to_device


def run_python(script, *arguments, **variables):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    command = [sys.executable, "-c", script, *arguments]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_the_manuals_folder_is_an_op_on_both_backends_and_passes_its_check(tmp_path):
    with toy_folder(tmp_path):
        steps, margins = np.float32([1, 2]), np.float32([10, 20])
        tensors = to_device(steps), to_device(margins)
        OpTable("compiled").toy_steps(steps, 0.5, margins)
        OpTable("kernel").toy_steps(tensors[0], 0.5, tensors[1])
        assert margins.tolist() == tensors[1].tolist() == [10.5, 21]
        exec(BLOCKS[-1])
    assert "toy_steps" not in all_ops()


def test_a_fault_under_only_its_second_config_is_found(tmp_path):
    fault = "row < n_rows", "row < n_rows - BLOCK_ROWS // 1024"
    with (
        toy_folder(tmp_path, fault),
        pytest.raises(MismatchError, match=r"margins\[0\] = .* config 1.* Case\(rows=1\)"),
    ):
        check_op("toy_steps")


def test_the_manuals_folder_compiles_offline(tmp_path):
    script = """
import pathlib, sys, compile_offline, toy_op
with toy_op.toy_folder(pathlib.Path(sys.argv[1])):
    compiled = compile_offline.compile_instead_of_launching("sm_90")
    compile_offline.compile_cases(["toy_steps"], has_ptx=True)
print(*(kernel.name for kernel in compiled.values()))
"""
    found = run_python(script, tmp_path, TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path))
    assert found.split() == 2 * ["_toy_steps_kernel"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('["toy_steps"]', '["toy_steps", "sift_rows"]'), "Both .*growth.sift and .*toy_steps"),
        (("def toy_steps(size", "def other(size"), "lists 'toy_steps', but its cases.py lacks it"),
    ],
)
def test_a_wrong_declaration_is_named(change, message, tmp_path):
    with toy_folder(tmp_path, change), pytest.raises(ImportError, match=message):
        check_op("toy_steps")


def test_a_table_takes_a_replacement_else_the_preferred_kind_else_the_reference():
    table = OpTable("compiled", {"find_leaves": print})
    assert table.find_leaves is print
    assert table.sum_leaves.__module__.endswith("evaluate.compiled")
    assert table.prune_tree.__module__.endswith("prune.reference")
    assert OpTable("kernel").sum_leaves.__module__.endswith("evaluate.kernel")
    assert not hasattr(table, "histogramme")
    with pytest.raises(ValueError, match=r"No op is named 'histogramme'.* build_histograms"):
        OpTable("kernel", {"histogramme": print})


def test_every_compiled_loop_is_declared():
    for op in all_ops().values():
        file = Path(import_module(op.package).__file__).with_name("compiled.py")
        is_written = file.exists() and f"\ndef {op.name}(" in file.read_text(encoding="utf-8")
        assert op.has_compiled == is_written, op.name


def test_a_cpu_imports_only_what_it_runs():
    script = """
import sys, numpy, tritonboost.backends.choice
tritonboost.backends.choice._has_gpu_driver = lambda: False
print(*sys.modules)
X = numpy.arange(40.0).reshape(20, 2)
estimator = tritonboost.TritonBoostRegressor(n_estimators=2).fit(X, X[:, 0])
estimator.fit(X, X[:, 0], init_model=estimator.model_)
estimator.predict(X)
print(*sys.modules)
"""
    after_import, after_predicting = (line.split() for line in run_python(script).splitlines())
    assert "numba" not in after_import and "numba" in after_predicting
    unwanted = r"torch|triton|tritonboost_kernels.*\.(kernel|cases|samples|testing)"
    assert [name for name in after_predicting if re.fullmatch(unwanted, name)] == []


def test_the_interpreter_says_when_it_is_asked_for_too_late():
    script = """
import triton
from tritonboost_kernels.interpreter import use_interpreter
try:
    use_interpreter()
except RuntimeError as error:
    print(error)
"""
    assert "Triton is imported already" in run_python(script, TRITON_INTERPRET="0")
