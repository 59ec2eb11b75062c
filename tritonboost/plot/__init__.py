"""Pictures of a fit. Each function draws on `ax`, or on a new figure, and returns the axes.

matplotlib is imported only when something is drawn.
"""

from tritonboost.plot.bars import importances
from tritonboost.plot.candidates import search_results
from tritonboost.plot.curves import learning_curves
from tritonboost.plot.diagram import tree
from tritonboost.plot.swarm import shap_summary

__all__ = ["importances", "learning_curves", "search_results", "shap_summary", "tree"]
