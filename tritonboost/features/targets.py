"""The training targets in the forms that derived features learn from."""

from collections.abc import Iterable, Iterator

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.metadata import Metadata
from tritonboost.data.sampling import sample_rows
from tritonboost.objectives.task import Task
from tritonboost_kernels.categorical.records import MeanTerms
from tritonboost_kernels.common.elementary.reference import exp32
from tritonboost_kernels.common.fixed_point.reference import magnitude_bits, scale_for
from tritonboost_kernels.ranking.groups import rows_at
from tritonboost_kernels.records import Array

N_QUARTERS = 4
_RANK_STEPS = 1024
_TOP_GRADE = 15
_FAR_RANGES = 8  # a target this many times the 1% to 99% range beyond it counts as if it were there


def choose_terms(data: Metadata, task: Task, backend: Backend) -> tuple[MeanTerms, str]:
    """Choose what target statistics average. Also returns its name among `derived.MEASURES`."""
    objective, margins, targets = task.objective, data.base_margin, _read_targets(data)
    ones = [np.float32(1)] * task.n_outputs
    columns: Iterable[np.ndarray]
    if objective.link in ("sigmoid", "softmax"):
        measure = "mean" if data.classes is None else "rate"
        columns = targets
        if objective.link == "softmax":
            columns = (targets[0] == each for each in range(task.n_outputs))
        if margins is not None:
            measure, expected = "residual", _find_probabilities(margins, objective.link)
            columns = (y - own for y, own in zip(columns, expected, strict=True))
        return place_terms(zip(columns, ones, strict=True), task.n_outputs, data, backend), measure
    if objective.link == "exponent" and margins is not None:
        pairs = zip(targets, exp32(margins), strict=True)
        return place_terms(pairs, len(targets), data, backend), "ratio"
    measure = "residual" if objective.is_censored else "mean"
    if margins is not None and not objective.compares_rows:
        targets, measure = targets - margins, "residual"
    if objective.is_robust or objective.compares_rows or task.function is not None:
        columns, measure = map(_rank, targets), "rank"
    else:
        columns = map(_pull_in_outliers, targets)
    return place_terms(zip(columns, ones, strict=False), len(targets), data, backend), measure


def place_terms(
    pairs: Iterable[tuple[Array, Array]], n_outputs: int, data: Metadata, backend: Backend
) -> MeanTerms:
    """Weight and upload each output's (numerators, denominators): (rows,) arrays or scalars."""
    values = backend.zeros((n_outputs, 2, data.n_rows), np.float32)
    maxima = np.zeros((n_outputs, 2), np.float32)
    weights = np.float32(1) if data.weights is None else data.weights / data.weights.max()
    for output, pair in enumerate(pairs):
        for term, column in enumerate(pair):
            column = np.atleast_1d((column * weights).astype(np.float32, copy=False))
            values[output, term] = backend.upload(column)
            maxima[output, term] = max(column.max(), -column.min())
    return scale_terms(values, maxima.view(np.int32), backend)


def scale_terms(values: Array, maxima: np.ndarray, backend: Backend) -> MeanTerms:
    """Pair float32 (outputs, 2, rows) `values` with the scales that turn them into integers.

    `maxima`, int32 (outputs, 2), holds the bits of their largest magnitudes.
    """
    bits = magnitude_bits(values.shape[2], high_precision=True)
    return MeanTerms(values, backend.upload(scale_for(maxima, bits)))


def classify_targets(data: Metadata, seed: int) -> tuple[np.ndarray, int]:
    """Each row's class, (targets, rows), and their number. A numeric target gives quartiles."""
    if data.classes is not None:
        return data.targets.astype(np.intp), len(data.classes)
    grades, top = grade_targets(data, seed)
    return grades * N_QUARTERS // (top + 1), N_QUARTERS


def grade_targets(data: Metadata, seed: int) -> tuple[np.ndarray, int]:
    """Grade the targets by rank from 0, as (targets, rows). Also returns the top grade."""
    top, sample = min(_TOP_GRADE, (2**31 - 1) // data.n_rows), sample_rows(data.n_rows, seed)

    def grade() -> Iterator[np.ndarray]:
        for targets in _read_targets(data):
            cuts = np.quantile(targets[sample], np.arange(1, top + 1) / (top + 1), method="lower")
            ranks = np.searchsorted(cuts, targets, "left") + np.searchsorted(cuts, targets, "right")
            ranks += (targets > cuts[-1]).astype(np.intp) * 2  # a rare top value is set apart too
            yield (ranks - ranks.min()) * top // max(np.ptp(ranks), 1)

    return np.stack(list(grade())), top


def _read_targets(data: Metadata) -> np.ndarray:
    """The targets, or given pairs and no y, each row's smoothed share of wins."""
    queries = None if data.grouping is None else data.grouping.queries
    if queries is None or queries.groups.pairs is None or data.targets.any():
        return data.targets
    pairs = rows_at(queries, queries.groups.pairs)
    wins, losses = (np.bincount(each, minlength=data.n_rows) for each in pairs.T)
    return ((wins + 0.5) / (wins + losses + 1))[None]


def _find_probabilities(margins: np.ndarray, link: str) -> np.ndarray:
    if link == "sigmoid":
        return 1 / (1 + exp32(-margins))
    odds = exp32(margins - margins.max(axis=0))
    return odds / sum(odds)


def _rank(targets: np.ndarray) -> np.ndarray:
    """The targets' ranks, from 0 to 1. Equal targets share the middle of their ranks."""
    levels = (np.arange(_RANK_STEPS) + 0.5) / _RANK_STEPS
    cuts = np.quantile(targets[sample_rows(len(targets), 0)], levels, method="lower")
    ranks = np.searchsorted(cuts, targets, "left") + np.searchsorted(cuts, targets, "right")
    return ranks / (2 * _RANK_STEPS)


def _pull_in_outliers(targets: np.ndarray) -> np.ndarray:
    """Clip far outliers, since a single one would make all the other labels look alike."""
    sample = targets[sample_rows(len(targets), 0)]
    low, high = np.quantile(sample, [0.01, 0.99], method="nearest").tolist()
    if low == high:
        return targets
    reach = _FAR_RANGES * (high - low)
    return np.clip(targets.astype(np.float64), low - reach, high + reach)
