"""Numba code for the gradients along a sketch's directions. Each thread takes some rows."""

import numpy as np
from numba import int32

from tritonboost_kernels.cpu.launching import plan_tasks, threaded

_BLOCK_ROWS = 1024  # whose sums stay in the first cache while the outputs pass


@threaded
def _sketch_gradients(task, n_tasks, derivatives, directions, sketch, maxima):
    n_rows = derivatives.shape[2]
    stop = n_rows * (task + 1) // n_tasks
    for first in range(n_rows * task // n_tasks, stop, _BLOCK_ROWS):
        end = min(first + _BLOCK_ROWS, stop)
        for part in range(2):
            for output in range(len(derivatives)):
                values = derivatives[output, part, first:end]
                for column in range(len(directions)):
                    share, total = directions[column, output], sketch[column, part, first:end]
                    share = share * share if part else share
                    if output == 0:
                        total[:] = 0
                    for row in range(len(total)):
                        total[row] += share * values[row]
            for column in range(len(directions)):
                most, total = maxima[task, column, part], sketch[column, part, first:end]
                for row in range(len(total)):
                    most = max(most, int32(np.float32(total[row]).view(np.int32) & 0x7FFFFFFF))
                maxima[task, column, part] = most


def sketch_gradients(
    derivatives: np.ndarray, directions: np.ndarray, sketch: np.ndarray, maxima: np.ndarray
) -> None:
    """Compute each row's gradient and hessian along each direction; see the reference."""
    found = np.zeros((plan_tasks(derivatives.size, 32_768), *maxima.shape), np.int32)
    _sketch_gradients(len(found), derivatives, directions, sketch, found)
    maxima[:] = found.max(axis=0)
