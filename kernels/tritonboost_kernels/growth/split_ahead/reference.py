"""NumPy reference for growing a tree by loss in few steps.

Growth by loss splits the one best leaf, and must score its children before it knows the next best.
That is a step for every leaf. Here a step also splits the leaves that are likely to be next, in a
larger *pool* of nodes, so that their children are scored by the time their turn comes. A node is
*reached* once growth by loss would have made it. It then gets the number that it would have there,
and in the end the reached nodes are exactly that tree.
"""

import numpy as np

from tritonboost_kernels.common.gain.reference import regularisation_of
from tritonboost_kernels.common.routing.reference import decode_candidate
from tritonboost_kernels.common.segments.reference import list_segments
from tritonboost_kernels.growth.split_nodes.reference import add_children, save_left_sums
from tritonboost_kernels.records import Level, Nodes, Regularisation, Segments

DOUBLINGS = 5  # of the number of ancestors that a node's promise takes in


def split_ahead(
    level: Level,
    left_sums: np.ndarray,
    rules: Regularisation,
    monotone: np.ndarray | None,
    pool: Nodes,
    numbers: np.ndarray,
    to_partition: Segments,
    child_sizes: np.ndarray,
    *,
    max_splits: int,
    max_leaves: int,
    max_depth: int,
) -> None:
    """Follow growth by loss until it needs a new split. Make that one and its likely successors.

    The arguments are those of `split_nodes`, and nothing is split once a tree is complete.

    - `pool`: the nodes, with a capacity from `2 * max_leaves - 1` to `MAX_POOL`.
    - `numbers`: int32 (trees, capacity). Each reached node's number, and -1 for the others. The
      root's must be 0.
    - `max_splits`: the most leaves to split in this step, up to `MAX_AHEAD`.
    """
    for tree in range(len(numbers)):
        save_left_sums(level, left_sums, pool, tree)
        n_nodes = 2 * int(pool.n_splits[tree]) + 1
        left, number = pool.left[tree, :n_nodes], numbers[tree, :n_nodes]
        gain, _ = decode_candidate(pool.best[tree, :n_nodes])
        ready = (gain > rules.min_gain[tree]) & (gain >= rules.gamma[tree])
        gain = np.where(ready & (pool.depth[tree, :n_nodes] < max_depth), gain, 0)

        chosen = np.zeros(0, np.intp)
        if (needed := _follow(left, gain, number, max_leaves)) is not None:
            promise = _weigh(gain, number, pool.parent[tree, :n_nodes])
            promise[needed] = np.inf
            leaves = np.flatnonzero((left == 0) & (promise > 0))
            n_missing = max_leaves - 1 - number.max() // 2
            # The pool must keep room for the splits that are missing, should every guess be wrong.
            n_spare = (numbers.shape[1] - n_nodes) // 2 - n_missing
            count = min(max_splits, n_missing, 1 + n_spare)
            chosen = np.sort(leaves[np.argsort(-promise[leaves], kind="stable")][:count])

        add_children(pool, tree, chosen, regularisation_of(rules, tree, np.float64), monotone)
        numbers[tree, n_nodes : n_nodes + 2 * len(chosen)] = -1
        list_segments(to_partition, tree, pool, chosen)
        child_sizes[tree, : len(chosen)] = 0


def _follow(left: np.ndarray, gain: np.ndarray, number: np.ndarray, max_leaves: int) -> int | None:
    """Number the nodes that can be reached. Returns the leaf that must be split next, if any."""
    for n_reached in range(number.max() + 1, 2 * max_leaves - 1, 2):
        waiting = np.flatnonzero((number >= 0) & ((left == 0) | (number[left] < 0)) & (gain > 0))
        if len(waiting) == 0:
            break
        best = waiting[np.lexsort((number[waiting], -gain[waiting]))[0]]
        if left[best] == 0:
            return int(best)
        number[left[best] : left[best] + 2] = n_reached, n_reached + 1
    return None


def _weigh(gain: np.ndarray, number: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """Each node's *promise*: the least gain on its path from the nearest reached node.

    Growth by loss comes to nodes in the order of their promise. Only the speed depends on that, so
    very long paths are cut short.
    """
    promise, above = gain.copy(), np.where(number < 0, parent, np.arange(len(gain)))
    for _ in range(DOUBLINGS):
        promise, above = np.minimum(promise, promise[above]), above[above]
    return promise


def keep_reached_nodes(pool: Nodes, numbers: np.ndarray, nodes: Nodes) -> None:
    """Copy the reached nodes of the `pool` to their `numbers` in `nodes`.

    Only the fields that `finish_trees` reads are written.
    """
    for tree, n_splits in enumerate(pool.n_splits):
        reached = np.flatnonzero(numbers[tree, : 2 * n_splits + 1] >= 0)
        number = numbers[tree, reached]
        for name in "depth", "split", "best", "sums", "bounds":
            getattr(nodes, name)[tree, number] = getattr(pool, name)[tree, reached]
        nodes.left[tree, number] = np.maximum(numbers[tree, pool.left[tree, reached]], 0)
        nodes.n_splits[tree], nodes.height[tree] = (
            number.max() // 2,
            pool.depth[tree, reached].max(),
        )
