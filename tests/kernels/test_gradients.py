import numpy as np
import pytest
from scipy.special import logsumexp

from replacing import references
from tritonboost_kernels.common.fixed_point.reference import magnitude_bits
from tritonboost_kernels.records import Gradients, RandomStream
from tritonboost_kernels.testing import checked

SETTING = 1.25
LOSSES = {
    "squared_error": lambda margins, y: (margins[0] - y) ** 2 / 2,
    "huber": lambda margins, y: SETTING**2 * np.sqrt(1 + ((margins[0] - y) / SETTING) ** 2),
    "poisson": lambda margins, y: np.exp(margins[0]) - y * margins[0],
    "gamma": lambda margins, y: y * np.exp(-margins[0]) + margins[0],
    "tweedie": lambda margins, y: (
        np.exp((2 - SETTING) * margins[0]) / (2 - SETTING)
        - y * np.exp((1 - SETTING) * margins[0]) / (1 - SETTING)
    ),
    "logloss": lambda margins, y: np.logaddexp(0, margins[0]) - y * margins[0],
    "softmax": lambda margins, y: logsumexp(margins, 0) - margins[y.astype(int), np.arange(len(y))],
}


def problem(loss, n_rows, spread):
    rng = np.random.default_rng(n_rows)
    n_outputs = 5 if loss == "softmax" else 1
    margins = (rng.normal(size=(n_outputs, n_rows)) * spread).astype(np.float32)
    targets = rng.integers(0, max(n_outputs, 2), n_rows).astype(np.float32)
    weights = rng.uniform(0.5, 2, n_rows).astype(np.float32)
    results = np.zeros((n_outputs, 2, n_rows), np.float32), np.zeros((n_outputs, 2), np.int32)
    return np.full(n_outputs, SETTING, np.float32), margins, targets[None], weights, *results


def rounding_arguments(derivatives, high, round_number=0):
    n_trees, _, n_rows = derivatives.shape
    gradients = Gradients(
        np.zeros((n_trees, 2 * n_rows), np.int64),
        None,
        np.zeros((n_trees, n_rows, 2), np.int64) if high else None,
        np.zeros((n_trees, 2)),
        np.zeros((n_trees, 2), np.int64),
        np.zeros(n_trees, np.int32),
    )
    maxima = np.abs(derivatives).max(axis=2).view(np.int32)
    bits = magnitude_bits(n_rows, high)
    stream = RandomStream(1234, np.array([round_number], np.int32))
    return derivatives, maxima, stream, stream, None, 3, bits, gradients


def rounded(derivatives, high=False, round_number=0):
    *_, gradients = arguments = rounding_arguments(
        np.float32(derivatives)[None], high, round_number
    )
    references.round_gradients(*arguments)
    entries = gradients.entries[0, : len(derivatives[0])]
    integers = gradients.wide[0].T if high else np.array([entries >> 48, entries << 16 >> 48])
    np.testing.assert_array_equal(gradients.totals[0], integers.sum(axis=1))
    return integers / gradients.scales[0][:, None]


@pytest.mark.parametrize("loss", LOSSES)
def test_derivatives_match_finite_differences(loss):
    _, margins, (targets,), weights, derivatives, maxima = arguments = problem(
        loss, 200, spread=0.7
    )
    margins = margins.astype(np.float64)
    references.compute_gradients(loss, *arguments)
    for output in range(len(margins)):
        step = 1e-4 * np.eye(len(margins))[:, [output]]
        low, middle, high = (
            weights * LOSSES[loss](margins + k * step, targets) for k in (-1, 0, 1)
        )
        curvature = (
            (high - 2 * middle + low)
            / 1e-8
            * {"softmax": 2, "poisson": np.exp(SETTING)}.get(loss, 1)
        )
        np.testing.assert_allclose(
            derivatives[output], [(high - low) / 2e-4, curvature], rtol=1e-6, atol=1e-5
        )
    np.testing.assert_array_equal(maxima.view(np.float32), np.abs(derivatives).max(axis=2))


@pytest.mark.parametrize("n_rows", [1, 512, 20_001])
@pytest.mark.parametrize("loss", [*LOSSES, "absolute_error", "quantile", "given"])
def test_gradient_kernel_equals_reference_far_into_saturation(loss, n_rows):
    *inputs, weights, derivatives, maxima = problem(loss, n_rows, spread=30)
    checked("compute_gradients")(loss, *inputs, weights * np.float32(1e-5), derivatives, maxima)


@pytest.mark.parametrize("high", [False, True])
@pytest.mark.parametrize("size", [0, 1e-41, 1e-20, 1, 1e37])
def test_rounding_kernel_equals_reference_at_any_scale(size, high):
    derivatives = (np.random.default_rng(0).uniform(-1, 1, (2, 2, 2049)) * size).astype(np.float32)
    checked("round_gradients")(*rounding_arguments(derivatives, high, round_number=7))


def test_rounding_is_unbiased_far_below_one_step():
    values = np.full((2, 400_000), 1e-5) * [[-1], [1]]
    values[:, 0] = 1
    np.testing.assert_allclose(rounded(values)[:, 1:].mean(axis=1), [-1e-5, 1e-5], rtol=0.02)


@pytest.mark.parametrize(("high", "step"), [(False, 2**-14), (True, 2**-44)])
def test_rounding_moves_a_value_less_than_one_step(high, step):
    values = np.random.default_rng(0).random((2, 5000), np.float32) ** 9
    values[:, 0] = np.nextafter(np.float32(2), np.float32(0))
    assert np.abs(rounded(values, high) - values).max() < step


def test_unit_hessians_stay_exact():
    assert (rounded(np.ones((2, 200_000))) == 1).all()


def test_each_round_has_its_own_noise():
    values = np.random.default_rng(0).random((2, 1000))
    assert 0.2 < np.mean(rounded(values, round_number=0) != rounded(values, round_number=1)) < 0.5
