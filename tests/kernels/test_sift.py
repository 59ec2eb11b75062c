"""Sifting against a walk of each row, in trees as large as a byte can number."""

import numpy as np
import pytest

from replacing import references, replacing_ops
from tables import make_estimator, make_table
from tritonboost_kernels.testing import checked


def find_node(bins, nodes, row):
    node = 0
    while left := nodes.left[0, node]:
        split = nodes.split[0, node]
        position = bins.by_row[row, split >> 9]
        node = left + (position >= split % 256 and not (position == 255 and split & 256))
    return node


def fit(**parameters):
    X, y = make_table(n_rows=1500, n_features=4, missing=0.2)
    make_estimator(n_estimators=2, max_depth=8, precision="fast", **parameters).fit(X, y)


@pytest.mark.parametrize("parameters", [{"subsample": 0.6}, {"grow_policy": "symmetric"}], ids=str)
def test_the_lighter_childs_sampled_rows_are_listed(parameters):
    depths = []

    def check(bins, nodes, segments, gradients, row_nodes, child_sizes, depth):
        references.sift_rows(bins, nodes, segments, gradients, row_nodes, child_sizes, depth=depth)
        reached = np.array([find_node(bins, nodes, row) for row in range(len(bins.by_row))])
        np.testing.assert_array_equal(row_nodes[0], reached)
        for index, parent in enumerate(segments.node[0, : segments.size[0]]):
            left = nodes.left[0, parent]
            lighter = min(left, left + 1, key=lambda child: nodes.sums[0, child, 1])
            rows = np.flatnonzero((reached == lighter) & (gradients.pairs[0] != 0))
            entries = gradients.entries[0, segments.start[0, index] : segments.stop[0, index]]
            listed = entries[: child_sizes[0, index, 0]]
            assert sorted(listed & 0xFFFFFFFF) == rows.tolist()
            assert (listed >> 48).sum() == nodes.sums[0, lighter, 0]
        depths.append(depth)

    with replacing_ops(sift_rows=check):
        fit(**parameters)
    assert depths == 2 * list(range(7))


def test_kernel_equals_reference_with_255_nodes():
    def check(bins, nodes, *rest, depth):
        sift = checked("sift_rows") if depth == 6 else references.sift_rows
        sift(bins, nodes, *rest, depth=depth)
        assert nodes.n_splits[0] == 2 ** (depth + 1) - 1

    with replacing_ops(sift_rows=check):
        fit(grow_policy="symmetric", min_child_weight=0)
