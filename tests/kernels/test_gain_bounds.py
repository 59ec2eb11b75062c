"""Exact splits skip runs by bounds on their gains, so the bounds must hold, and be of use."""

import numpy as np
import pytest

from tritonboost_kernels.cases import Size
from tritonboost_kernels.common.gain.reference import split_gain
from tritonboost_kernels.exact.best_splits.bounds import bound_gains
from tritonboost_kernels.exact.entries import reference as entries
from tritonboost_kernels.exact.gradient_scan.kernel import scan_gradients
from tritonboost_kernels.exact.samples import exact_call
from tritonboost_kernels.records import TILE
from tritonboost_kernels.testing import to_device, under_configs

SIZE = Size(rows=8 * TILE + 5, features=2, nodes=2)
OPTIONS = [{}, {"missing": True, "constrained": True, "high": True}]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_kernels_ranges_contain_the_true_ones(options):
    scanned = exact_call("scan_gradients", Size(rows=TILE + 600, features=1, nodes=2), **options)
    true = exact_call("find_best_splits", Size(rows=TILE + 600, features=1, nodes=2), **options)
    low, high = true.arguments[2].ranges.T

    def check():
        (live := scanned.map(to_device)).run(scan_gradients)
        found_low, found_high = live.arguments[5].ranges.cpu().numpy().T
        assert (found_low <= low).all() and (found_high >= high).all() and (low < high).any()

    under_configs(check)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_no_split_gains_more_than_its_runs_bound_and_most_bounds_are_low(options):
    call = exact_call("find_best_splits", SIZE, **options)
    layout, columns, runs, gradients, _, rules, constraints, nodes, _ = call.arguments
    live = call.map(to_device).arguments
    bounds = bound_gains(live[0], live[2], live[5], live[6].monotone, live[7]).cpu().numpy()

    best = 0.0
    for feature, column in entries.each_column(layout, columns):
        node, derivatives = entries.read_rows(gradients, columns.row[column])
        own = entries.runs_of(layout, feature)
        direction = None if constraints.monotone is None else constraints.monotone[feature]
        for missing_left, order in entries.scans_of(layout, feature):
            passed = entries.running_sums(node[order], derivatives[:, order])
            left = nodes.sums[0].T[:, node[order]] - passed if missing_left else passed
            gain = split_gain(left, 0, node[order], rules, direction, nodes)[order]
            assert (gain <= bounds[missing_left, own].repeat(runs.size[own])).all()
            best = max(best, gain.max())
    assert (bounds[bounds > -np.inf] < best).mean() > 0.3
