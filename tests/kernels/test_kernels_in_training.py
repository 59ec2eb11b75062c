"""Each training kernel against its reference, in the states that real fits pass through."""

import re
from functools import partial
from itertools import count
from pathlib import Path

import pytest

from replacing import replacing_ops
from scenarios import LARGE, SMALL, Scenario
from tables import HAS_GPU, needs_gpu
from tritonboost_kernels.registry import all_ops
from tritonboost_kernels.testing import checked

LIBRARY = Path(__file__).parents[2] / "tritonboost"


def checked_in_turn(name, first_config):
    """Each call takes the next config, since the op's own cases have tried them all."""
    configs = count(first_config)

    def check(*arguments, **options):
        # With its other configs, the scan takes the interpreter seconds for each node.
        config = 0 if name == "scan_histograms" else next(configs)
        checked(name, config=config)(*arguments, **options)

    return check


@pytest.mark.parametrize("name", [*SMALL, *(pytest.param(name, marks=needs_gpu) for name in LARGE)])
def test_kernels_equal_references(name):
    scenarios = SMALL | LARGE
    in_turn = partial(checked_in_turn, first_config=list(scenarios).index(name))
    with replacing_ops(**{op: (checked if HAS_GPU else in_turn)(op) for op in all_ops()}):
        scenarios[name].fit()


def test_the_scenarios_reach_every_op_of_training():
    reached = set()

    def note(op, *arguments, **options):
        reached.add(op.name)
        op.reference(*arguments, **options)

    with replacing_ops(**{name: partial(note, op) for name, op in all_ops().items()}):
        for scenario in SMALL.values():
            scenario.fit()
    called = re.findall(r"\bops\.(\w+)", "".join(map(Path.read_text, LIBRARY.rglob("*.py"))))
    of_prediction = {"sum_leaves", "apply_link", "add_shap_values"}
    of_prediction |= {"add_shap_interactions", "mix_sums", "find_sparse_leaves"}
    assert reached == set(called) - of_prediction


@pytest.mark.parametrize("max_leaves", [0, 700])
def test_node_lists_longer_than_a_block(max_leaves):
    parameters = dict(max_depth=11, reg_lambda=0, max_leaves=max_leaves)
    ops = ["split_nodes", "open_children", "finish_trees", "record_trees"]
    with replacing_ops(**{op: checked(op) for op in ops}):
        Scenario(dict(n_rows=3000, n_features=2), parameters).fit()
