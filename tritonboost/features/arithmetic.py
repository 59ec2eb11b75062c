"""Arithmetic on pairs of numeric columns, which trees could only approximate by many steps."""

from dataclasses import dataclass

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.table import Table
from tritonboost.features.derived import Predictor

OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


@dataclass(frozen=True, eq=False)
class Arithmetic(Predictor):
    """The sum, difference, product and ratio of its two `columns`, in float32.

    They are computed on the host for every device. As IEEE has it, x / 0 is infinite, and 0 / 0 or
    anything with a missing value is missing. Trees take both.
    """

    @property
    def width(self) -> int:
        return len(OPERATIONS)

    def apply(self, table: Table, backend: Backend) -> np.ndarray:
        first, second = (to_host(table.values[:, each]) + np.float32(0) for each in self.columns)
        with np.errstate(all="ignore"):  # adding 0 has made -0 into 0, so ratios ignore its sign
            return np.stack([each(first, second) for each in OPERATIONS.values()]).T
