"""The order in which training rows become history to each other, and what each contributes.

A feature that uses the target is computed, in training, from earlier rows alone. With its own
target left in, or merely left out, the trees could read that target back from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.dataset import Dataset
from tritonboost.data.sampling import sample_rows
from tritonboost.features.derived import Recipe
from tritonboost_kernels.categorical.records import COUNT_LEVELS, Timeline
from tritonboost_kernels.common.hashing.reference import Purpose, random_bits, stream_key
from tritonboost_kernels.ranking.groups import rows_at

LEVELS = 16  # of a target statistic
# Of one whose target is so lopsided that every label would fall in the first or last of those.
_FINE_LEVELS, _LOPSIDED = 254, 1 / 8
_TOP_MARK = 15  # of the greatest numeric target
_N_STRETCHES = 32


@dataclass(frozen=True)
class Past:
    timeline: Timeline  # on the host
    classes: np.ndarray  # (targets, times): the labels, or the quarters of a numeric target
    n_classes: int
    recipes: list[Recipe]  # the statistics of each key

    def stretches(self, most: int) -> list[slice]:
        """The times up to about `most`, cut between queries. The early stretches are shorter."""
        units, n_rows = self.timeline.units, len(self.timeline.rows)
        cuts = min(most, n_rows) * np.arange(_N_STRETCHES + 1) ** 2 // _N_STRETCHES**2
        if units is not None:
            starts = np.append(np.flatnonzero(np.diff(units, prepend=-1)), n_rows)
            cuts = starts[np.searchsorted(starts, cuts)]
        bounds = np.unique(cuts).tolist()
        return list(map(slice, bounds[:-1], bounds[1:]))


def arrange_past(data: Dataset, seed: int, backend: Backend) -> Past:
    units = np.arange(data.n_rows, dtype=np.int32)
    # With most rows in one query, too few would have an earlier query to learn from.
    by_query = (
        data.grouping is not None and 2 * data.ranked.queries.groups.sizes.max() <= data.n_rows
    )
    if by_query:
        units = to_host(data.ranked.query_of_rows(backend))
    # The hash is one to one, so only the rows of one query tie, and they stay together.
    noise = random_bits(stream_key(seed, Purpose.TIME), units).astype(np.int64)
    rows = to_host(backend.sort_keys(backend.upload(noise))[1]).astype(np.int32)

    targets, top = _targets_to_count(data).take(rows, axis=1), 1
    if data.classes is None:
        top = min(_TOP_MARK, (2**31 - 1) // data.n_rows)  # so that all the hits fit an int32
        sample = sample_rows(data.n_rows, seed)
        marks = np.stack([_rank_marks(each, each[sample], top) for each in targets])
        classes, n_classes = marks.astype(np.intp) * 4 // (top + 1), 4
    else:
        classes, n_classes = targets.astype(np.intp), len(data.classes)
        marks = classes == np.arange(n_classes)[1 if n_classes == 2 else 0 :, None]
    priors = (0, 0.5, 1) if len(marks) == 1 else (0.5 if data.classes is None else 1 / n_classes,)
    recipes = [
        recipe
        for channel, hits in enumerate(marks.sum(axis=1, dtype=np.int64).tolist())
        for recipe in _list_recipes(channel, priors, hits / (top * data.n_rows), top)
    ]
    timeline = Timeline(rows, marks.astype(np.uint8), units[rows] if by_query else None)
    return Past(timeline, classes, n_classes, [*recipes, Recipe(channel=-1)])


def highest_level(recipe: Recipe) -> int:
    if recipe.channel < 0:
        return COUNT_LEVELS
    return LEVELS if recipe.strength == 1 else _FINE_LEVELS


def _list_recipes(channel: int, priors: Sequence[float], rate: float, top: int) -> list[Recipe]:
    """`rate` is the share of hits among all rows."""
    settings = [(prior, 1.0, LEVELS) for prior in priors]
    if 0 < (rarer := min(rate, 1 - rate)) < _LOPSIDED:
        strength = 0.5 / rarer  # a label's own rows count once they could have shown a rare one
        settings[len(settings) // 2] = rate * strength, strength, _FINE_LEVELS
    return [
        Recipe(channel, *np.array([prior * top, strength, 0, levels / top], "f").tolist())
        for prior, strength, levels in settings
    ]


def _targets_to_count(data: Dataset) -> np.ndarray:
    """Given pairs with no y, each row's share of wins."""
    queries = None if data.grouping is None else data.grouping.queries
    if queries is None or queries.groups.pairs is None or data.targets.any():
        return data.targets
    pairs = rows_at(queries, queries.groups.pairs)
    wins, losses = (np.bincount(each, minlength=data.n_rows) for each in pairs.T)
    return ((wins + 0.5) / (wins + losses + 1))[None]


def _rank_marks(targets: np.ndarray, sample: np.ndarray, top: int) -> np.ndarray:
    """From 0 to `top` by rank, so that no outlier sways a category."""
    cuts = np.quantile(sample, np.arange(1, top + 1) / (top + 1), method="lower")
    ranks = np.searchsorted(cuts, targets, "left") + np.searchsorted(cuts, targets, "right")
    ranks += (targets > cuts[-1]).astype(np.intp) * 2  # a rare top value is set apart too
    low, high = ranks.min(), ranks.max()
    return (ranks - low) * top // max(high - low, 1)
