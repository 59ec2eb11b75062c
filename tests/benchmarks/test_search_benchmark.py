"""The benchmark of a search runs all its sides, and its results make a section of the report."""

from bench import search
from bench.report.training import search_section
from bench.results import read_results, write_results
from bench.speed import load_problem


def test_every_side_is_timed_and_reported(tmp_path):
    case = search.measure(load_problem("small", "cpu", scale=0.004), 2, 2, 1, "cpu")
    assert len(case) == 6 and min(case.values()) > 0
    case |= {"search_s": 2.0, "xgboost_s": 9.0, "in_turn_s": 3.0}
    path = tmp_path / "results/search.json"
    write_results(path, candidates=2, rounds=2, sampled=1, tables={"small": case})
    assert "| 4.5 | 1.5 |" in search_section(read_results(tmp_path, "search"), tmp_path)
