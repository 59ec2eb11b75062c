"""Gradient-boosted trees on the GPU, with every hot loop a Triton kernel."""

import gc as _gc
from typing import TYPE_CHECKING, Any

# The imports make little garbage, and looking for it would make them take a sixth longer.
_was_collecting = _gc.isenabled()
_gc.disable()
try:
    from tritonboost import callback, plot
    from tritonboost.dataset import Dataset
    from tritonboost.distributed.striping import stripe
    from tritonboost.estimators import TritonBoostClassifier, TritonBoostRegressor
    from tritonboost.model.model import Model, load
    from tritonboost.ranker import TritonBoostRanker
    from tritonboost.selection.many import fit_many
finally:
    if _was_collecting:
        _gc.enable()

if TYPE_CHECKING:
    from tritonboost.selection.search import SearchCV

__version__ = "0.2.0"
__all__ = [
    "Dataset",
    "Model",
    "SearchCV",
    "TritonBoostClassifier",
    "TritonBoostRanker",
    "TritonBoostRegressor",
    "callback",
    "fit_many",
    "load",
    "plot",
    "stripe",
]


def __getattr__(name: str) -> Any:
    if name == "SearchCV":  # its base class is slow to import
        from tritonboost.selection.search import SearchCV

        return SearchCV
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
