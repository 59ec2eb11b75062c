"""One type for each argument of a compiled loop, which would compile again for any other."""

import numpy as np


def read_only(array: np.ndarray) -> np.ndarray:
    """The array, or a view of it, that cannot be written. To Numba that is a type of its own."""
    if array.flags.writeable:
        array = array.view()
        array.setflags(write=False)
    return array
