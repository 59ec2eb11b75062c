"""The benchmark of the plain functions times nothing that is wrong, and its report names misses."""

import json

import pytest

from bench import plain_functions, report
from tritonboost_kernels.plain import arrays
from tritonboost_kernels.registry import all_functions
from tritonboost_kernels.testing import MismatchError


@pytest.fixture
def output(tmp_path, monkeypatch):
    only = {"segmented_scan": all_functions()["segmented_scan"]}
    monkeypatch.setattr(plain_functions, "all_functions", lambda: only)
    monkeypatch.setattr(plain_functions, "SLOWER", {"skewed": ("segmented_scan", {"skew": 0.9})})
    monkeypatch.setattr(plain_functions, "copy_rate", lambda: 1e12)
    return tmp_path / "results" / "plain_functions.json"


def test_the_report_names_what_is_less_than_three_times_faster(output, tmp_path):
    plain_functions.run(scale=1e-5, jobs=1, output=output)
    results = json.loads(output.read_text())
    for own, ratio in zip(results["functions"].values(), (3.01, 2.99), strict=True):
        assert own["n_bytes"] == 1600
        own["torch_us"]["median"] = ratio * own["us"]["median"]
    output.write_text(json.dumps(results))
    report.run(tmp_path)
    assert "on 100 rows.\n**These miss it: skewed.**" in (tmp_path / "README.md").read_text()


def test_a_wrong_function_is_not_timed(output, monkeypatch):
    monkeypatch.setattr(arrays.KERNELS, "scan_segments", lambda *given: given[2].fill_(7))
    with pytest.raises(MismatchError, match="segmented_scan: the kernel gives"):
        plain_functions.run(scale=1e-5, jobs=1, output=output)
    assert not output.exists()
