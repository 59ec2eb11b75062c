"""The choice of a card, with torch's answers about the machine made up."""

from contextlib import nullcontext
from unittest import mock

import numpy as np
import pytest
import torch
from torch import distributed

from tritonboost.backends.choice import choose_backend
from tritonboost.data.foreign import read_foreign
from tritonboost.distributed.collectives import GroupCollectives


def cards(*capabilities, built=("sm_60", "sm_75", "sm_90")):
    return mock.patch.multiple(
        torch.cuda, is_available=lambda: True, current_device=lambda: 0,
        device_count=lambda: len(capabilities), get_device_capability=capabilities.__getitem__,
        get_arch_list=lambda: list(built),
    )  # fmt: skip


def test_a_card_too_old_for_triton_leaves_the_fit_to_the_cpu():
    with cards((6, 1), (8, 6)):
        assert choose_backend("auto", None).name == "cpu"
        assert choose_backend("cuda:1", None).name == "cuda:1"
        with pytest.raises(RuntimeError, match=r"the card is sm_61, .* needs sm_70"):
            choose_backend("cuda", None)


def test_so_does_one_that_torch_was_not_built_for():
    with cards((7, 5), built=["sm_80", "sm_90a", "compute_90"]):
        assert choose_backend("auto", None).name == "cpu"
    with cards((7, 5)):
        assert choose_backend("auto", None).name == "cuda:0"


@pytest.mark.parametrize(
    ("config", "device", "staging"),
    [
        ("cuda:nccl", "auto", "cuda:0"),
        ("cpu:gloo,cuda:nccl", "cuda:1", "cuda:1"),
        ("cpu:gloo,cuda:gloo", "cuda:1", "cpu"),
    ],
)
def test_a_group_stages_where_its_backend_can_serve(config, device, staging):
    with (
        cards((9, 0), (9, 0)),
        mock.patch.object(distributed, "get_backend_config", return_value=config),
        mock.patch.object(torch, "zeros") as zeros,
    ):
        GroupCollectives(mock.Mock(distributed.ProcessGroup), device)
    assert str(zeros.call_args.kwargs["device"]) == staging


def test_an_array_is_taken_over_with_its_own_card_current():
    array = mock.Mock(__dlpack_device__=lambda: (2, 3))
    with (
        mock.patch.object(torch.cuda, "device", return_value=nullcontext()) as device,
        mock.patch.object(torch, "from_dlpack", return_value=torch.ones(2)),
    ):
        np.testing.assert_array_equal(read_foreign(array), [1, 1])
    device.assert_called_once_with(3)
