"""Targets whose differences are small beside their size, such as times in seconds.

Margins are float32, and at that size a tree's small steps would be rounded away. So a fit works on
the margins less a float64 offset: a constant, which only the model's intercept holds, or the rows'
`base_margin`. Each `centre_` function takes the training set and then the evaluation sets, and
returns them unchanged unless the training set needs an offset.
"""

from dataclasses import replace

import numpy as np

from tritonboost.data.metadata import Metadata, remembered
from tritonboost_kernels.common.elementary.reference import EXP_LIMIT_32, exp64, log64
from tritonboost_kernels.ranking.groups import rows_at

_SAMPLE_ROWS = 4093
_FAR_SPREADS = 256  # beyond this, a step under 1/30,000 of the spread is lost
_LEAST_MEDIAN = 1e-30


def centre_differences(sets: list[Metadata]) -> list[Metadata]:
    """Subtract an offset from targets and margins, for a loss of `y - margin`."""
    if _have_margins(sets):
        y, margins = sets[0].y, _margin_offsets(sets[0])
        if _is_far(np.abs(margins).max(axis=1), y - margins).any():
            return [_subtract(each, _margin_offsets(each)) for each in sets]
    medians, is_far = _find_far(sets[0])
    if not is_far.any():
        return sets
    return [_subtract(each, np.where(is_far, medians, 0)[:, None]) for each in sets]


def centre_ratios(sets: list[Metadata]) -> list[Metadata]:
    """Centre for a log link: targets become `y / exp(offset) - 1`, which only features use.

    Gradients and metrics need more digits than float32 has, and take `Metadata.y` on the host.
    """
    if _have_margins(sets):
        ratios = _ratios(sets[0], _margin_offsets(sets[0]))
        if _is_far(_medians(ratios), ratios).any():
            return [_divide(each, _margin_offsets(each)) for each in sets]
    medians, is_far = _find_far(sets[0])
    if not is_far.any():
        return sets
    offsets = log64(np.where(medians > _LEAST_MEDIAN, medians, 1))[:, None]
    return [_divide(each, offsets) for each in sets]


def centre_queries(sets: list[Metadata], *, of_residuals: bool) -> list[Metadata]:
    """Shift each query's targets towards zero, for a loss that ignores such shifts.

    With `of_residuals` it is a loss of `y - margin`, and `base_margin` may be taken out as well.
    """

    def shift(data: Metadata, offsets: np.ndarray) -> Metadata:
        return _with_offsets(data, _within_queries(data, data.y - offsets), offsets)

    training = sets[0]
    if of_residuals and _have_margins(sets):
        margins = _margin_offsets(training)
        if _is_far(np.abs(margins).max(), _within_queries(training, training.y - margins)).any():
            return [shift(each, _margin_offsets(each)) for each in sets]
    rest = _within_queries(training, training.y)
    if not _is_far(np.abs(training.y - rest).max(), rest).any():
        return sets
    return [shift(each, np.zeros((1, 1))) for each in sets]


def uncentred(data: Metadata) -> Metadata:
    """The same rows with their targets as they were given, in float32."""
    return replace(data, targets=data.y.astype(np.float32), offsets=None)


@remembered
def _find_far(data: Metadata) -> tuple[np.ndarray, np.ndarray]:
    """Each target's median, and whether that dwarfs its spread."""
    return (medians := _medians(data.y)), _is_far(medians, data.y)


def _medians(values: np.ndarray) -> np.ndarray:
    return np.quantile(_sample(values), 0.5, axis=1, method="lower")


def _is_far(sizes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """bool (columns,): whether `sizes` dwarf the spread of `values`, (columns, rows)."""
    low, high = np.quantile(_sample(values), [0.01, 0.99], axis=1, method="lower")
    spread = high - low
    if not spread.all():
        spread = np.where(spread, spread, np.ptp(values, axis=1))
    return np.abs(sizes) > _FAR_SPREADS * spread


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:, :: -(-values.shape[1] // _SAMPLE_ROWS)].astype(np.float64)


def _have_margins(sets: list[Metadata]) -> bool:
    return all(each.base_margin is not None for each in sets)


def _margin_offsets(data: Metadata) -> np.ndarray:
    """The base margin as float64 (targets, rows). Quantiles of one target share the first's."""
    assert data.given is not None and data.given[1] is not None
    return data.given[1][: len(data.targets)].astype(np.float64)


def _within_queries(data: Metadata, values: np.ndarray) -> np.ndarray:
    """Shift each query's `values`, (1, rows), towards zero until one of them reaches it."""
    queries = data.ranked.queries
    rows, starts = rows_at(queries), queries.groups.offsets
    low, high = (each.reduceat(values[0, rows], starts) for each in (np.minimum, np.maximum))
    moved = values.astype(np.float64)
    moved[0, rows] -= np.clip(0, low, high)[queries.ids]
    return moved


def _ratios(data: Metadata, offsets: np.ndarray) -> np.ndarray:
    return data.y * exp64(np.minimum(-offsets, EXP_LIMIT_32))


def _subtract(data: Metadata, offsets: np.ndarray) -> Metadata:
    return _with_offsets(data, data.y - offsets, offsets)


def _divide(data: Metadata, offsets: np.ndarray) -> Metadata:
    return _with_offsets(data, _ratios(data, offsets) - 1, offsets)


def _with_offsets(data: Metadata, targets: np.ndarray, offsets: np.ndarray) -> Metadata:
    """Replace the targets, and take float64 (targets, 1 or rows) `offsets` out of the margins."""
    assert data.given is not None
    margins, targets = data.given[1], targets.astype(np.float32)
    margins = None if margins is None else (margins - offsets).astype(np.float32)
    return replace(data, targets=targets, base_margin=margins, offsets=offsets)
