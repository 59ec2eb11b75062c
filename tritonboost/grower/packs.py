"""Candidate combinations, built and scored a pack at a time within a limit on memory.

A pack is a small binned table with the statistics of a few keys. Which keys share a pack, and which
packs stay cached, changes only how long scoring takes.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tritonboost.features.counting import Counted, KeyCounter
from tritonboost.features.derived import Key
from tritonboost.grower.context import Context
from tritonboost.grower.plan import Step
from tritonboost.grower.workspace import Workspace
from tritonboost_kernels.categorical.records import CATEGORY
from tritonboost_kernels.records import N_BINS, Array, Bins, Constraints, padded_width

_MOST_KEYS = 16
_SMALL_ARRAYS_BYTES = 4 << 20  # and what an allocator adds by rounding up


class Pack(NamedTuple):
    keys: tuple[Key, ...]
    bins: Bins
    n_distinct: list[int]  # of each key


class Packs:
    def __init__(
        self,
        context: Context,
        counter: KeyCounter,
        count: Callable[[Key], Counted],
        n_candidates: int,
        limit: int | None,
    ) -> None:
        """A base has at most `n_candidates`."""
        self._backend, self._counter, self._count = context.backend, counter, count
        backend, n_open, per_key = context.backend, context.plan.max_open, len(counter.recipes)

        def needed_bytes(n_keys: int) -> int:
            width = padded_width(n_keys * per_key)
            scoring = (n_open + 1) * width * (N_BINS * 20 + 16)
            return counter.scratch_bytes + counter.n_rows * width + scoring + _SMALL_ARRAYS_BYTES

        if limit is None:
            limit = max(min(backend.workers.gather(backend.spare_bytes())), needed_bytes(1))
        if limit < needed_bytes(1):
            raise ValueError(
                f"ctr_memory_limit is {limit:,} bytes, but one combination needs "
                f"{needed_bytes(1):,}. Raise it, or set max_ctr_complexity=1."
            )
        most = max(size for size in range(1, _MOST_KEYS + 1) if needed_bytes(size) <= limit)
        self._n_keys = -(
            -n_candidates // -(-n_candidates // most)
        )  # the fewest packs, of even size
        self._n_features, width = self._n_keys * per_key, padded_width(self._n_keys * per_key)
        pack_bytes = counter.n_rows * width + _SMALL_ARRAYS_BYTES // 2
        self._capacity = 1 + (limit - needed_bytes(self._n_keys)) // pack_bytes
        self._cache: OrderedDict[tuple[Key, ...], Pack] = OrderedDict()

        candidates = 1, N_BINS, self._n_features
        self._histograms = backend.zeros((n_open, 1, N_BINS, 2, width), np.int64)
        self._left_sums = backend.zeros((1, n_open, self._n_features, 2), np.int64)
        self._gains = backend.zeros((1, n_open, *candidates), np.float32)
        self._totals = backend.zeros((1, *candidates), np.float64)
        self._zeros = backend.zeros(self._n_features, np.int32)
        self._constraints = Constraints(None if context.monotone is None else self._zeros, None)

    def divide(self, keys: Sequence[Key]) -> Iterator[tuple[Key, ...]]:
        return (
            tuple(keys[first : first + self._n_keys]) for first in range(0, len(keys), self._n_keys)
        )

    def fetch(self, keys: tuple[Key, ...]) -> Pack:
        """The caller must have let go of any other pack, which may have to make room."""
        if keys not in self._cache:
            if len(self._cache) == self._capacity:
                self._cache.popitem(last=False)
            self._cache[keys] = self._build(keys)
        self._cache.move_to_end(keys)
        return self._cache[keys]

    def end_tree(self) -> None:
        """Other trees seldom repeat this one's tests."""
        for keys in [
            keys for keys in self._cache if any(part.kind != CATEGORY for part in keys[0])
        ]:
            del self._cache[keys]

    def score(
        self,
        pack: Pack,
        factors: np.ndarray,
        space: Workspace,
        step: Step,
        best: Array,
        resume: bool,
    ) -> None:
        """Put in `best` the pack's best candidate for the open nodes. `factors` are by key."""
        backend, histograms = self._backend, self._histograms[step.slots]
        weights = np.zeros((self._n_keys, len(self._counter.recipes)), np.float32)
        weights[: len(factors)] = factors[:, None]
        backend.ops.build_histograms(pack.bins, space.gradients, space.to_build, histograms)
        backend.workers.all_reduce(histograms)
        backend.ops.scan_histograms(
            histograms, pack.bins, space.level, space.rules, self._constraints, space.nodes,
            self._left_sums, self._gains, max_open=step.n_open, n_kept=0,
        )  # fmt: skip
        backend.ops.sum_level_gains(
            self._gains,
            space.level,
            backend.upload(weights.ravel()),
            self._totals,
            best,
            resume=resume,
        )

    def _build(self, keys: tuple[Key, ...]) -> Pack:
        counter, backend, per_key = self._counter, self._backend, len(self._counter.recipes)
        by_row, n_distinct = (
            backend.zeros((counter.n_own_rows, padded_width(self._n_features)), np.uint8),
            [],
        )
        for index, key in enumerate(keys):
            counter.write(counted := self._count(key), by_row[:, index * per_key :])
            n_distinct.append(counted.n_distinct)
            del counted  # before the next one takes its memory
        n_cuts = np.zeros((self._n_keys, per_key), np.int32)
        n_cuts[: len(keys)] = counter.highest
        by_column = by_row[:, : self._n_features].T
        return Pack(
            keys, Bins(by_row, by_column, backend.upload(n_cuts.ravel()), self._zeros), n_distinct
        )
