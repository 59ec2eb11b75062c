"""Targets that lie far from zero beside their spread, such as times in seconds.

Margins are float32, and at that distance a tree's small steps would be rounded away. So a fit works
on the targets less an offset, which only the model's float64 intercept holds.
"""

import numpy as np

_SAMPLE_ROWS = 4093
_FAR_SPREADS = 256  # beyond this, a step under 1/30,000 of the spread is lost


def find_offsets(values: np.ndarray) -> np.ndarray | None:
    """float64 (columns,) for (columns, rows): the medians of those far off, else 0. Or None."""
    if not values.size:
        return None
    sample = values[:, :: -(-values.shape[1] // _SAMPLE_ROWS)].astype(np.float64)
    low, middle, high = np.quantile(sample, [0.01, 0.5, 0.99], axis=1, method="lower")
    spread = (
        high - low
        if (low < high).all()
        else np.where(low < high, high - low, np.ptp(values, axis=1))
    )
    is_far = np.abs(middle) > _FAR_SPREADS * spread
    return np.where(is_far, middle, 0) if is_far.any() else None
