"""The nodes of many trees, end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

NODE_FIELDS: dict[str, type[np.generic]] = {
    "left": np.int32,
    "feature": np.int32,
    "threshold": np.float32,
    "default_left": np.uint8,
    "value": np.float64,
    "gain": np.float64,
    "cover": np.float64,
}


@dataclass(frozen=True, eq=False)
class Trees:
    """An array for each node field, over all trees. `docs/model-file.md` describes the fields."""

    sizes: np.ndarray  # int64: the nodes in each tree
    left: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    default_left: np.ndarray
    value: np.ndarray
    gain: np.ndarray
    cover: np.ndarray

    @staticmethod
    def empty() -> "Trees":
        """An instance without trees."""
        return Trees(*(np.zeros(0, dtype) for dtype in (np.int64, *NODE_FIELDS.values())))

    @staticmethod
    def concatenate(parts: Sequence["Trees"]) -> "Trees":
        """Join the trees of all `parts`, in order."""
        if len(filled := [part for part in parts if len(part.sizes)]) == 1:
            return filled[0]
        names = ["sizes", *NODE_FIELDS]
        return Trees(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def between(self, start: int, stop: int) -> "Trees":
        """Trees `start` to `stop - 1`, as views of these arrays."""
        nodes = slice(self.sizes[:start].sum(), self.sizes[:stop].sum())
        return Trees(self.sizes[start:stop], *(getattr(self, name)[nodes] for name in NODE_FIELDS))

    def without_orphans(self) -> "Trees":
        """Drop the nodes that pruning cut off, all of which are leaves."""
        roots = self.roots
        root, is_split = np.repeat(roots[:-1], self.sizes), self.left > 0
        left = (root + self.left)[is_split]
        is_kept = np.zeros(len(root), bool)
        is_kept[roots[:-1]] = is_kept[left] = is_kept[left + 1] = True
        place = np.cumsum(np.insert(is_kept, 0, False))
        fields = {name: getattr(self, name)[is_kept] for name in NODE_FIELDS}
        fields["left"][is_split[is_kept]] = place[left] - place[root[is_split]]
        return Trees(np.diff(place[roots]), **fields)

    @property
    def roots(self) -> np.ndarray:
        """int64 (trees + 1,): each tree's first node, then the number of nodes."""
        return np.cumsum(np.insert(self.sizes, 0, 0))

    @cached_property
    def parents(self) -> np.ndarray:
        """Each node's parent, as an index into all nodes. A root is its own parent."""
        parent, is_split = np.arange(len(self.left)), self.left > 0
        left = (np.repeat(self.roots[:-1], self.sizes) + self.left)[is_split]
        parent[left] = parent[left + 1] = np.flatnonzero(is_split)
        return parent

    @cached_property
    def depths(self) -> np.ndarray:
        """int32 (nodes,): each node's depth. Pointer jumping takes few steps even on a chain."""
        above = self.parents
        depth = (above != np.arange(len(above))).astype(np.int32)
        while (further := depth[above]).any():
            depth, above = depth + further, above[above]
        return depth
