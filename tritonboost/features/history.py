"""The order in which training rows become history to each other, and what each contributes.

A feature that uses the target is computed, in training, from earlier rows alone. With its own
target left in, or merely left out, the trees could read that target back from it.
"""

from dataclasses import dataclass

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.dataset import Dataset
from tritonboost.data.sampling import sample_rows
from tritonboost.features.derived import Recipe
from tritonboost_kernels.categorical.records import Timeline
from tritonboost_kernels.common.hashing.reference import Purpose, random_bits, stream_key

LEVELS = 16  # of a target statistic
_TOP_MARK = 15  # of the greatest numeric target
_N_STRETCHES = 32


@dataclass(frozen=True)
class Past:
    timeline: Timeline  # on the host
    classes: np.ndarray  # by time: the labels, or the halves or quarters of a numeric target
    n_classes: int
    recipes: list[Recipe]  # the statistics of each key

    def stretches(self, most: int) -> list[slice]:
        """The times up to about `most`, cut between queries. The early stretches are shorter."""
        units, n_rows = self.timeline.units, len(self.classes)
        cuts = min(most, n_rows) * np.arange(_N_STRETCHES + 1) ** 2 // _N_STRETCHES**2
        if units is not None:
            starts = np.append(np.flatnonzero(np.diff(units, prepend=-1)), n_rows)
            cuts = starts[np.searchsorted(starts, cuts)]
        bounds = np.unique(cuts).tolist()
        return list(map(slice, bounds[:-1], bounds[1:]))


def arrange_past(data: Dataset, seed: int, backend: Backend) -> Past:
    units = np.arange(data.n_rows, dtype=np.int32)
    if data.grouping is not None:
        units = to_host(data.grouping.query_of_rows(backend))
    # The hash is one to one, so only the rows of one query tie, and they stay together.
    noise = random_bits(stream_key(seed, Purpose.TIME), units).astype(np.int64)
    rows = to_host(backend.sort_keys(backend.upload(noise))[1]).astype(np.int32)

    targets, top = data.targets.take(rows, axis=1), 1
    if data.classes is None:
        top = min(_TOP_MARK, (2**31 - 1) // data.n_rows)  # so that all the hits fit an int32
        sample = sample_rows(data.n_rows, seed)
        marks = np.stack([_rank_marks(each, each[sample], top) for each in targets])
        classes, n_classes = marks[0].astype(np.intp) * 4 // (top + 1), 4
    else:
        classes, n_classes = targets[0].astype(np.intp), len(data.classes)
        marks = classes == np.arange(n_classes)[1 if n_classes == 2 else 0 :, None]
    priors = (0, 0.5, 1) if len(marks) == 1 else (0.5 if data.classes is None else 1 / n_classes,)
    recipes = [
        Recipe(channel, float(np.float32(prior * top)), scale=float(np.float32(LEVELS / top)))
        for channel in range(len(marks))
        for prior in priors
    ]
    timeline = Timeline(
        rows, marks.astype(np.uint8), None if data.grouping is None else units[rows]
    )
    return Past(timeline, classes, n_classes, [*recipes, Recipe(channel=-1)])


def _rank_marks(targets: np.ndarray, sample: np.ndarray, top: int) -> np.ndarray:
    """From 0 to `top` by rank, so that no outlier sways a category."""
    cuts = np.quantile(sample, np.arange(1, top + 1) / (top + 1), method="lower")
    ranks = np.searchsorted(cuts, targets, "left") + np.searchsorted(cuts, targets, "right")
    ranks += (targets > cuts[-1]).astype(np.intp) * 2  # a rare top value is set apart too
    low, high = ranks.min(), ranks.max()
    return (ranks - low) * top // max(high - low, 1)
