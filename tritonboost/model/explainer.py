"""SHAP values for the user's columns. `tritonboost_kernels.prediction.shap` gives the mathematics.

All derived features of one column are one player. A combination of columns is a player of its own,
whose value is then divided equally among them.
"""

import math

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.model.ensemble import Ensemble, share_among_columns
from tritonboost.model.evaluator import Evaluator
from tritonboost.model.trees import Trees
from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.prediction.shap.reference import POINTS, Paths
from tritonboost_kernels.records import Array

_MOST_STEPS = 1 << 28
_MOST_PLAYERS = 512  # different features on one path


class Explainer:
    """The root-to-leaf paths of some rounds of a model, prepared for path-dependent TreeSHAP.

    A *pass* takes the paths with one value in each leaf. Vector leaves need a pass for each output,
    and other trees a single one, in which a path's targets say whose it is.
    """

    def __init__(self, ensemble: Ensemble, rounds: range) -> None:
        per_round, read = ensemble.trees_per_round, ensemble.columns_read()
        players = {columns: index for index, columns in enumerate(dict.fromkeys(read))}
        self.rounds = rounds
        self.shares = share_among_columns(list(players), ensemble.columns.count)
        trees = ensemble.trees.between(rounds.start * per_round, rounds.stop * per_round)
        nodes = ensemble.forest.nodes[ensemble.forest.roots[rounds.start * per_round] :]
        output = np.repeat(np.arange(len(trees.sizes)) % per_round, trees.sizes)
        target = output * len(players) + np.array([players[each] for each in read])[trees.feature]

        # No value, nor any sum on the way to one, exceeds twice the sum of the largest leaves.
        by_pass = np.atleast_2d(trees.value.T)
        largest = np.abs(by_pass).max(axis=0) * (trees.left == 0)
        largest = np.maximum.reduceat(largest, trees.roots[:-1])
        self.scale = math.ldexp(1, min(60 - math.frexp(largest.sum())[1], 1000))
        leaves = np.flatnonzero(trees.left == 0)
        ends = leaves[trees.depths[leaves] > 0]
        values, *self._later_values = (own[ends] * self.scale for own in by_pass)
        self.paths, reach = _trace_paths(trees, leaves, nodes, target, values)  # of the first pass
        expected = [np.bincount(output[leaves], reach * own[leaves], per_round) for own in by_pass]
        self.expected = np.concatenate(expected) + (ensemble.bias if rounds.start == 0 else 0)
        self.outputs_per_pass = per_round

    def list_passes(self, backend: Backend) -> list[Paths]:
        """The paths of each pass on a device. They share all but their values."""
        paths = backend.upload_all(self.paths)
        return [paths, *(paths._replace(value=backend.upload(own)) for own in self._later_values)]

    def explain(self, evaluator: Evaluator) -> Array:
        """The SHAP values of the evaluator's rows, with the expected value as the last column.

        float64 (rows, columns + 1), or (rows, outputs, columns + 1) for several outputs.
        """
        backend, n_outputs = evaluator.backend, len(self.expected)
        n_players, n_columns = self.shares.shape
        passes = self.list_passes(backend)

        def compute(features: Array, forest: Forest, rows: slice) -> Array:
            sums = backend.zeros((n_outputs * n_players, len(features)), np.int64)
            for paths, own in zip(
                passes, sums.reshape(len(passes), -1, len(features)), strict=True
            ):
                if len(paths.value):
                    backend.ops.add_shap_values(features, forest, paths, own)
            values = np.empty((len(features), n_outputs, n_columns + 1))
            for output, own in enumerate(to_host(sums).reshape(n_outputs, n_players, -1)):
                values[:, output, :-1] = (self.shares.T @ (own / self.scale)).T
            values[:, :, -1] = self.expected
            values = values.reshape(len(features), -1)
            return values if evaluator.source.tensor is None else backend.upload(values)

        values = evaluator.map_blocks(
            compute, n_outputs * (n_columns + 1), np.float64, 2 * n_outputs * n_players
        )
        return values if n_outputs == 1 else values.reshape(len(values), n_outputs, n_columns + 1)


def _trace_paths(
    trees: Trees, leaves: np.ndarray, nodes: np.ndarray, target: np.ndarray, values: np.ndarray
) -> tuple[Paths, np.ndarray]:
    """Each leaf's path, and the share of the cover that reaches it.

    A root leaf has no path. `values` are those of the other leaves.
    """
    parents, has_path = trees.parents, trees.depths[leaves] > 0
    lengths = trees.depths[leaves[has_path]]
    first_step = np.cumsum(np.insert(lengths, 0, 0), dtype=np.int64)
    if first_step[-1] > _MOST_STEPS:
        raise ValueError(f"SHAP takes trees whose leaves' depths sum to at most {_MOST_STEPS:,}.")
    child = np.empty(first_step[-1], np.int64)
    node, step = leaves[has_path], first_step[:-1]
    while len(node):
        child[step], node = node, parents[node]
        goes_on = parents[node] != node
        node, step = node[goes_on], step[goes_on] + 1

    left = (np.repeat(trees.roots[:-1], trees.sizes) + trees.left)[parents]
    cover = np.maximum(trees.cover, 0)
    both = cover[left] + cover.take(left + 1, mode="clip")
    kept = np.divide(cover, both, np.full(len(both), 0.5), where=both > 0)

    key = np.repeat(np.arange(len(lengths)) << 32, lengths) | target[parents[child]]
    order = np.argsort(key, kind="stable")
    child, key = child[order], key[order]
    is_last = np.diff(key, append=-1) != 0
    share, reach = np.ones(len(child)), np.ones(len(leaves))
    share[is_last] = np.multiply.reduceat(kept[child], np.flatnonzero(np.roll(is_last, 1)))
    reach[has_path] = np.multiply.reduceat(share, first_step[:-1])
    rules = _choose_rules(np.add.reduceat(is_last, first_step[:-1], dtype=np.int32))
    return Paths(
        first_step, values, *rules[:2], nodes[parents[child]],
        (child != left[child]).astype(np.uint8), np.where(is_last, key, -1).astype(np.int32), share,
        *rules[2:],
    ), reach  # fmt: skip


def _choose_rules(n_players: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Choose a Gauss-Legendre rule for each path, by its number of players.

    Returns each path's first point and number of points, then all points and all weights.
    """
    if n_players.max(initial=0) > _MOST_PLAYERS:
        raise ValueError(f"SHAP takes at most {_MOST_PLAYERS} different features on a path.")
    n_points = -(-n_players // (2 * POINTS)) * POINTS
    sizes = np.arange(POINTS, n_points.max(initial=POINTS) + 1, POINTS)
    points, weights = np.hstack([np.polynomial.legendre.leggauss(size) for size in sizes.tolist()])
    first = (np.cumsum(sizes) - sizes)[n_points // POINTS - 1]
    return first.astype(np.int32), n_points.astype(np.int32), (points + 1) / 2, weights / 2
