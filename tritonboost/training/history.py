"""The trees grown so far. They gather on the device, so the host need not wait for each round."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.backends.threads import call_in_threads
from tritonboost.features.numbering import Numbering
from tritonboost.grower.methods import ReadThresholds
from tritonboost.grower.workspace import allocate_trees
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.trees import Trees
from tritonboost_kernels.common.routing.reference import decode_split
from tritonboost_kernels.records import GrownTrees

_RING_NODES = 1 << 21  # 67 MB
_LEAST_DUE_NODES = 1 << 14  # of a run. With fewer, the calls would cost more than the decoding


@dataclass(frozen=True)
class TreeDecoder:
    """Turns trees as growers leave them into those of a model. It holds no device memory."""

    rates: np.ndarray  # float32 (rounds,): the learning rate of each of the fit's rounds
    read_thresholds: ReadThresholds
    drops_orphans: bool  # whether the trees hold nodes that pruning has cut off
    numbering: Numbering
    zero_columns: Sequence[int]  # in which a missing value goes the way of zero
    has_vector_leaves: bool = False  # then all fields but `weight` hold only a round's first tree

    def decode(self, rounds: GrownTrees, places: np.ndarray, first: int) -> Trees:
        """The fit's rounds from `first` on, out of host arrays (rounds, trees, ...).

        `places`, (rounds, outputs), has the flat index of each of the run's trees in those.
        """
        sizes, capacity = rounds.n_nodes.take(places), rounds.left.shape[2]
        shifts = places.ravel() * capacity - (np.cumsum(sizes) - sizes.ravel())
        nodes = np.repeat(shifts, sizes.ravel()) + np.arange(sizes.sum())
        rates = np.repeat(self.rates[first : first + len(sizes)], sizes.sum(axis=1))
        left, split, threshold, weight, gain, cover = (field.take(nodes) for field in rounds[2:])
        if self.has_vector_leaves:
            weight, rates = rounds.weight[nodes // capacity, :, nodes % capacity], rates[:, None]
        with np.errstate(over="ignore", invalid="ignore"):
            value = weight * rates + 0
        if not np.isfinite(value).all():
            raise ValueError(
                "Training overflowed float32, or the objective gave NaN. Lower learning_rate, or "
                "rescale y and sample_weight."
            )
        feature, missing_left, boundary = decode_split(split)
        threshold = self.read_thresholds(feature, boundary, threshold)
        feature = self.numbering.renumber(feature, left > 0, sizes.ravel())
        if len(self.zero_columns):
            follows_zero = (left > 0) & np.isin(feature, self.zero_columns)
            missing_left = np.where(follows_zero, threshold > 0, missing_left)
        trees = Trees(
            sizes=sizes.ravel().astype(np.int64),
            left=left,
            feature=feature,
            threshold=np.where(left > 0, threshold, np.float32(0)),
            default_left=missing_left.astype(np.uint8),
            value=value.astype(np.float64),
            gain=gain,
            cover=cover,
        )
        if self.has_vector_leaves:
            return trees.with_summed_covers()
        return trees.without_orphans() if self.drops_orphans else trees


def encode_last_tree(model: Ensemble) -> GrownTrees:
    """The leaves of a model's last tree as `choose_directions` reads them, on the host.

    It is a bare root unless the model has vector leaves.
    """
    n_outputs, n_trees = len(model.bias), len(model.trees.sizes)
    last = model.trees.between(n_trees - 1, n_trees) if n_trees else model.trees
    n_nodes = len(last.left) if last.has_vector_leaves else 0
    tree = allocate_trees((n_outputs, max(n_nodes, 1)), np.zeros)
    tree.n_nodes[:] = max(n_nodes, 1)
    if n_nodes:
        tree.left[:], tree.cover[:], tree.weight[:] = last.left, last.cover, last.value.T
    return tree


class History:
    """One run's trees on the host."""

    def __init__(self, start: Ensemble, decoder: TreeDecoder) -> None:
        self._start, self._parts, self._decoder = start, [start.trees], decoder
        self.has_vector_leaves = decoder.has_vector_leaves
        self.n_rounds = start.n_rounds  # that belong to the model, whether fetched or not
        self.n_fetched = start.n_rounds

    def add(self, rounds: GrownTrees, places: np.ndarray) -> None:
        """Take the next rounds from the device's copy. The arguments are as in `decode`."""
        first = self.n_fetched - self._start.n_rounds
        self._parts.append(self._decoder.decode(rounds, places, first))
        self.n_fetched += len(places)

    def ensemble(self, n_rounds: int) -> Ensemble:
        """The model of the first `n_rounds` fetched rounds, those of `start` included."""
        self._parts = [Trees.concatenate(self._parts)]
        features = self._decoder.numbering.features
        return replace(self._start, trees=self._parts[0], features=features).between(0, n_rounds)


class TreeRing:
    """The recent rounds of some runs on the device, from where they go to the runs' histories."""

    def __init__(
        self, histories: Sequence[History], n_rounds: int, trees: GrownTrees, backend: Backend
    ) -> None:
        """For up to `n_rounds` more rounds, each of which has arrays like `trees`."""
        n_trees, capacity = trees.left.shape
        self.length = max(min(n_rounds, _RING_NODES // (n_trees * capacity)), 1)
        self.trees = allocate_trees((self.length, n_trees, capacity), backend.zeros)
        self._histories, self.n_issued = histories, histories[0].n_rounds
        self._backend = backend
        self._collected: tuple[int, GrownTrees] | None = None  # with the first round's number

    @property
    def room(self) -> int:
        """How many rounds may be issued before the ring must be fetched."""
        return self.length - self.n_issued % self.length

    @property
    def is_due(self) -> bool:
        """Whether the ring is full, or holds enough rounds to be worth decoding."""
        n_waiting = max(each.n_rounds - each.n_fetched for each in self._histories)
        n_nodes = n_waiting * math.prod(self.trees.left.shape[1:]) // len(self._histories)
        return self.room == self.length or n_nodes >= _LEAST_DUE_NODES

    def collect(self) -> None:
        """Copy the accepted rounds that some history lacks to the host, for `decode`."""
        if not (waiting := [each for each in self._histories if each.n_fetched < each.n_rounds]):
            return
        first = min(each.n_fetched for each in waiting)
        stop = max(each.n_rounds for each in waiting)
        places = slice(first % self.length, first % self.length + stop - first)
        trees, borrow = self.trees, self._backend.borrow
        if self._histories[0].has_vector_leaves:  # the other outputs' trees are copies
            trees = GrownTrees(*(field[:, :1] for field in trees))._replace(weight=trees.weight)
        sizes, heights = (borrow(field[places]) for field in trees[:2])
        nodes = (borrow(field[places, :, : sizes.max()]) for field in trees[2:])
        self._collected = first, GrownTrees(sizes, heights, *nodes)

    def decode(self) -> None:
        """Give each history its part of the collected rounds. That needs nothing of the device."""
        if self._collected is None:
            return
        (first, rounds), self._collected = self._collected, None
        places = np.arange(rounds.n_nodes.size).reshape(len(rounds.left), len(self._histories), -1)
        jobs = [
            partial(each.add, rounds, places[each.n_fetched - first : each.n_rounds - first, run])
            for run, each in enumerate(self._histories)
            if each.n_fetched < each.n_rounds
        ]
        call_in_threads(jobs)

    def fetch(self) -> None:
        """Give each history the rounds that it has accepted and lacks."""
        self.decode()
        self.collect()
        self.decode()

    def close(self) -> None:
        """Give up the device's memory, since a callback may keep its way to the trees."""
        self.fetch()
        del self.trees
