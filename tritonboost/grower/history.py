"""The trees grown so far. They gather on the device, so the host need not wait for each round."""

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.model.trees import Trees
from tritonboost_kernels.common.routing.reference import decode_split
from tritonboost_kernels.records import GrownTrees

_RING_NODES = 1 << 21  # 59 MB


class History:
    def __init__(
        self, n_rounds: int, n_outputs: int, capacity: int, cuts: np.ndarray, backend: Backend
    ) -> None:
        self._length = max(min(n_rounds, _RING_NODES // (n_outputs * capacity)), 1)
        shape = self._length, n_outputs, capacity
        self.ring = GrownTrees(
            n_nodes=backend.zeros(shape[:2], np.int32),
            left=backend.zeros(shape, np.int32),
            split=backend.zeros(shape, np.int32),
            value=backend.zeros(shape, np.float32),
            gain=backend.zeros(shape, np.float64),
            cover=backend.zeros(shape, np.float64),
        )
        # The threshold of each boundary. Nothing lies below boundary 0.
        self._thresholds = np.insert(cuts, 0, -np.inf, axis=1)
        self._n_waiting = 0
        self._parts: list[Trees] = []

    def end_round(self) -> None:
        self._n_waiting += 1
        if self._n_waiting == self._length:
            self._parts.append(self._download())
            self._n_waiting = 0

    def trees(self) -> Trees:
        return Trees.concatenate([*self._parts, self._download()])

    def _download(self) -> Trees:
        sizes, *fields = (to_host(field[: self._n_waiting]) for field in self.ring)
        used = np.arange(self.ring.left.shape[2]) < sizes[..., None]
        left, split, value, gain, cover = (field[used] for field in fields)
        if not np.isfinite(value).all():
            raise ValueError(
                "Training overflowed float32. Lower learning_rate, or rescale y and sample_weight."
            )
        feature, missing_left, boundary = decode_split(split)
        return Trees(
            sizes=sizes.ravel().astype(np.int64),
            left=left,
            feature=feature,
            threshold=np.where(left > 0, self._thresholds[feature, boundary], np.float32(0)),
            default_left=missing_left.astype(np.uint8),
            value=value.astype(np.float64),
            gain=gain,
            cover=cover,
        )
