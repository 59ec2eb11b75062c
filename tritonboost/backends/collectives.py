"""The sums that training needs over all rows, wherever those rows are."""

from typing import Literal

from tritonboost_kernels.records import Array

Reduction = Literal["sum", "max"]


class Collectives:
    """Reductions over all rows. This class does nothing: its one process holds them all.

    `distributed/` has the subclass for rows that are spread over processes.
    """

    can_capture = True  # whether a CUDA graph may hold these calls

    def all_reduce(self, array: Array, operation: Reduction = "sum") -> Array:
        """Sum `array`, or take its maximum, over all processes, in place, and return it.

        Floats are summed by their bits, so only one process's may be other than 0.
        """
        return array

    def sum_aside(self, array: Array, spare: Array) -> Array:
        """The sum of `array` over all processes, which leaves it unchanged and may use `spare`."""
        return array

    def after_replay(self) -> None:
        """Called after each replay of a CUDA graph."""
