"""The kernel benchmarks time every config, and nothing that is wrong."""

import json

import pytest

from bench import ops
from bench.profile import profile_round
from bench.speed import load_problem
from tables import HAS_GPU, needs_gpu
from tritonboost_kernels import benchmark
from tritonboost_kernels.ranking.group_ids import kernel
from tritonboost_kernels.testing import HAS_PTX, MismatchError


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Without a GPU there is no clock, so a trial's "time" is its number."""
    trials = []

    def launch_once(launch, prepare):
        prepare()
        trials.append(launch())
        return {"median": len(trials)}

    if not HAS_GPU:
        monkeypatch.setattr(benchmark, "time_call", launch_once)
        monkeypatch.setattr(ops, "copy_rate", lambda: 1e12)

    def run(name):
        ops.run([name], rows=[1500], jobs=1, output=tmp_path / "ops.json")
        return json.loads((tmp_path / "ops.json").read_text())["ops"][name]["1500"]

    return run


def test_every_config_and_plain_torch_are_timed(run):
    results = run("fill_group_ids")
    assert [each["settings"] for each in results["configs"]] == [
        {"_group_ids_kernel": f"warps=4 BLOCK_ROWS={n_rows}"} for n_rows in (512, 128)
    ]
    assert results["n_bytes"] == 4 * 1500
    times = [each["us"]["median"] for each in results["configs"]] + [results["torch_us"]["median"]]
    assert min(times) > 0 if HAS_GPU else times == [1, 2, 3]


def test_results_name_the_kernels_options(run):
    ways = {each["shared"] for each in run("sift_rows")["configs"]}
    assert ways == {False, HAS_PTX}


def test_a_line_gives_the_best_configs_share_of_the_copy_rate():
    configs = [{"us": {"median": each}} for each in (4, 2)]
    line = benchmark.describe_point({"configs": configs, "reference_us": 900, "n_bytes": 3e6}, 3e12)
    assert line == "ours 2.0 us (50% of the copy rate); NumPy 900 us"


def test_a_wrong_kernel_is_not_timed(run, monkeypatch):
    monkeypatch.setattr(kernel, "fill_group_ids", lambda groups, rows, ids: ids.fill_(7))
    with pytest.raises(MismatchError, match=r"fill_group_ids: the kernel gives ids\[0\] = 7"):
        run("fill_group_ids")


@needs_gpu
def test_a_profile_counts_a_scan_for_each_level():
    assert profile_round(load_problem("small"))["_packed_scan_kernel"][0] == 6
