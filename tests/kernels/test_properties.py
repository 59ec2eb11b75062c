"""What must hold for any input, tried on seeded random ones."""

import math

import numpy as np
import pytest

from replacing import references, replacing_ops
from tables import make_estimator, make_table, saved_trees
from tritonboost_kernels.common.exact_sum.reference import add_terms, read_sum
from tritonboost_kernels.common.hashing.reference import random_bits, shuffle
from tritonboost_kernels.common.routing.reference import (
    decode_candidate,
    encode_candidate,
    encode_split,
)
from tritonboost_kernels.testing import checked

pytestmark = pytest.mark.parametrize("seed", range(8))


def random_fit(seed):
    rng = np.random.default_rng(seed)
    X, y = make_table(
        n_rows=rng.integers(2, 400), n_features=rng.integers(1, 20), missing=rng.choice([0, 0.4]),
        levels=rng.choice([0, 3]), seed=seed,
    )  # fmt: skip
    return make_estimator(
        n_estimators=2, max_depth=rng.integers(1, 7), max_leaves=rng.choice([0, 2, 9]),
        grow_policy=["depthwise", "lossguide", "symmetric"][seed % 3], random_state=seed,
        subsample=rng.choice([0.6, 1]),
        precision=rng.choice(["fast", "high"]), max_bin=rng.integers(2, 257),
    ).fit(X, y)  # fmt: skip


def test_every_feature_of_a_histogram_sums_to_its_node(seed):
    def check(histograms, bins, level, rules, constraints, nodes, *rest, **options):
        for index in range(level.size[0]):
            sums, sibling = histograms[level.slot[0, index], 0], level.sibling_slot[0, index]
            sums = (sums if sibling < 0 else sums - histograms[sibling, 0])[..., : len(bins.n_cuts)]
            assert (nodes.sums[0, level.node[0, index]] == sums.sum(axis=0).T).all()
        references.scan_histograms(
            histograms, bins, level, rules, constraints, nodes, *rest, **options
        )

    with replacing_ops(scan_histograms=check):
        random_fit(seed)


def test_the_order_of_rows_within_a_node_changes_nothing(seed):
    def shuffled(bins, gradients, to_build, histograms):
        for start, stop in zip(
            to_build.start[0, : to_build.size[0]], to_build.stop[0], strict=False
        ):
            np.random.default_rng(seed).shuffle(gradients.entries[0, start:stop])
        references.build_histograms(bins, gradients, to_build, histograms)

    expected = saved_trees(random_fit(seed))
    with replacing_ops(build_histograms=shuffled):
        assert saved_trees(random_fit(seed)) == expected


def test_a_partition_keeps_every_entry(seed):
    def check(bins, nodes, segments, entries, child_sizes, **options):
        references.partition_rows(bins, nodes, segments, entries, child_sizes, **options)
        for index in range(segments.size[0]):
            places = np.arange(segments.start[0, index], segments.stop[0, index])
            moved = (places + len(bins.by_row)) % entries.shape[1]
            assert sorted(entries[0, places]) == sorted(entries[0, moved])
            assert child_sizes[0, index].sum() == len(places)

    with replacing_ops(partition_rows=check):
        random_fit(seed)


def test_candidates_sort_by_gain_and_decode_to_themselves(seed):
    rng = np.random.default_rng(seed)
    gain = np.exp(rng.uniform(-80, 80, 1000)).astype(np.float32)
    split = encode_split(*rng.integers(0, [2**21, 2, 256], (1000, 3)).T)
    candidate = encode_candidate(gain, split)
    np.testing.assert_array_equal(gain[candidate.argsort()], np.sort(gain))
    np.testing.assert_array_equal(decode_candidate(candidate), (gain, split))


def test_a_shuffle_is_a_permutation_without_favourites(seed):
    length = int(np.random.default_rng(seed).integers(1, 40))
    keys = random_bits(seed, np.arange(4000))[:, None]
    places = shuffle(keys, np.arange(length), length)
    assert (np.sort(places, axis=1) == np.arange(length)).all()
    assert np.abs(places.mean(axis=0) - (length - 1) / 2).max() < 0.025 * length


def test_an_exact_sum_ignores_order_and_is_accurate(seed):
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=1000) * 10 ** (rng.uniform(-100, 100) + rng.uniform(-9, 9, 1000))
    buckets = np.zeros((2, 256), np.int64)
    add_terms(terms, buckets[0])
    for part in np.split(rng.permutation(terms), 10):
        add_terms(part, buckets[1])
    np.testing.assert_array_equal(buckets[0], buckets[1])
    assert abs(read_sum(buckets[0]) - math.fsum(terms)) < 6e-8 * np.abs(terms).sum()


@pytest.mark.parametrize("metric", ["auc", "aucpr"])
def test_curve_areas_ignore_the_order_of_tied_rows(seed, metric):
    rng = np.random.default_rng(seed)
    n_rows = [1, 2, 128, 129, 700, 4096, 4097, 9000][seed]
    scores = rng.integers(0, rng.choice([2, 50, 10**6]), n_rows).astype(np.float32)
    targets, weights = (
        rng.choice(np.float32([0, 0.3, 1]), (1, n_rows)),
        rng.integers(1, 2**30, n_rows),
    )
    areas = np.zeros((2, 1, 256), np.int64)
    rising, falling = (np.lexsort([way * np.arange(n_rows), scores])[None] for way in (1, -1))
    arguments = scores[rising], rising, targets, weights, areas[0]
    checked("sum_curve_areas", config=None if n_rows < 5000 else 0)(
        metric, *arguments, one_against_rest=False
    )
    references.sum_curve_areas(
        metric, scores[falling], falling, targets, weights, areas[1], one_against_rest=False
    )
    np.testing.assert_array_equal(areas[0], areas[1])
    assert 0 <= read_sum(areas[0, 0]) <= 1 + 1e-6


def test_sifting_and_partitioning_grow_the_same_trees(seed, monkeypatch):
    sifted = saved_trees(random_fit(3 * seed + 2 * (seed % 2)))  # depth-wise or symmetric
    monkeypatch.setattr("tritonboost.grower.routing.SIFTED_NODES", 0)
    assert saved_trees(random_fit(3 * seed + 2 * (seed % 2))) == sifted
