"""NumPy reference for finding the group of each row."""

import numpy as np

from tritonboost_kernels.ranking.groups import Groups


def fill_group_ids(groups: Groups, rows: np.ndarray | None, ids: np.ndarray) -> None:
    """Write the number of the group that each row belongs to.

    - `groups`: their sizes and offsets.
    - `rows`: int32 (rows,), the row at each position, or None.
    - `ids`: int32 (rows,), filled by row, or by position if `rows` is None.
    """
    ids[slice(None) if rows is None else rows] = np.repeat(
        np.arange(len(groups.sizes)), groups.sizes
    )
