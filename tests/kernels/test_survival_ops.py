"""The survival ops against their definitions."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from replacing import references
from tritonboost_kernels.cases import Case
from tritonboost_kernels.common.exact_sum.reference import read_sum
from tritonboost_kernels.cpu.threads import use_threads
from tritonboost_kernels.registry import find_op
from tritonboost_kernels.survival.aft.reference import Bounds, make_settings
from tritonboost_kernels.survival.cox.reference import list_risk_sets, running_sums
from tritonboost_kernels.testing import check_compiled

NOISES = {"normal": stats.norm, "logistic": stats.logistic, "extreme": stats.gumbel_l}


def test_running_sums_keep_their_digits_over_many_blocks():
    terms = np.exp(np.linspace(-300, 300, 1_100_000))
    found = running_sums(terms)
    for stop in 1, 1024, 1025, 500_000, 1_048_577, len(terms):
        assert_allclose(found[stop - 1], math.fsum(terms[:stop]), rtol=1e-14)


@pytest.mark.parametrize("spread", [1, 250])
def test_cox_is_breslows_likelihood_however_wide_the_hazards(spread):
    rng = np.random.default_rng(0)
    times, is_event = rng.integers(0, 40, 200), rng.random(200) < 0.7
    weights = rng.uniform(0.1, 3, 200).astype(np.float32)
    # The early rows have the high hazards, so that a total less those rows would leave no digit.
    margins = np.float32(5000 + spread * (1 - times / 20) + rng.normal(size=200))
    sets = list_risk_sets(np.argsort(times, kind="stable"), times, is_event, weights)
    references.derive_cox(sets, margins, found := np.zeros((2, 200), np.float32))
    references.sum_cox_losses(sets, margins, buckets := np.zeros(256, np.int64))

    logs = np.where(times >= times[is_event, None], margins.astype(float), -np.inf)
    totals = logsumexp(logs, axis=1, b=weights)
    chances = np.exp(logs - totals[:, None])
    assert_allclose(found[0], weights[is_event] @ chances - is_event, rtol=1e-6, atol=1e-10)
    own = chances * (1 - np.minimum(weights, 1) * chances)
    assert_allclose(found[1], weights[is_event] @ own, rtol=1e-6, atol=1e-10)
    assert_allclose(read_sum(buckets), weights[is_event] @ (totals - margins[is_event]), rtol=1e-7)


@pytest.mark.parametrize("name", NOISES)
def test_aft_is_the_likelihood_and_its_derivatives_far_into_the_tails(name):
    noise, scale, step = NOISES[name], 0.7, 1e-3
    z = np.tile(np.arange(-12, 2.6 if name == "extreme" else 12, 0.5), 5)
    kind, margins = np.repeat(np.arange(5), len(z) // 5), np.float32(3 - z * scale)
    lower = np.where(kind == 2, -np.inf, 3.0)
    upper = np.choose(kind, [3, np.inf, 3, 3.02, 4.5])
    bounds = Bounds(lower, upper, np.uint8(kind == 0))

    def loss(shift):
        low, high = ((each - margins - shift) / scale for each in (lower, upper))
        mass = np.where(low > 0, noise.sf(low) - noise.sf(high), noise.cdf(high) - noise.cdf(low))
        return -np.log(np.where(kind == 0, noise.pdf(low) / (scale * np.exp(3)), mass))

    given = name, make_settings(name, scale), margins, bounds, None
    references.derive_aft(*given, found := np.zeros((2, len(z)), np.float32), np.zeros(2, np.int32))
    references.sum_aft_losses(*given, buckets := np.zeros(256, np.int64))
    assert_allclose(read_sum(buckets), loss(0).sum(), rtol=1e-7)
    assert_allclose(found[0], (loss(step) - loss(-step)) / (2 * step), rtol=1e-5, atol=1e-6)
    assert_allclose(found[1], (loss(step) - 2 * loss(0) + loss(-step)) / step**2, 1e-4, 1e-6)


@pytest.mark.parametrize("name", NOISES)
def test_aft_pulls_towards_a_time_beyond_the_range_of_floats(name):
    bounds = Bounds(
        np.array([900, 900, -np.inf]), np.array([900, np.inf, -900]), np.uint8([1, 0, 0])
    )
    given = name, make_settings(name, 1), np.zeros(3, np.float32), bounds, None
    references.derive_aft(*given, found := np.zeros((2, 3), np.float32), np.zeros(2, np.int32))
    assert (found[0] * [-1, -1, 1] >= 1).all() and (found[1] > 0).all()
    assert np.abs(found).max() <= 15


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("derive_cox", Case(rows=1_100_000, weighted=True)),
        ("sum_cox_losses", Case(rows=20_000, skew=0.2)),
        ("derive_aft", Case(rows=9000, intervals=True, spread=9)),
        ("sum_aft_losses", Case(rows=9000, distribution="extreme")),
    ],
)
def test_threads_keep_the_bits(name, case):
    with use_threads(3):
        check_compiled(name, find_op(name).cases.build(case))
