import numpy as np

from tritonboost_kernels.ranking.groups import Groups


def fill_group_ids(groups: Groups, rows: np.ndarray | None, ids: np.ndarray) -> None:
    """Fill `ids`, int32, with the group at each position, or with `rows` the group of each row."""
    ids[slice(None) if rows is None else rows] = np.repeat(
        np.arange(len(groups.sizes)), groups.sizes
    )
