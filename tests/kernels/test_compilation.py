"""The compiler refuses much that the interpreter accepts, and needs no GPU to say so."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("target", ["sm_80", "sm_90", "gfx942"])
def test_every_config_compiles_once_without_spills_or_inexact_arithmetic(target, tmp_path):
    environment = os.environ | {"TRITON_CACHE_DIR": str(tmp_path), "TRITON_INTERPRET": "0"}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    script = Path(__file__).parents[1] / "compile_offline.py"
    run = subprocess.run(
        [sys.executable, script, target], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    report = json.loads(run.stdout)

    expected = set(report["defined"])
    if target == "gfx942":
        expected.remove("_shared_histogram_kernel")
    assert {kernel["name"] for kernel in report["kernels"]} == expected
    assert [kernel for kernel in report["kernels"] if kernel["spills"] or kernel["inexact"]] == []
    assert report["for_new_shapes"] == 0
