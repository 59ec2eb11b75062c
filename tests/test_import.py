"""What importing the package leaves behind in the process."""

import gc
from importlib import reload

import pytest

import tritonboost


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_the_collector_is_left_as_it_was(switch):
    switch()
    try:
        reload(tritonboost)
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()
