"""The checker finds each kind of fault, in a kernel and in a compiled loop alike."""

import numpy as np
import pytest
import torch

from tritonboost_kernels.prediction.link import compiled
from tritonboost_kernels.registry import find_op
from tritonboost_kernels.testing import MismatchError, check_op, checked

RAW = np.array([[0.0], [2.0], [np.nan], [3.0]])


def square(raw, result):
    result[:] = raw * abs(raw)


def wrong_value(raw, result):
    result[1::2] += 1


def wrong_sign_of_zero(raw, result):
    result[0] = -0.0


def number_for_nan(raw, result):
    result[2] = 1


def changed_input(raw, result):
    raw[3] = 5


def write_past_the_end(raw, result):
    is_tensor = isinstance(result, torch.Tensor)
    longer = (
        result.as_strided((5,), (1,))
        if is_tensor
        else np.lib.stride_tricks.as_strided(result, (5,), (8,))
    )
    longer[4] = 0  # among the checker's guard cells


@pytest.mark.parametrize("kind", ["kernel", "compiled loop"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (wrong_value, "gives result[1, 0] = 5.0, and the reference 4.0 (2 of 4 cells differ)"),
        (wrong_sign_of_zero, "gives result[0, 0] = -0.0, and the reference 0.0"),
        (number_for_nan, "gives result[2, 0] = 1.0, and the reference nan"),
        (changed_input, "gives raw[3, 0] = 5.0, and the reference 3.0"),
        (write_past_the_end, "wrote outside result, after it"),
    ],
)
def test_the_first_difference_is_shown(fault, message, kind, monkeypatch):
    def faulty(link, raw, result):
        square(raw, result)
        fault(raw, result)

    if kind == "compiled loop":
        monkeypatch.setattr(compiled, "apply_link", faulty)
    check = checked("apply_link", kernel=faulty if kind == "kernel" else None)
    with pytest.raises(MismatchError) as caught:
        check("square", RAW, np.zeros((4, 1)))
    assert str(caught.value).startswith(f"apply_link: the {kind} {message}")


def test_a_compiled_loop_may_not_change_an_arrays_type(monkeypatch):
    def reinterpret(link, raw, result):
        square(raw, result)
        result.dtype = np.int64

    monkeypatch.setattr(compiled, "apply_link", reinterpret)
    with pytest.raises(MismatchError, match=r"left result as int64 \(4, 1\), and the reference as"):
        checked("apply_link")("square", RAW, np.zeros((4, 1)))


def test_a_right_rival_passes_and_the_caller_gets_the_results():
    result = np.zeros((4, 1))
    checked("apply_link", lambda link, raw, result: square(raw, result))("square", RAW, result)
    np.testing.assert_array_equal(result[:, 0], [0, 4, np.nan, 9])


def test_only_what_an_op_leaves_open_may_differ():
    def spoiling(feature):
        def kernel(bins, gradients, to_build, histograms):
            find_op("build_histograms").kernel(bins, gradients, to_build, histograms)
            histograms[..., feature] += 1

        return kernel

    cases = find_op("build_histograms").cases
    cases.build(cases.timed, rows=9, features=3).run(checked("build_histograms", spoiling(3), 0))
    with pytest.raises(MismatchError, match=r"histograms\[0, 0, 0, 0, 0\].*Case\(rows=2"):
        check_op("build_histograms", spoiling(0))
