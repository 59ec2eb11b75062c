import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.prediction.shap.cases import add_shap_values
from tritonboost_kernels.prediction.shap_interactions.reference import Mixing


@cases(
    Case(rows=33, features=3, nodes=5, missing=True, sets=True),
    large=[Case(rows=777, features=40, nodes=200, missing=True)],
    timed=Case(nodes=16),
    bytes_moved=whole("features", "sums"),
)
def add_shap_interactions(size: Size, missing: bool = False, sets: bool = False) -> Call:
    """One tree, whose pairs of players share as many slots as there are features."""
    size = size._replace(nodes=max(size.nodes, 4))
    features, forest, paths, sums = add_shap_values.builder(size, missing, sets).arguments
    slots = size.rng().integers(0, size.features, (size.features, size.features), np.int32)
    return Call(features, forest, paths, slots, sums)


@cases(
    Case(rows=1, features=1),
    Case(rows=65, features=33, dtype=np.float32),
    bytes_moved=whole("sums", "values"),
    axes=("rows", "features"),
)
def mix_sums(size: Size, dtype: type = np.float64) -> Call:
    """Every other cell is listed, with one to three terms."""
    rng, n_listed = size.rng(), size.features
    first_term = np.cumsum([0, *rng.integers(1, 4, n_listed)])
    slot = rng.integers(0, n_listed, first_term[-1], np.int32)
    mixing = Mixing(2 * np.arange(n_listed), first_term, slot, rng.normal(size=len(slot)))
    sums = rng.integers(-(2**60), 2**60, (n_listed, size.rows))
    return Call(sums, mixing, np.ones((size.rows, 2 * n_listed), dtype))
