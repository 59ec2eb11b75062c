"""Fits by the compiled loops equal those by the references, whatever the threads."""

import numpy as np
import pytest

from replacing import replacing_ops
from scenarios import PENALTIES, SAMPLING, SMALL, Scenario
from tables import file_bytes
from tritonboost_kernels.cases import Case
from tritonboost_kernels.cpu.threads import use_threads
from tritonboost_kernels.registry import find_op
from tritonboost_kernels.testing import check_compiled

# Large enough for three threads in every loop.
THREADED = {
    "more rows than 32 bits can sum": Scenario(
        dict(task="binary", n_rows=140_001, n_features=2), dict(precision="fast", max_depth=3)
    ),
    "deepest sifted": Scenario(
        dict(n_rows=15_000, n_features=9, missing=0.1),
        dict(precision="fast", max_depth=8, subsample=0.9, min_child_weight=0),
        metrics=["rmse"],
    ),
    "two panels, partitioned": Scenario(
        dict(n_rows=16_000, n_features=67, missing=0.3, levels=20),
        dict(max_depth=3, colsample_bynode=0.5, precision="fast", **PENALTIES, **SAMPLING)
        | dict(subsample=0.4),
        weighted=True,
    ),
    "lossguide": Scenario(
        dict(n_rows=20_000, n_features=17),
        dict(grow_policy="lossguide", max_leaves=7, monotone_constraints=(1, -1, *[0] * 15)),
    ),
    "symmetric classes": Scenario(
        dict(task="multiclass", n_rows=6000, n_features=18, missing=0.1),
        dict(grow_policy="symmetric", max_depth=4, precision="high"),
    ),
    "statistics by class": Scenario(
        dict(task="multiclass", n_rows=6000, sizes=(30, 20, 300, *[2] * 8, *[5] * 5)),
        dict(grow_policy="symmetric", max_depth=3, max_ctr_complexity=1),
    ),
}


@pytest.mark.parametrize("name", [*SMALL, *THREADED])
def test_the_file_is_that_of_the_references_for_any_threads(name):
    scenario = (SMALL | THREADED)[name]
    with replacing_ops():
        expected = scenario.fit(n_estimators=2)
    for n_jobs in (1, 2, 3) if name in THREADED else (3,):
        found = scenario.fit(n_estimators=2, n_jobs=n_jobs)
        assert file_bytes(found) == file_bytes(expected)
        assert found.evals_result_ == expected.evals_result_


@pytest.mark.parametrize("n_threads", [1, 3])
def test_the_largest_gradients_in_one_bin_do_not_overflow(n_threads):
    op = find_op("build_histograms")
    call = op.cases.build(Case(rows=200_000, features=1, skew=1.0))
    for pair in (-(1 << 15) << 16) | 0x7FFF, 0x7FFF << 16 | 0x8000:
        call.named(op).gradients.pairs[:] = pair
        with use_threads(n_threads):
            check_compiled(op.name, call)


@pytest.mark.parametrize("bits", [25, 50, 51, 53, 54, 61])
def test_large_sums_are_rounded_to_float32_only_once(bits):
    """Each sum lies just beside a tie of float32, on which a float64 would land."""
    op = find_op("scan_histograms")
    call = op.cases.build(Case(rows=300, features=8, symmetric=True))
    arguments, tie = call.named(op), (1 << bits) + (1 << bits - 24)
    arguments.histograms[:] = 0
    arguments.histograms[0, 0, 0, :, :8] = [tie, -tie, tie + 1, -tie - 1, tie - 1, 1 - tie, 3, 0]
    arguments.histograms[0, 0, 0, 1] = np.abs(arguments.histograms[0, 0, 0, 1])
    arguments.nodes.sums[0, 0] = 1, 2 * tie + 1
    check_compiled(op.name, call)
    call.run(op.compiled)
    assert arguments.gains[0, 0, 0, 0, :6].all()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 3e38, -0.0])
def test_odd_margins_give_the_derivatives_of_the_reference(value):
    op = find_op("compute_gradients")
    for case in op.cases.checked:
        call = op.cases.build(case)
        call.named(op).margins[0, ::7] = value
        call.named(op).targets[0, ::14] = 0
        check_compiled(op.name, call)
