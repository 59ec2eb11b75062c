import shutil
from dataclasses import replace

import numpy as np
import pytest

from bench.__main__ import main
from bench.contenders import Problem, fit_tritonboost, fit_xgboost
from bench.presets import measure_catboost, measure_preset
from bench.results import REPORTS, RESULTS
from bench.speed import load_problem, measure
from tables import make_categories


def test_the_report_is_what_its_results_give(tmp_path):
    shutil.copytree(RESULTS, tmp_path / "results")
    main(["report", "--folder", str(tmp_path)])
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


def test_default_fits_are_scored_on_both_sides_and_catboost_can_be_stopped():
    pytest.importorskip("catboost")
    (X, y), (X_test, y_test) = (make_categories("binary", 300, (3, 2, 2), seed) for seed in (0, 1))
    kinds = dict.fromkeys(["c0", "c1", "c2"], "category")
    problem = Problem("binary", X.astype(kinds), y, X_test.astype(kinds), y_test, depth=6)
    ours, peer = measure_preset(problem, "default", 1), measure_catboost(problem, 0)
    assert max(ours["test_loss"], peer["test_loss"]) < 0.4 and not peer["stopped"]
    stopped = measure_catboost(problem, 0.01)
    assert stopped["stopped"] and stopped["fit_seconds"]["median"] == 0.01
    assert "test_loss" not in stopped
