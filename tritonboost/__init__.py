"""Gradient-boosted trees on the GPU, with every hot loop a Triton kernel."""

from typing import TYPE_CHECKING, Any

from tritonboost import callback, plot
from tritonboost.dataset import Dataset
from tritonboost.distributed.striping import stripe
from tritonboost.estimators import TritonBoostClassifier, TritonBoostRegressor
from tritonboost.model.model import Model, load
from tritonboost.ranker import TritonBoostRanker
from tritonboost.selection.many import fit_many

if TYPE_CHECKING:
    from tritonboost.selection.search import SearchCV

__version__ = "0.1.0"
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
