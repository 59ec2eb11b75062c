"""Each training kernel against its reference, in the states that real fits pass through."""

from functools import partial

import pytest

from tables import HAS_GPU, make_table, make_weights, needs_gpu
from twins import OPS, check_twins, fit_with

TRAINING_OPS = [op for op in OPS if op not in ("sum_leaves", "find_leaves", "apply_link")]
PENALTIES = dict(reg_alpha=0.3, gamma=0.2, min_child_weight=2, max_delta_step=0.7)

# The table, whether it has weights, and the parameters.
SMALL = {
    "fast": (dict(n_rows=2100, n_features=3), False, dict(precision="fast", max_depth=2)),
    "missing": (
        dict(task="binary", n_rows=257, n_features=17, missing=0.2),
        True,
        dict(precision="high", max_depth=3, **PENALTIES),
    ),
    "classes": (
        dict(task="multiclass", n_rows=130, n_features=2, missing=0.1, levels=5),
        False,
        dict(precision="fast", max_depth=4, reg_lambda=0, n_estimators=2),
    ),
    "one row": (dict(n_rows=1, n_features=1), False, dict(max_depth=3)),
}
LARGE = {
    "tall": (dict(task="binary", n_rows=300_001, n_features=5), False, dict(precision="fast")),
    "wide": (
        dict(task="multiclass", n_rows=5003, n_features=70, missing=0.3),
        True,
        dict(precision="high", max_depth=5, n_estimators=2, **PENALTIES),
    ),
    "deep": (
        dict(n_rows=30_000, n_features=3, missing=0.1),
        False,
        dict(max_depth=12, reg_lambda=0),
    ),
}


def check_case(op, case, **options):
    table, weighted, parameters = case
    X, y = make_table(**table)
    weights = make_weights(len(y)) if weighted else None
    checked = {op: partial(check_twins, op, **options)}
    fit_with(checked, X, y, weights, **{"n_estimators": 1} | parameters)


@pytest.mark.parametrize("case", SMALL)
@pytest.mark.parametrize("op", TRAINING_OPS)
def test_kernel_equals_reference(op, case):
    # The scan's long loops over bins take the interpreter seconds for each node.
    too_slow = op == "scan_histograms" and case == "classes" and not HAS_GPU
    check_case(op, SMALL[case], every_config=not too_slow)


@needs_gpu
@pytest.mark.parametrize("case", LARGE)
@pytest.mark.parametrize("op", TRAINING_OPS)
def test_kernel_equals_reference_with_many_programs(op, case):
    check_case(op, LARGE[case])


@needs_gpu
@pytest.mark.parametrize("case", SMALL | LARGE)
def test_plain_histogram_equals_reference_on_a_gpu(case):
    check_case("build_histograms", (SMALL | LARGE)[case], kernel_options={"shared": False})


@pytest.mark.parametrize("op", ["split_nodes", "open_children"])
def test_node_lists_longer_than_a_block(op):
    check_case(op, (dict(n_rows=3000, n_features=2), False, dict(max_depth=11, reg_lambda=0)))
