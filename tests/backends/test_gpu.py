"""What only a real GPU can show: tensors that stay there, memory, and the sanitizer's verdict."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
import triton.language as tl
from torch import distributed

from replacing import HISTOGRAM_OPS, summing_as_for_large_tables
from tables import file_bytes, make_estimator, make_table, make_weights, needs_gpu
from tritonboost.backends.triton_backend import TritonBackend
from tritonboost_kernels.registry import all_ops
from tritonboost_kernels.testing import check_op
from tritonboost_kernels.tuning import TUNED_KERNELS, config, tuned

pytestmark = needs_gpu
KERNELS = [op.kernel for op in all_ops().values()]  # importing them fills TUNED_KERNELS
MOST_CONFIGS = max(len(kernel.configs) for kernel in TUNED_KERNELS)


@pytest.mark.parametrize("library", ["torch", "cupy"])
@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_gpu_input_gives_the_same_model_and_gpu_output(library, device):
    X, y = make_table("multiclass", 500, missing=0.1)
    y, weights = 10 * y, make_weights(500) * (np.arange(500) % 5 > 0)
    convert = (
        pytest.importorskip("cupy").asarray
        if library == "cupy"
        else lambda a: torch.tensor(a).cuda()
    )
    on_host = make_estimator("multiclass").fit(X, y, weights)
    estimator = make_estimator("multiclass", device=device)
    estimator.fit(convert(X.T.astype(np.float64)).T, convert(y), convert(weights))
    assert file_bytes(estimator) == file_bytes(on_host)
    for method in "predict", "predict_proba":
        result = getattr(estimator, method)(convert(X))
        assert type(result) is type(convert(X)) and torch.from_dlpack(result).is_cuda
        np.testing.assert_array_equal(torch.from_dlpack(result).cpu(), getattr(on_host, method)(X))
    assert estimator.predict_proba(convert(X[:0])).shape == (0, 3)


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_gpu_columns_that_float32_would_damage_give_the_model_of_host_ones(dtype):
    steps = np.arange(400) % 40
    X, y = np.c_[2**50 + steps, steps % 3, 2**30 * (steps % 5)].astype(dtype), 1.0 * (steps == 23)
    on_host, given = make_estimator().fit(X, y), torch.tensor(X).cuda()
    estimator = make_estimator(device="cuda").fit(given, y)
    assert file_bytes(estimator) == file_bytes(on_host)
    np.testing.assert_array_equal(estimator.predict(given).cpu(), on_host.predict(X))
    np.testing.assert_array_equal(given.cpu(), X)


def test_fits_leave_no_device_memory_in_use():
    before = torch.cuda.memory_allocated()
    kept = []
    for index in range(12):
        task = ["regression", "multiclass"][index % 2]
        X, y = make_table(task, 500 + 3000 * index, 2 + index)
        kept.append(make_estimator(task, device="cuda", max_depth=1 + index % 7).fit(X, y))
        kept[-1].predict(X)
    assert torch.cuda.memory_allocated() == before


def test_lack_of_memory_is_an_error_with_the_size_and_the_process_goes_on():
    X, y = make_table(n_rows=200_000, n_features=200)
    before = torch.cuda.memory_allocated()
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 500e6
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(MemoryError, match=r"needs about 1\.\d+ GB") as caught:
            make_estimator(device="cuda", max_depth=40).fit(X, y)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_allocated() == before, caught
    assert make_estimator(device="cuda").fit(X[:500], y[:500]).score(X[:500], y[:500]) > 0.2


def test_a_graph_gets_the_memory_that_torch_keeps():
    total, size = torch.zeros(1, device="cuda"), 100_000_000
    step = TritonBackend(total.device).replayable(
        lambda: total.add_(torch.ones(size, device="cuda")[:1])
    )
    torch.cuda.empty_cache()
    torch.ones(size, device="cuda")  # which leaves its block in the cache
    allowed = torch.cuda.memory_reserved() + 2 * size
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        step()
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert total.item() == 1


def test_known_launches_follow_their_arguments():
    @tuned([config(4, BLOCK=64), config(2, BLOCK=32)], key=[])
    def kernel(pair, n, FACTOR: tl.constexpr, BLOCK: tl.constexpr):
        target_ptr, value = pair
        index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(target_ptr + index, value * FACTOR, index < n)

    # Triton specialises on a tuple's members: on a value of 1, and on an address.
    for dtype, first, value, factor in 2 * [*product([torch.int32, torch.int64], *[[1, 4]] * 3)]:
        target = torch.zeros(100, dtype=dtype, device="cuda")
        kernel[lambda tile: (-(-90 // tile["BLOCK"]),)]((target[first:], value), 90, FACTOR=factor)
        assert target.tolist() == [0] * first + [value * factor] * 90 + [0] * (10 - first)


@pytest.mark.parametrize("name", HISTOGRAM_OPS)
def test_the_histogram_configs_of_large_tables_give_the_reference_s_sums(name):
    with summing_as_for_large_tables():
        check_op(name)


def test_a_group_with_no_backend_named_trains_as_one_process():
    X, y = make_table()
    distributed.init_process_group(store=distributed.HashStore(), rank=0, world_size=1)
    try:
        estimator = make_estimator(device="cuda:0", process_group=distributed.group.WORLD)
        assert file_bytes(estimator.fit(X, y)) == file_bytes(make_estimator().fit(X, y))
    finally:
        distributed.destroy_process_group()


def test_a_gpu_that_is_not_there_is_an_error():
    with pytest.raises(RuntimeError, match="finds only"):
        make_estimator(device="cuda:99").fit(*make_table())


def test_threads_may_fit_at_once():
    X, y = make_table(n_rows=2000)
    with ThreadPoolExecutor(4) as pool:
        files = set(
            pool.map(lambda _: file_bytes(make_estimator(device="cuda").fit(X, y)), range(8))
        )
    assert files == {file_bytes(make_estimator().fit(X, y))}


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
@pytest.mark.parametrize("index", range(MOST_CONFIGS))
def test_the_sanitizer_finds_nothing(tool, index):
    # Without torch's allocator each array has its own bounds for the sanitizer to watch.
    environment = os.environ | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
    command += ["--kernel-name-exclude", "kns=_ZN"]  # torch's own kernels are not ours to check
    command += [sys.executable, Path(__file__).parents[1] / "launch_everything.py", str(index)]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-4000:] + run.stderr[-4000:]


def test_more_than_2_to_the_32_cells():
    n_rows, n_features = 4_400_000, 1000
    if torch.cuda.mem_get_info()[0] < 35e9:
        pytest.skip("needs 35 GB on the GPU")
    X = torch.empty(n_rows, n_features, device="cuda").random_(0, 4)
    X[:-50_000, -2] = 0  # only rows past cell 2**32 tell what this column does
    y = X[:, -1] + 10 * X[:, -2]
    estimator = make_estimator(
        device="cuda", n_estimators=3, max_depth=6, learning_rate=1, reg_lambda=0
    )
    assert (estimator.fit(X, y).predict(X) - y).abs().max() < 1e-3
