"""The stand-in for CUDA graphs fails where a real one would, so that the tests under it can."""

import numpy as np
import pytest
import torch

from tritonboost.backends.choice import choose_backend


def test_a_graph_repeats_the_work_but_not_the_python(on_triton):
    backend = choose_backend(on_triton, None)
    total, calls = backend.zeros(2, np.float32), []

    def step():
        calls.append(None)
        total.copy_(total * 2 + len(calls))

    replay = backend.replayable(step)
    for _ in range(4):
        replay()
    assert (len(calls), total.tolist()) == (1, [15, 15])  # four times 2 x + 1


@pytest.mark.skipif(torch.cuda.is_available(), reason="a failed capture spoils the CUDA context")
@pytest.mark.parametrize(
    "step",
    [
        lambda backend, values: values.sum().item(),
        lambda backend, values: values.cpu().numpy(),
        lambda backend, values: values[values > 0],
        lambda backend, values: values[[0, 1]],
        lambda backend, values: backend.upload(np.ones(2)),
    ],
)
def test_a_graph_cannot_wait_for_the_host(step):
    backend = choose_backend("interpreter", None)
    replay = backend.replayable(lambda: step(backend, torch.ones(2)))
    with pytest.raises(RuntimeError, match="cannot capture"):
        replay()
