"""Callbacks in XGBoost's style: objects with the four methods of its `TrainingCallback`."""

import sys
from typing import Any

from tritonboost.callback import TrainingState
from tritonboost.model.model import Model


class CallbackAdapter:
    """Calls an object with XGBoost's `TrainingCallback` methods with our `TrainingState`."""

    def __init__(self, callback: Any) -> None:
        self._callback = callback

    def before_training(self, state: TrainingState) -> None:
        """Called once, before the first round."""
        self._call("before_training", _LazyModel(state))

    def before_round(self, state: TrainingState) -> bool:
        """Whether the callback stops the fit before the next round."""
        return self._call(
            "before_iteration", _LazyModel(state), state.iteration + 1, state.evals_result
        )

    def after_round(self, state: TrainingState) -> bool:
        """Whether the callback stops the fit after this round."""
        return self._call("after_iteration", _LazyModel(state), state.iteration, state.evals_result)

    def after_training(self, state: TrainingState) -> None:
        """Called once, after the last round."""
        self._call("after_training", _LazyModel(state))

    def _call(self, method: str, *arguments: Any) -> bool:
        return hasattr(self._callback, method) and bool(getattr(self._callback, method)(*arguments))


class BoosterStandIn:
    """A base for what callbacks get in place of XGBoost's `Booster`.

    They tell one fit from a cross-validation, whose scores are pairs, by `isinstance(model,
    xgboost.Booster)`, as Optuna's does. So this passes for one, if XGBoost is imported.
    """

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return getattr(sys.modules.get("xgboost"), "Booster", type(self))


class _LazyModel(BoosterStandIn):
    """Fetches the model only when it is used. Most callbacks ignore it, and fetching is slow."""

    def __init__(self, state: TrainingState) -> None:
        self._state = state

    def __getattr__(self, name: str) -> Any:
        name = "save" if name == "save_model" else name
        if not hasattr(Model, name):
            raise AttributeError(
                f"A callback asked the model for {name!r}, which a TritonBoost Model lacks. In "
                "place of XGBoost's own callbacks, use those of tritonboost.callback."
            )
        return getattr(self._state.model, name)
