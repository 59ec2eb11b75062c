"""Every op's own cases: the kernels equal the references there, and the cases are worth having."""

import numpy as np
import pytest

from tritonboost_kernels.registry import all_ops
from tritonboost_kernels.testing import check_in_torch, check_op

OPS = all_ops()


def run_reference(op, call):
    """Returns the paths of the arrays that it changed."""
    before = call.map(np.copy)
    call.run(op.reference)
    for each in (before, call) if op.cases.normalise else ():
        op.cases.normalise(each.named(op))
    old, new = before.arrays(op), call.arrays(op)
    return [path for path in old if not np.array_equal(old[path], new[path], equal_nan=True)]


@pytest.mark.parametrize("name", OPS)
def test_kernels_and_compiled_loops_equal_references(name):
    check_op(name)


@pytest.mark.parametrize("name", OPS)
def test_in_every_case_the_op_writes_something_that_is_compared(name):
    op = OPS[name]
    for case in op.cases.checked:
        assert run_reference(op, op.cases.build(case)), case


@pytest.mark.parametrize("size", [{}, dict(rows=777, features=5, nodes=4, skew=0.6)], ids=str)
@pytest.mark.parametrize("name", OPS)
def test_the_timed_case_builds_at_any_size_and_counts_its_bytes(name, size):
    op = OPS[name]
    call = op.cases.build(op.cases.timed, **size)
    if op.cases.bytes_moved:
        held = sum(array.nbytes for array in call.arrays(op).values())
        assert 0 < op.cases.bytes_moved(call.named(op)) <= 2 * held
    assert run_reference(op, call)


@pytest.mark.parametrize("name", [name for name, op in OPS.items() if op.cases.in_torch])
def test_a_rival_in_torch_computes_what_the_op_does(name):
    op = OPS[name]
    call, done = (op.cases.build(op.cases.timed) for _ in range(2))
    done.run(op.reference)
    check_in_torch(op, call, done)
