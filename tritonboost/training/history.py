"""The trees grown so far. They gather on the device, so the host need not wait for each round."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.features.numbering import Numbering
from tritonboost.grower.methods import ReadThresholds
from tritonboost.grower.workspace import allocate_trees
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.trees import Trees
from tritonboost_kernels.common.routing.reference import decode_split
from tritonboost_kernels.records import GrownTrees

_RING_NODES = 1 << 21  # 67 MB


@dataclass(frozen=True)
class TreeDecoder:
    """Turns trees as growers leave them into those of a model. It holds no device memory."""

    learning_rate: float
    read_thresholds: ReadThresholds
    drops_orphans: bool  # whether the trees hold nodes that pruning has cut off
    numbering: Numbering
    zero_columns: Sequence[int]  # in which a missing value goes the way of zero

    def decode(self, rounds: GrownTrees) -> Trees:
        """Fetch some rounds from the device. Their arrays are (rounds, outputs, ...)."""
        sizes = to_host(rounds.n_nodes)
        used = np.arange(sizes.max()) < sizes[..., None]
        left, split, threshold, weight, gain, cover = (
            to_host(field[:, :, : used.shape[2]])[used] for field in rounds[2:]
        )
        with np.errstate(over="ignore", invalid="ignore"):
            value = weight * np.float32(self.learning_rate) + 0
        if not np.isfinite(value).all():
            raise ValueError(
                "Training overflowed float32, or the objective gave NaN. Lower learning_rate, or "
                "rescale y and sample_weight."
            )
        feature, missing_left, boundary = decode_split(split)
        threshold = self.read_thresholds(feature, boundary, threshold)
        feature = self.numbering.renumber(feature, left > 0, sizes.ravel())
        follows_zero = (left > 0) & np.isin(feature, self.zero_columns)
        trees = Trees(
            sizes=sizes.ravel().astype(np.int64),
            left=left,
            feature=feature,
            threshold=np.where(left > 0, threshold, np.float32(0)),
            default_left=np.where(follows_zero, threshold > 0, missing_left).astype(np.uint8),
            value=value.astype(np.float64),
            gain=gain,
            cover=cover,
        )
        return trees.without_orphans() if self.drops_orphans else trees


class History:
    """A ring of recent rounds on the device, and all earlier ones on the host."""

    def __init__(
        self, start: Ensemble, n_rounds: int, capacity: int, decoder: TreeDecoder, backend: Backend
    ) -> None:
        """For up to `n_rounds` rounds after those of `start`, of trees of `capacity` nodes."""
        n_outputs = len(start.bias)
        self._length = max(min(n_rounds, _RING_NODES // (n_outputs * capacity)), 1)
        self.ring = allocate_trees((self._length, n_outputs, capacity), backend.zeros)
        self._start, self._parts, self._decoder = start, [start.trees], decoder
        self.n_rounds = self._n_fetched = start.n_rounds

    def end_round(self) -> None:
        """Count a round that was issued, and empty the ring if that round fills it."""
        self.n_rounds += 1
        if self.n_rounds % self._length == 0:
            self._fetch()

    def ensemble(self, n_rounds: int) -> Ensemble:
        """The model of the first `n_rounds` rounds, those of `start` included."""
        self._fetch()
        self._parts = [Trees.concatenate(self._parts)]
        features = self._decoder.numbering.features
        return replace(self._start, trees=self._parts[0], features=features).between(0, n_rounds)

    def close(self) -> None:
        """Give up the device's memory, since a callback may keep its way to the trees."""
        self._fetch()
        del self.ring

    def _fetch(self) -> None:
        if self._n_fetched < self.n_rounds:
            first = self._n_fetched % self._length
            waiting = slice(first, first + self.n_rounds - self._n_fetched)
            rounds = GrownTrees(*(field[waiting] for field in self.ring))
            self._parts.append(self._decoder.decode(rounds))
            self._n_fetched = self.n_rounds
