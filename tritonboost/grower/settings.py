"""What the growers and the leaf refits of a round share, on the device."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.backends.schedule import Stage
from tritonboost.grower.constraints import ColumnConstraints
from tritonboost.grower.plan import Plan
from tritonboost.grower.sampling import Sampling
from tritonboost.grower.workspace import allocate_trees
from tritonboost.parameters import Parameters
from tritonboost_kernels.records import (
    Array,
    GrownTrees,
    NodeLimits,
    Regularisation,
)

_LEAST_GAIN = 1e-6  # XGBoost's; `plant_roots` lowers it for tiny gradients


class DerivativeSource(Protocol):
    """The derivatives that a round's trees grow from."""

    values: Array  # float32 (trees, 2, rows): gradients, then hessians
    maxima: Array  # int32 (trees, 2): the bits of their largest magnitudes

    def stages(self, margins: Array) -> Iterator[Stage]:
        """Bring both up to date with float32 (trees, rows) of `margins`."""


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
    derivatives: DerivativeSource
    trees: GrownTrees  # (outputs, capacity)
    limits: NodeLimits  # of the same nodes
    backend: Backend


def list_penalties(parameters: Parameters, n_outputs: int, mean_weight: float) -> np.ndarray:
    """A run's `Regularisation` on the host, as float64 (fields, outputs)."""
    steps = np.asarray(parameters.max_delta_step, np.float64)
    penalties = Regularisation(
        reg_lambda=parameters.reg_lambda,
        reg_alpha=parameters.reg_alpha,
        min_child_weight=parameters.min_child_weight,
        max_delta_step=np.where(steps > 0, steps, math.inf),
        gamma=parameters.gamma,
        # Heavy weights make gradients look large even where the errors are tiny.
        min_gain=_LEAST_GAIN / max(mean_weight, 1),
    )
    return np.array([np.full(n_outputs, each, np.float64) for each in penalties])


def prepare_growth(
    plan: Plan,
    penalties: np.ndarray,
    constraints: ColumnConstraints,
    sampling: Sampling,
    derivatives: DerivativeSource,
    backend: Backend,
) -> Growth:
    """Put the rules on the device, and make room for a round's trees.

    `penalties` are from `list_penalties`, with a column for each tree.
    """
    given, is_monotone = Regularisation(*penalties), bool(constraints.monotone.any())
    is_bounded = is_monotone or np.isfinite(given.max_delta_step).any()
    rules = SplitRules(
        backend.upload_all(given),
        backend.upload(constraints.monotone) if is_bounded else None,
        backend.upload(constraints.groups) if len(constraints.groups) else None,
        is_monotone,
        prunes=bool(given.gamma.any()),
    )
    trees, limits = allocate_results(penalties.shape[1], plan, backend)
    return Growth(plan, rules, sampling, derivatives, trees, limits, backend)


def allocate_results(n_trees: int, plan: Plan, backend: Backend) -> tuple[GrownTrees, NodeLimits]:
    """Room for a round's finished trees, and for the limits on their nodes."""
    shape = n_trees, plan.capacity
    limits = NodeLimits(backend.zeros(shape, np.int32), backend.zeros((*shape, 2), np.float64))
    return allocate_trees(shape, backend.zeros), limits
