"""A stand-in for a CUDA graph, so that the interpreter shows what a capture would break.

As on a GPU, a capture runs the step's Python once and none of its work. A replay repeats the work
with the arguments of that time, and no Python. Copies to or from the host cannot be captured.
"""

from functools import partial
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

_WAITING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


def _refuse(*_, **__):
    raise RuntimeError("A graph cannot capture a copy between the host and the device.")


def _recompute(function, arguments, options, results):
    fresh = function(*arguments, **options)
    for old, new in zip(tree_leaves(results), tree_leaves(fresh), strict=True):
        old.copy_(new)


class SimulatedGraph(TorchDispatchMode):
    def __init__(self, step):
        from triton.runtime.interpreter import InterpretedFunction

        super().__init__()
        self._work, launch = [], InterpretedFunction.run

        def record(kernel, *arguments, grid, **options):
            if callable(grid):
                grid = grid(dict(zip(kernel.arg_names, arguments, strict=False)) | options)
            self._work.append(partial(launch, kernel, *arguments, grid=grid, **options))

        with (
            mock.patch.object(InterpretedFunction, "run", record),
            mock.patch.multiple(torch.Tensor, create=True, numpy=_refuse, tolist=_refuse),
            mock.patch.object(torch, "from_numpy", _refuse),
            self,
        ):
            step()

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        options, is_index = options or {}, function is torch.ops.aten.index.Tensor
        has_mask = is_index and any(
            each.dtype == torch.bool for each in tree_leaves(arguments[1]) if each is not None
        )
        is_upload = function is torch.ops.aten.lift_fresh.default and arguments[0].ndim
        if is_upload or has_mask or (_WAITING & set(function.tags) and not is_index):
            _refuse()
        if function._schema.is_mutable:
            self._work.append(partial(function, *arguments, **options))
            written = [options[each.name] for each in function._schema.arguments if each.is_out]
            return tuple(written) if len(written) > 1 else (written or arguments)[0]
        results = function(*arguments, **options)
        if not function.is_view:
            self._work.append(partial(_recompute, function, arguments, options, results))
        return results

    def replay(self):
        for each in self._work:
            each()
