"""The query losses' plain functions, whose kernel checks its arguments on each of its paths."""

import numpy as np
import pytest

import tritonboost_kernels as tk
from tritonboost_kernels.plain.arrays import to_host
from tritonboost_kernels.ranking.spans import MOST_ROWS_ALONE
from tritonboost_kernels.testing import only_config, to_device


def make_arguments(sizes):
    scores, labels, weights = np.random.default_rng(0).uniform(0.1, 3, (3, sum(sizes)))
    return {
        "scores": scores, "labels": labels, "offsets": np.cumsum([0, *sizes]), "weights": weights
    }  # fmt: skip


def call_kernel(function, arguments):
    with only_config(0):
        return function(**{name: to_device(each) for name, each in arguments.items()})


@pytest.mark.parametrize("sizes", [[1] * 9, [300], [600]], ids=["short", "one tile", "pieces"])
@pytest.mark.parametrize(
    ("name", "value"), [("scores", -np.inf), ("labels", -1), ("weights", np.nan)]
)
def test_a_wrong_last_row_is_named(sizes, name, value):
    arguments = make_arguments(sizes)
    arguments[name][-1] = value
    with pytest.raises(ValueError, match=f"{name} must be finite"):
        call_kernel(tk.query_softmax, arguments)


@pytest.mark.parametrize(("index", "value"), [(0, 1), (4, 2**40), (4, -(2**40)), (4, 2), (9, 8)])
def test_wrong_offsets_among_short_queries_are_named(index, value):
    arguments = make_arguments([1] * 9)
    arguments["offsets"][index] = value
    with pytest.raises(ValueError, match="offsets must"):
        call_kernel(tk.query_rmse, arguments)


def test_a_query_too_long_for_one_program_is_shared_out():
    arguments = make_arguments([3, 0, MOST_ROWS_ALONE + 1, 0, 5])
    found = call_kernel(tk.query_rmse, arguments)
    np.testing.assert_equal(tuple(map(to_host, found)), tuple(tk.query_rmse(**arguments)))
