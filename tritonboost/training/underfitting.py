"""The warning for a fit that the user's own parameters kept from learning."""

import warnings

import numpy as np

from tritonboost.model.ensemble import Ensemble
from tritonboost.objectives.sizes import typical_errors
from tritonboost.training.run import Run

_FORBID_SPLITS = ("min_child_weight", "gamma", "huber_slope")
_SHORTEN_STEPS = ("reg_lambda", "reg_alpha", "max_delta_step", "huber_slope")
_LEAST_REACH = 0.01  # of a typical error, by the largest leaf before the rate


def warn_if_underfitted(run: Run, ensemble: Ensemble) -> None:
    """Warn if the run's model is nearly constant, and name the user's parameters to blame."""
    parameters, trees = run.parameters, ensemble.trees
    if not ensemble.n_rounds or np.array_equal(*run.data.metadata.target_ranges):
        return

    def list_set(*names: str) -> list[str]:
        given = parameters.set_by_user
        return [
            name for name in dict.fromkeys(names) if name in given and getattr(parameters, name)
        ]

    if not np.any(parameters.learning_rate):
        causes = ["learning_rate"]
    elif not trees.left.any():
        causes = list_set(*_FORBID_SPLITS, *_SHORTEN_STEPS)
        causes += ["max_leaves"] * (parameters.max_leaves == 1)
    else:
        causes = list_set(*_SHORTEN_STEPS)
        if causes and not _barely_moves(run, ensemble):
            return
    if causes:
        values = ", ".join(f"{name}={np.max(getattr(parameters, name)):g}" for name in causes)
        warnings.warn(
            f"The model is constant, or nearly so, with {values}. Unset parameters follow the "
            "scale of y and of the weights, but those that are set are taken as they are.",
            stacklevel=2,
        )


def _barely_moves(run: Run, ensemble: Ensemble) -> bool:
    objective = run.task.objective
    has_units = objective.link == "identity" or run.data.metadata.offsets is not None
    has_units &= not objective.compares_rows
    data, trees = run.data.metadata, ensemble.trees
    reach = (np.abs(trees.value).T * (trees.left == 0)).max() / np.max(run.parameters.learning_rate)
    if not has_units or run.task.function is not None:
        return bool(reach < _LEAST_REACH)
    # No error exceeds the targets' range, which is far quicker to find.
    low, high = np.array(data.target_ranges, np.float64)
    is_clear = data.base_margin is None and 0 < min(high - low) <= reach / _LEAST_REACH
    return not is_clear and bool(reach < _LEAST_REACH * min(typical_errors(data)))
