"""What the growers and the leaf refits of one run share, on the device."""

import math
from typing import NamedTuple

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.grower.constraints import ColumnConstraints
from tritonboost.grower.plan import Plan
from tritonboost.grower.workspace import allocate_trees
from tritonboost.objectives.derivatives import Derivatives
from tritonboost.parameters import Parameters
from tritonboost_kernels.records import (
    Array,
    GrownTrees,
    NodeLimits,
    RandomStream,
    Regularisation,
)

_LEAST_GAIN = 1e-6  # XGBoost's; `plant_roots` lowers it for tiny gradients


class Sampling(NamedTuple):
    """The random choices of a round: of rows, of features, and in the rounding of gradients."""

    rows: RandomStream
    row_share: int  # of `hashing.EVERY_ROW`
    features: RandomStream
    # How many features a tree draws, then each level from those, then each node from those.
    feature_counts: tuple[int, ...]
    rounding: RandomStream


class SplitRules(NamedTuple):
    """What every split and leaf must obey. The ops compile no code for a rule that is None."""

    regularisation: Regularisation  # for each output, in the targets' units
    monotone: Array | None  # int32 (features,); None if no weight is bounded in any way
    groups: Array | None  # uint8 (groups, features) of the interaction constraints, if any
    is_monotone: bool
    prunes: bool  # whether gamma is above 0


class Growth(NamedTuple):
    """From `derivatives`, a round grows `trees` by the `plan`, the `rules` and the `sampling`."""

    plan: Plan
    rules: SplitRules
    sampling: Sampling
    derivatives: Derivatives
    trees: GrownTrees  # (outputs, capacity)
    limits: NodeLimits  # of the same nodes
    backend: Backend


def prepare_growth(
    plan: Plan,
    parameters: Parameters,
    constraints: ColumnConstraints,
    sampling: Sampling,
    derivatives: Derivatives,
    backend: Backend,
) -> Growth:
    """Put the rules on the device, and make room for a round's trees."""
    n_outputs = len(derivatives.values)
    is_monotone = bool(constraints.monotone.any())
    steps = np.asarray(parameters.max_delta_step, np.float64)
    penalties = Regularisation(
        reg_lambda=parameters.reg_lambda,
        reg_alpha=parameters.reg_alpha,
        min_child_weight=parameters.min_child_weight,
        max_delta_step=np.where(steps > 0, steps, math.inf),
        gamma=parameters.gamma,
        # Heavy weights make gradients look large even where the errors are tiny.
        min_gain=_LEAST_GAIN / max(derivatives.mean_weight, 1),
    )
    rules = SplitRules(
        Regularisation(*(backend.upload(np.full(n_outputs, each)) for each in penalties)),
        backend.upload(constraints.monotone) if is_monotone or steps.any() else None,
        backend.upload(constraints.groups) if len(constraints.groups) else None,
        is_monotone,
        prunes=parameters.gamma > 0,
    )
    shape = n_outputs, plan.capacity
    limits = NodeLimits(backend.zeros(shape, np.int32), backend.zeros((*shape, 2), np.float64))
    trees = allocate_trees(shape, backend.zeros)
    return Growth(plan, rules, sampling, derivatives, trees, limits, backend)


def count_features(parameters: Parameters, n_features: int) -> tuple[int, ...]:
    """`Sampling.feature_counts`, from `colsample_bytree` and its kin."""
    counts = [n_features]
    shares = parameters.colsample_bytree, parameters.colsample_bylevel, parameters.colsample_bynode
    for share in shares:
        counts.append(max(int(np.float32(share) * np.float32(counts[-1])), 1))  # 0.29 of 100 is 29
    return tuple(counts[1:])
