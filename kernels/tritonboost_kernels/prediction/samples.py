"""Random forests in the evaluators' form, for cases."""

import numpy as np

from tritonboost_kernels.cases import Size
from tritonboost_kernels.prediction.evaluate import forest as form
from tritonboost_kernels.records import N_BINS


def make_forest(size: Size, trees: int, sets: bool = False, long: bool = False) -> form.Forest:
    """Trees of `size.nodes` leaves, in which node i has the children 2i + 1 and 2i + 2.

    With `sets`, a third of the tests are of a set of whole numbers. `long` makes the nodes int64.
    """
    rng, n_inner, n_nodes = size.rng(), size.nodes - 1, 2 * size.nodes - 1
    column, missing_left, cut = (
        rng.integers(0, stop, (trees, n_inner)) for stop in (size.features, 2, form.MOST_CUTS)
    )
    if sets:
        column[:, ::3], cut[:, ::3] = 0, form.MOST_CUTS
    shift = form.LONG_SHIFT if long else form.SHORT_SHIFT
    nodes = np.tile(np.arange(n_nodes) << shift | 255, (trees, 1))
    tests = column << form.COLUMN_SHIFT | missing_left << 8 | cut + missing_left
    nodes[:, :n_inner] = (2 * np.arange(n_inner) + 1) << shift | tests
    cuts = np.full((size.features, N_BINS), np.nan, np.float32)
    cuts[:, : form.MOST_CUTS] = np.sort(rng.normal(size=(size.features, form.MOST_CUTS)))
    one_set = form.Sets(*(np.array(each, np.int32) for each in ([0], [0, 1], [0b101])))
    return form.Forest(
        roots=np.arange(trees + 1) * n_nodes,
        depth=np.full(trees, n_inner.bit_length(), np.int32),
        is_symmetric=np.zeros(trees, np.uint8),
        nodes=nodes.ravel().astype(np.int64 if long else np.int32),
        value=rng.normal(size=trees * n_nodes),
        feature=np.arange(size.features, dtype=np.int32),
        zero_is_missing=np.zeros(size.features, np.uint8),
        cuts=cuts,
        sets=one_set if sets else None,
    )
