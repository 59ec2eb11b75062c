"""What all the growers and refits of one fit share."""

import math

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.rows import Rows
from tritonboost.grower.plan import Plan
from tritonboost.grower.workspace import allocate_trees
from tritonboost.objectives.derivatives import Derivatives
from tritonboost.parameters import Parameters
from tritonboost_kernels.common.hashing.reference import EVERY_ROW, Purpose
from tritonboost_kernels.records import NodeLimits, RandomStream, Regularisation

_LEAST_GAIN = 1e-6  # XGBoost's; `plant_roots` lowers it for tiny gradients


class Context:
    def __init__(
        self,
        rows: Rows,
        derivatives: Derivatives,
        plan: Plan,
        parameters: Parameters,
        constraints: tuple[np.ndarray, np.ndarray | None],
        streams: dict[Purpose, RandomStream],
        is_idle: bool,
        backend: Backend,
    ) -> None:
        self.rows, self.derivatives, self.plan = rows, derivatives, plan
        self.parameters, self.backend = parameters, backend
        n_outputs = len(rows.margins)
        shape = n_outputs, plan.capacity
        self.grown = allocate_trees(shape, backend.zeros)
        self.limits = NodeLimits(
            backend.zeros(shape, np.int32), backend.zeros((*shape, 2), np.float64)
        )
        self.streams, self.round_number = streams, streams[Purpose.ROWS].round_number
        self.row_share = 0 if is_idle else math.ceil(parameters.subsample * EVERY_ROW)

        monotone, groups = constraints
        self.is_monotone = bool(monotone.any())
        steps = np.asarray(parameters.max_delta_step, np.float64)
        is_bounded = self.is_monotone or steps.any()
        self.monotone = backend.upload(monotone) if is_bounded else None
        self.groups = None if groups is None else backend.upload(groups)
        settings = Regularisation(
            reg_lambda=parameters.reg_lambda,
            reg_alpha=parameters.reg_alpha,
            min_child_weight=parameters.min_child_weight,
            max_delta_step=np.where(steps > 0, steps, math.inf),
            gamma=parameters.gamma,
            # Heavy weights make gradients look large even where the errors are tiny.
            least_gain=_LEAST_GAIN / max(derivatives.mean_weight, 1),
        )
        self.settings = Regularisation(
            *(backend.upload(np.full(n_outputs, value)) for value in settings)
        )
