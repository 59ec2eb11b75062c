"""Ties a loss whose gradient is known already into torch's autograd."""

from typing import Any

import torch
from torch.autograd.function import once_differentiable


class KnownGradient(torch.autograd.Function):
    """`apply(scores, loss, gradient)` is `loss`, (1,), as a scalar that depends on `scores`."""

    @staticmethod
    def forward(
        context: Any, scores: torch.Tensor, loss: torch.Tensor, gradient: torch.Tensor
    ) -> torch.Tensor:
        """Keep the gradient, and return the loss."""
        context.save_for_backward(gradient)
        return loss[0].clone()

    @staticmethod
    @once_differentiable
    def backward(context: Any, outer: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        """The chain rule, for `scores` alone."""
        return outer * context.saved_tensors[0], None, None
