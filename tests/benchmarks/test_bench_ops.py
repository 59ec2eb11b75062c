"""The kernel benchmarks reach every op, and time nothing that is wrong."""

import copy

import numpy as np
import pytest

from bench.ops.__main__ import describe
from bench.ops.cases import CASES
from bench.ops.measuring import check_op, time_op
from bench.ops.uses import borrow_call
from bench.profile import profile_round
from bench.speed import load_problem
from bench.timing import time_cold
from bench.twins import OPS, count_configs, list_arrays
from tables import HAS_GPU, needs_gpu
from tritonboost_kernels import numpy_ops, triton_ops


def launch_once(launch, prepare):
    prepare()
    launch()
    return {"median": 2.0}


@pytest.mark.parametrize("op", OPS)
def test_every_op_has_a_call_to_time(op):
    case = CASES[op]
    call = borrow_call(op, case.use, 1000, case.skip)
    arguments, options = (done := copy.deepcopy(call)).split(op)
    getattr(numpy_ops, op)(*arguments, **options)
    held = sum(array.nbytes for _, array in list_arrays(arguments))
    assert case.n_bytes is None or 0 < case.n_bytes(call) <= 2 * held
    pairs = zip(list_arrays(call.split(op)[0]), list_arrays(done.split(op)[0]), strict=True)
    assert any(not np.array_equal(before, after, True) for (_, before), (_, after) in pairs)


@pytest.mark.parametrize("op", [op for op, case in CASES.items() if case.in_torch])
def test_every_config_and_plain_torch_are_timed(op):
    results = time_op(op, check_op(op, 1000)[0], time_cold if HAS_GPU else launch_once)
    assert len(results["configs"]) >= count_configs(op) and results["torch_us"]["median"] > 0


def test_a_line_gives_the_best_configs_share_of_the_copy_rate():
    configs = [{"us": {"median": each}} for each in (4, 2)]
    line = describe({"configs": configs, "reference_us": 900, "n_bytes": 3e6}, rate=3e12)
    assert line == "configs 4.0, 2.0 us; NumPy 900 us; 3.0 MB at 1,500 GB/s, 50% of a copy"


def test_a_wrong_kernel_is_not_timed(monkeypatch):
    monkeypatch.setattr("bench.twins.count_configs", lambda op: 1)
    monkeypatch.setattr(triton_ops, "fill_group_ids", lambda groups, rows, ids: ids.fill_(7))
    with pytest.raises(AssertionError, match="fill_group_ids, config 0"):
        check_op("fill_group_ids", 1000)


@needs_gpu
def test_a_profile_counts_a_scan_for_each_level():
    assert profile_round(load_problem("small"))["_scan_kernel"][0] == 6
