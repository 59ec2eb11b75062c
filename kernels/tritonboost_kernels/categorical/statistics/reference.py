import numpy as np

from tritonboost_kernels.categorical.records import Counts, Recipes


def bin_statistics(
    counts: Counts, times: np.ndarray, rows: np.ndarray, recipes: Recipes, bins: np.ndarray
) -> None:
    """Write each row's statistics to `bins`: uint8 (rows, columns), any strides.

    Hits come from the key's earlier units only. The count by itself is of all its units.
    """
    start, stop = counts.starts[0, counts.numbers[0]], counts.starts[0, counts.numbers[0] + 1]
    own = np.arange(len(times)) if len(counts.numbers) == 1 else counts.starts[1, counts.numbers[1]]
    row = rows[times]
    for index, channel in enumerate(recipes.channel):
        hits = counts.hits[channel, own] - counts.hits[channel, start]
        count = (stop if channel < 0 else own) - start
        bins[row, recipes.column[index]] = statistic(recipes, index, count, hits)


def tabulate_counts(
    counts: Counts, sorted_hashes: np.ndarray, hashes: np.ndarray, table: np.ndarray
) -> None:
    """Fill `hashes` with the distinct ones, and `table` with their counts and then their hits."""
    starts = counts.starts[0, : len(hashes) + 1]
    hashes[:], table[0], table[1:] = (
        sorted_hashes[starts[:-1]],
        np.diff(starts),
        np.diff(counts.hits[:, starts]),
    )


def statistic(recipes: Recipes, index: int, count: np.ndarray, hits: np.ndarray) -> np.ndarray:
    count, hits = count.astype(np.float32), hits.astype(np.float32)
    if recipes.channel[index] < 0:  # the exponent and two bits of the mantissa
        return np.maximum((count.view(np.int32) >> 21) - (127 << 2) + 1, 0).astype(np.float32)
    share = (hits + recipes.prior[index]) / (count + recipes.strength[index])
    value = (share + recipes.shift[index]) * recipes.scale[index]
    return np.floor(value) if recipes.is_whole[index] else value
