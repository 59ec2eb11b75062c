"""The `shap` package with explainers that know our models: `import tritonboost.shap as shap`.

shap finds a tree model by its class, in a closed list, so its own explainers cannot take ours.
Every other name here is shap's own.
"""

from typing import Any

import shap

from tritonboost.shap.explainer import Explainer, TreeExplainer

__all__ = ["Explainer", "TreeExplainer"]


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(shap, name)
