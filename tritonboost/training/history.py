"""The trees grown so far. They gather on the device, so the host need not wait for each round."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.features.catalogue import Catalogue
from tritonboost.grower.workspace import allocate_trees
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.trees import Trees
from tritonboost.parameters import Parameters
from tritonboost_kernels.common.routing.reference import decode_split
from tritonboost_kernels.records import GrownTrees

_RING_NODES = 1 << 21  # 67 MB


class History:
    def __init__(
        self,
        start: Ensemble,
        capacity: int,
        cuts: np.ndarray | None,
        catalogue: Catalogue | None,
        parameters: Parameters,
        backend: Backend,
        zero_columns: Sequence[int],
    ) -> None:
        self._zero_columns = zero_columns
        n_outputs = len(start.bias)
        self._length = max(min(parameters.n_estimators, _RING_NODES // (n_outputs * capacity)), 1)
        self.ring: GrownTrees | None = allocate_trees(
            (self._length, n_outputs, capacity), backend.zeros
        )
        # The threshold of each boundary. Nothing lies below boundary 0.
        self._thresholds = None if cuts is None else np.insert(cuts, 0, -np.inf, axis=1)
        self._rate = np.float32(parameters.learning_rate)
        self._start, self._parts, self._catalogue = start, [start.trees], catalogue
        self.n_rounds = self._n_fetched = start.n_rounds

    def end_round(self) -> None:
        self.n_rounds += 1
        if self.n_rounds % self._length == 0:
            self._fetch()

    def ensemble(self, n_rounds: int) -> Ensemble:
        self._fetch()
        self._parts = [Trees.concatenate(self._parts)]
        features = self._start.features if self._catalogue is None else self._catalogue.features
        return replace(self._start, trees=self._parts[0], features=features).between(0, n_rounds)

    def close(self) -> None:
        """Give up the device's memory, since a callback may keep its way to the trees."""
        self._fetch()
        self.ring = None

    def _fetch(self) -> None:
        if self.ring is None or self._n_fetched == self.n_rounds:
            return
        first = self._n_fetched % self._length
        waiting = slice(first, first + self.n_rounds - self._n_fetched)
        sizes = to_host(self.ring.n_nodes[waiting])
        used = np.arange(sizes.max()) < sizes[..., None]
        left, split, threshold, weight, gain, cover = (
            to_host(field[waiting, :, : used.shape[2]])[used] for field in self.ring[2:]
        )
        with np.errstate(over="ignore", invalid="ignore"):
            value = weight * self._rate + 0
        if not np.isfinite(value).all():
            raise ValueError(
                "Training overflowed float32, or the objective gave NaN. Lower learning_rate, or "
                "rescale y and sample_weight."
            )
        feature, missing_left, boundary = decode_split(split)
        if self._thresholds is not None:
            threshold = self._thresholds[feature, boundary]
        if self._catalogue is not None:
            feature = self._catalogue.number_features(feature, left > 0, sizes.ravel())
        follows_zero = (left > 0) & np.isin(feature, self._zero_columns)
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
        self._parts.append(trees.without_orphans() if self._thresholds is None else trees)
        self._n_fetched = self.n_rounds
