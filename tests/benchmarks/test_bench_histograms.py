"""The benchmark of rival histograms times nothing that is wrong, and reports all that it timed."""

from dataclasses import replace

import pytest

from bench import histograms, report
from bench.workloads import WORKLOADS

RIVAL = """import tritonboost_kernels as tk
def histogram(*arguments):
    return tk.histogram(*arguments) + {error}
"""


@pytest.fixture
def run_with_rival(tmp_path, monkeypatch):
    monkeypatch.setattr(histograms, "RIVALS", tmp_path)
    spread = {"median": 5.0, "min": 5.0, "max": 5.0, "runs": 1}
    monkeypatch.setattr(histograms, "time_cold", lambda *_: spread)
    monkeypatch.setitem(WORKLOADS, "tall", replace(WORKLOADS["tall"], features=3))

    def run(error):
        (tmp_path / "mine.py").write_text(RIVAL.format(error=error))
        histograms.run(1e-5, tmp_path / "results" / "histograms.json")

    return run


def test_the_report_lists_the_portable_kernel_and_each_rival(run_with_rival, tmp_path):
    run_with_rival(error=0)
    report.run(tmp_path)
    page = (tmp_path / "README.md").read_text()
    assert "110 rows of 3 features" in page and "| Portable" in page
    assert "(../examples/histograms/mine.py) | 5.00 | 1.00 |" in page


def test_a_wrong_rival_leaves_no_results(run_with_rival, tmp_path):
    with pytest.raises(AssertionError, match="mine gives wrong sums"):
        run_with_rival(error=1)
    assert not (tmp_path / "results").exists()
