"""The rows that `validation_fraction` holds out of training, to stop early by."""

import numpy as np

from tritonboost.data.metadata import Metadata


def choose_validation_rows(data: Metadata, fraction: float, seed: int) -> np.ndarray:
    """A boolean for each row: whole queries, or the same share of each class, or any rows.

    Every class keeps at least one row to train on.
    """
    units = np.arange(data.n_rows)
    if data.grouping is not None:
        queries = data.grouping.queries
        units[slice(None) if queries.rows is None else queries.rows] = queries.ids
    n_units = int(units.max()) + 1
    strata = np.zeros(n_units, np.intp) if data.classes is None else data.targets[0].astype(np.intp)
    sizes = np.bincount(strata)
    n_held = np.minimum(np.round(fraction * sizes), sizes - 1)
    if not n_held.any():
        kind = "rows" if data.grouping is None else "queries"
        raise ValueError(f"validation_fraction={fraction} holds out none of the {n_units} {kind}.")

    # This generator's stream never changes. Its seed is none that the user may have shuffled by.
    shuffled = np.random.RandomState([seed, 1]).permutation(n_units)
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    ranks = np.empty(n_units, np.intp)
    ranks[order] = np.arange(n_units) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return (ranks < n_held[strata])[units]
