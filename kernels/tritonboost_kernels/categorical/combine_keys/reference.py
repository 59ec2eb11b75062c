import numpy as np

from tritonboost_kernels.categorical.records import CATEGORY, EQUALS, Cells
from tritonboost_kernels.records import MISSING_BIN

MULTIPLIER = 0x4906BA494954CB65  # CatBoost's, so that its models' tables can be read as they are


def combine_keys(parts: np.ndarray, cells: Cells, rows: np.ndarray, hashes: np.ndarray) -> None:
    """Fill `hashes`, int64, with the hash of one key in each of `rows`."""
    hashes[:] = hash_key(parts, cells)[rows]


def hash_key(parts: np.ndarray, cells: Cells) -> np.ndarray:
    hashes = np.zeros(cells.codes.shape[1], np.int64)
    for kind, source, code, threshold in parts:
        if kind == CATEGORY:
            value = cells.codes[source]
        elif kind == EQUALS:
            value = cells.codes[source] == code
        else:
            cell = cells.values[:, source]
            is_missing = cell == MISSING_BIN if cell.dtype == np.uint8 else np.isnan(cell)
            value = ~((cell < threshold.view(np.float32)) | (is_missing & (code == 1)))
        hashes = extend_hashes(hashes, value)
    return hashes


def extend_hashes(hashes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (hashes + values.astype(np.int64) * MULTIPLIER) * MULTIPLIER
