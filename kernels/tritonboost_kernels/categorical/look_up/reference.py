from itertools import pairwise

import numpy as np

from tritonboost_kernels.categorical.combine_keys.reference import hash_key
from tritonboost_kernels.categorical.records import Cells, Tables
from tritonboost_kernels.categorical.statistics.reference import statistic


def look_up_statistics(tables: Tables, cells: Cells, features: np.ndarray) -> None:
    """Write every statistic to `features`: (rows, columns), float32 or uint8, with any strides.

    A hash that its table lacks has a count and hits of 0. No table is empty.
    """
    for starts, stops in pairwise(tables.bounds):
        parts, entries, cells_of_table, recipes = map(slice, starts, stops)
        known, wanted = tables.hashes[entries], hash_key(tables.parts[parts], cells)
        place = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
        counts = tables.counts[cells_of_table].reshape(-1, len(known))[:, place]
        counts *= known[place] == wanted
        for index in range(recipes.start, recipes.stop):
            hits = counts[1 + tables.recipes.channel[index]]
            features[:, tables.recipes.column[index]] = statistic(
                tables.recipes, index, counts[0], hits
            )
