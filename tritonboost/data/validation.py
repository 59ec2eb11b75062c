"""Rows that a fit holds out by itself: for `validation_fraction`, pilots and the preset's folds."""

import numpy as np

from tritonboost.data.metadata import Metadata


def choose_validation_rows(data: Metadata, fraction: float, seed: int) -> np.ndarray:
    """A boolean for each row: whole queries, or the same share of each class, or any rows.

    Every class keeps at least one row to train on.
    """
    units, strata, places = _shuffle_units(data, seed)
    sizes = np.bincount(strata)
    n_held = np.minimum(np.round(fraction * sizes), sizes - 1)
    if not n_held.any():
        kind = "rows" if data.grouping is None else "queries"
        raise ValueError(
            f"validation_fraction={fraction} holds out none of the {sizes.sum()} {kind}."
        )
    return (places < (np.cumsum(sizes) - sizes + n_held)[strata])[units]


def choose_pilot_rows(data: Metadata, units: np.ndarray) -> np.ndarray:
    """A boolean for each row: about a fifth of the `units`, which number the rows' groups.

    A row of every class, and the extremes of every target, stay in training.
    """
    is_held = np.random.RandomState([0, 1]).permutation(data.n_rows) % 5 == 0
    kept = [*data.targets.argmin(axis=1), *data.targets.argmax(axis=1)]
    if data.classes is not None:
        kept += list(np.unique(data.targets[0], return_index=True)[1])
    is_held[units[kept]] = False
    return is_held[units]


def assign_folds(data: Metadata, n_folds: int, seed: int) -> np.ndarray:
    """Each row's fold, with queries whole and every class spread evenly.

    The only row of a class is in none, and gets -1, so that every fold trains on every class.
    """
    units, strata, places = _shuffle_units(data, seed)
    is_dealt = np.bincount(strata)[strata] > 1
    if not is_dealt.any():
        kind = "rows of one class" if data.classes is not None else "rows"
        raise ValueError(f"Folds need at least two {'queries' if data.grouping else kind}.")
    folds = np.full(len(places), -1)
    folds[is_dealt] = np.argsort(np.argsort(places[is_dealt])) % n_folds
    return folds[units]


def _shuffle_units(data: Metadata, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's unit, which is its query or itself. Then each unit's class, and its place.

    The places go class by class, and at random within one.
    """
    units = np.arange(data.n_rows)
    if data.grouping is not None:
        queries = data.grouping.queries
        units[slice(None) if queries.rows is None else queries.rows] = queries.ids
    n_units = int(units.max()) + 1
    strata = np.zeros(n_units, np.intp) if data.classes is None else data.targets[0].astype(np.intp)
    # This generator's stream never changes. Its seed is none that the user may have shuffled by.
    shuffled = np.random.RandomState([seed, 1]).permutation(n_units)
    return units, strata, np.argsort(shuffled[np.argsort(strata[shuffled], kind="stable")])
