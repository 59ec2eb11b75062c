"""Each training kernel against its reference, in the states that real fits pass through."""

from functools import partial

import pytest

from bench.twins import OPS, PTX_OPS, check_twins, replacing_ops
from scenarios import LARGE, SMALL, Scenario
from tables import HAS_GPU, needs_gpu
from tritonboost_kernels import numpy_ops

TRAINING_OPS = [
    op for op in OPS if op not in ("sum_leaves", "find_leaves", "apply_link", "add_shap_values")
]


def check_scenario(scenario, ops=TRAINING_OPS, **options):
    with replacing_ops(**{op: partial(check_twins, op, **options) for op in ops}):
        scenario.fit()


@pytest.mark.parametrize("name", SMALL)
def test_kernels_equal_references(name):
    # The scan's long loops over bins take the interpreter seconds for each node.
    thorough = HAS_GPU or name in ("fast", "missing", "symmetric")
    check_scenario(SMALL[name], [op for op in TRAINING_OPS if thorough or op != "scan_histograms"])
    if not thorough:
        check_scenario(SMALL[name], ["scan_histograms"], every_config=False)


def test_the_scenarios_reach_every_training_op():
    reached = set()

    def note(op, *arguments, **options):
        reached.add(op)
        getattr(numpy_ops, op)(*arguments, **options)

    with replacing_ops(**{op: partial(note, op) for op in OPS}):
        for scenario in SMALL.values():
            scenario.fit()
    assert reached == set(TRAINING_OPS)


@needs_gpu
@pytest.mark.parametrize("name", LARGE)
def test_kernels_equal_references_with_many_programs(name):
    check_scenario(LARGE[name])


@needs_gpu
@pytest.mark.parametrize("name", ["fast", "missing", "custom", "tall", "wide"])
def test_plain_triton_equals_reference_on_a_gpu(name):
    check_scenario((SMALL | LARGE)[name], PTX_OPS, kernel_options={"shared": False})


@pytest.mark.parametrize("max_leaves", [0, 700])
def test_node_lists_longer_than_a_block(max_leaves):
    parameters = dict(max_depth=11, reg_lambda=0, max_leaves=max_leaves)
    ops = ["split_nodes", "open_children", "finish_trees", "record_trees"]
    check_scenario(Scenario(dict(n_rows=3000, n_features=2), parameters), ops)
