"""The nodes of many trees, end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
    value: np.ndarray  # (nodes,), or (nodes, outputs) if the leaves are vectors
    gain: np.ndarray
    cover: np.ndarray

    @staticmethod
    def empty() -> "Trees":
        """An instance without trees."""
        return Trees(*(np.zeros(0, dtype) for dtype in (np.int64, *NODE_FIELDS.values())))

    @staticmethod
    def concatenate(parts: Sequence["Trees"]) -> "Trees":
        """Join the trees of all `parts`, in order. Leaves stay vectors only if all are."""
        if len(parts := [part for part in parts if len(part.sizes)]) < 2:
            return parts[0] if parts else Trees.empty()
        if not all(part.has_vector_leaves for part in parts):
            parts = [part.with_scalar_leaves() for part in parts]
        names = ["sizes", *NODE_FIELDS]
        return Trees(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @property
    def has_vector_leaves(self) -> bool:
        """Whether each tree serves all outputs, with a value for each in every leaf."""
        return self.value.ndim == 2

    def with_scalar_leaves(self) -> "Trees":
        """The same predictions from a tree for each output. Those share the gains and covers."""
        if not self.has_vector_leaves:
            return self
        n_outputs = self.value.shape[1]
        sizes = np.repeat(self.sizes, n_outputs)
        tree = np.repeat(np.arange(len(sizes)), sizes)
        node = (
            np.arange(len(tree)) - (np.cumsum(sizes) - sizes)[tree] + self.roots[tree // n_outputs]
        )
        fields = {name: getattr(self, name)[node] for name in NODE_FIELDS if name != "value"}
        shared = {name: fields[name] / n_outputs for name in ("gain", "cover")}
        return Trees(sizes, value=self.value[node, tree % n_outputs], **fields | shared)

    def with_summed_covers(self) -> "Trees":
        """The same trees, in which an inner node's cover is the sum of its children's."""
        cover, inner = self.cover.copy(), np.flatnonzero(self.left)
        inner = inner[np.argsort(-self.depths[inner], kind="stable")]
        left = np.repeat(self.roots[:-1], self.sizes) + self.left
        for level in np.split(inner, np.flatnonzero(np.diff(self.depths[inner])) + 1):
            cover[level] = cover[left[level]] + cover[left[level] + 1]
        return replace(self, cover=cover)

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
        parent, splits = np.arange(len(self.left)), np.flatnonzero(self.left > 0)
        left = (np.repeat(self.roots[:-1], self.sizes) + self.left)[splits]
        parent[left] = parent[left + 1] = splits
        return parent

    @cached_property
    def depths(self) -> np.ndarray:
        """int32 (nodes,): each node's depth. Pointer jumping takes few steps even on a chain."""
        above = self.parents
        depth = (above != np.arange(len(above))).astype(np.int32)
        while (further := depth[above]).any():
            depth, above = depth + further, above[above]
        return depth
