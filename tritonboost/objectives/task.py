"""What a fit minimises: a loss by its name or a user's function, and where it starts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils._param_validation import Interval

from tritonboost.data.metadata import Metadata, remembered
from tritonboost.objectives import losses, ranking_losses
from tritonboost.objectives.losses import Objective
from tritonboost.objectives.survival_losses import SURVIVAL
from tritonboost.parameters import (
    POSITIVE,
    Parameters,
    check,
)

CUSTOM = "custom"


def _by_name(*kinds: type[Objective]) -> dict[str, type[Objective]]:
    return {each.name: each for each in kinds}


REGRESSION = _by_name(
    Objective, losses.AbsoluteError, losses.Huber, losses.Quantile, losses.Poisson, losses.Gamma,
    losses.Tweedie, losses.LogLoss,
)  # fmt: skip
CLASSIFICATION = _by_name(losses.LogLoss, losses.Softmax)
RANKING = _by_name(
    ranking_losses.QueryRMSE, ranking_losses.QuerySoftMax, ranking_losses.PairLogit,
    ranking_losses.LambdaMART, ranking_losses.YetiRank,
)  # fmt: skip
_VALUES = {"sigmoid": Interval(Real, 0, 1, closed="neither"), "exponent": POSITIVE}


@dataclass(frozen=True)
class CustomLoss:
    """A function as objective that takes its link from the loss `name`, not from the default."""

    function: Callable[..., Any]
    name: str

    def __call__(self, y: Any, raw: Any, sample_weight: Any = None) -> Any:
        """The gradients and hessians. Whether the weights count is up to `function`."""
        return self.function(y, raw, sample_weight)


@dataclass(frozen=True)
class Task:
    """The loss of a fit and its number of outputs.

    With a user's `function`, `objective` is the task's default, and gives only its link and metric.
    """

    objective: Objective
    function: Callable[[Any, Any], Any] | None
    n_outputs: int
    positive: int = 1  # the target of the class that `pos_label` names

    @property
    def name(self) -> str:
        """The loss's name, or "custom" for a user's function."""
        return self.objective.name if self.function is None else CUSTOM

    def settings(self) -> np.ndarray:
        """The loss's parameter for each output: float32 (outputs,)."""
        return np.full(self.n_outputs, self.objective.setting(), np.float32)

    def check(self, data: Metadata) -> None:
        """Raise if a set's targets or base margins do not suit this loss."""
        self.objective.check_targets(data, self.name)
        if data.is_multilabel and self.objective.link == "softmax":
            raise ValueError(f"y of {data.name} has several labels a row, and softmax picks one.")
        if self.objective.n_outputs(data) != self.n_outputs:
            raise ValueError(
                f"y of {data.name} has {len(data.targets)} columns, unlike training's."
            )
        if data.base_margin is not None and len(data.base_margin) != self.n_outputs:
            raise ValueError(
                f"base_margin of {data.name} has {len(data.base_margin)} columns, but the model "
                f"has {self.n_outputs} outputs."
            )

    def weighted_for_gradients(self, data: Metadata) -> Metadata:
        """The rows with `scale_pos_weight` applied.

        It weighs gradients, but not cuts or metrics.
        """
        factor = np.float32(self.objective.parameters.scale_pos_weight)
        if factor == 1:
            return data
        if len(data.targets) > 1:
            raise ValueError("scale_pos_weight needs y to have one column.")
        return _scale_positives(data, self.positive, factor)

    def bias(self, data: Metadata) -> np.ndarray:
        """The starting margins, float64 (outputs,): from `base_score`, or the best constant."""
        scores = self.objective.parameters.base_score
        if scores is None and self.function is None:
            is_scaled = self.objective.parameters.scale_pos_weight != 1
            noise = self.objective.parameters.aft_loss_distribution
            key = "intercepts", self.name, self.objective.setting(), noise, is_scaled
            return data.remember(key, lambda: self._intercepts(data)).copy()
        scores = scores or (0.5,)
        if len(scores) not in (1, self.n_outputs):
            raise ValueError(
                f"base_score must be one number or {self.n_outputs}, not {len(scores)}."
            )
        if values := _VALUES.get(self.objective.link):
            scores = tuple(check("base_score", score, values) for score in scores)
        margins = [self.objective.margin_of(score) for score in scores]
        kind = np.float32 if data.offsets is None else np.float64
        return np.full(self.n_outputs, margins, kind).astype(np.float64)

    def _intercepts(self, data: Metadata) -> np.ndarray:
        objective, offsets = self.objective, data.offsets
        if offsets is not None and (objective.link != "identity" or offsets.shape[1] > 1):
            return np.array(objective.intercepts(replace(data, targets=data.y)))
        intercepts = np.array(objective.intercepts(data), np.float32).astype(np.float64)
        return intercepts if offsets is None else intercepts + offsets[:, 0]


@remembered
def _scale_positives(data: Metadata, positive: int, factor: np.float32) -> Metadata:
    weights = np.where(data.targets[0] == positive, factor, np.float32(1))
    return replace(data, weights=weights if data.weights is None else weights * data.weights)


def find_loss(objective: Any, data: Metadata) -> type[Objective]:
    """The class of the loss that `objective` names. None or a function gives the default."""
    objective = objective.name if isinstance(objective, CustomLoss) else objective
    classes = data.classes
    has_pairs = data.grouping is not None and data.grouping.queries.groups.pairs is not None
    if has_pairs and objective not in (None, "pair_logit"):
        raise ValueError(f"Given pairs need objective='pair_logit', not {objective!r}.")
    if objective is None or callable(objective):
        if data.grouping is not None:
            return ranking_losses.PairLogit if has_pairs else ranking_losses.LambdaMART
        if classes is None:
            return Objective
        return losses.LogLoss if len(classes) == 2 else losses.Softmax
    known = REGRESSION if classes is None else CLASSIFICATION
    if data.grouping is not None:
        known = RANKING | known
    elif str(objective) in RANKING:
        raise ValueError(f"objective {objective!r} needs queries. Use TritonBoostRanker.")
    elif classes is None:
        known = {**known, **SURVIVAL}
    loss = known[check("objective", objective, known)]
    if loss is losses.LogLoss and classes is not None and len(classes) > 2:
        raise ValueError(f"{objective} needs two classes, but y has {len(classes)}. Use 'softmax'.")
    return loss


def define_task(objective: Any, parameters: Parameters, data: Metadata) -> Task:
    """Build the task for `objective`, and check the training set against it."""
    loss = find_loss(objective, data)(parameters)
    task = Task(loss, objective if callable(objective) else None, loss.n_outputs(data))
    task.check(data)
    return task
