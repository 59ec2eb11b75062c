import shutil
from dataclasses import replace

import numpy as np
import pytest

from bench.contenders import Problem, fit_tritonboost, fit_xgboost
from bench.report import write_report
from bench.results import REPORTS, RESULTS
from bench.speed import load_problem, measure


def test_the_report_is_what_its_results_give(tmp_path):
    shutil.copytree(RESULTS, tmp_path / "results")
    write_report(tmp_path)
    assert (tmp_path / "README.md").read_bytes() == (REPORTS / "README.md").read_bytes()
    assert {path.name for path in tmp_path.glob("*.png")} == {
        path.name for path in REPORTS.glob("*.png")
    }


@pytest.mark.parametrize(
    ("workload", "scale"), [("small", 0.1), ("tall", 0.0005), ("ranking", 0.001)]
)
def test_both_sides_are_given_the_same_problem(workload, scale):
    pytest.importorskip("xgboost")
    problem = load_problem(workload, "cpu", scale)
    if workload == "ranking":  # few test queries, so other cuts alone would move the score
        problem = replace(problem, X=problem.X.round(), X_test=problem.X_test.round())
    ours, peer = (
        measure(fit, problem, 1, "cpu", rounds=12) for fit in (fit_tritonboost, fit_xgboost)
    )
    assert ours["test_loss"] == pytest.approx(peer["test_loss"], rel=0.03)


@pytest.mark.parametrize("ids", [[0, 1, 2], [7, 5, 3], [5, 9, 1]], ids=str)
def test_ndcg_skips_queries_with_nothing_relevant_in_any_order_of_ids(ids):
    y, qid = np.array([0, 1, 0, 0, 0, 1]), np.repeat(ids, [2, 3, 1])
    problem = Problem("ranking", y, y, y, y, depth=1, qid_test=qid)
    assert problem.test_loss(-np.arange(6)) == pytest.approx(1 - (1 / np.log2(3) + 1) / 2)
