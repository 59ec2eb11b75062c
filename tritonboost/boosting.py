"""The boosting loop: table, bins, gradients, trees, model."""

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.binning import bin_table, binning_bytes
from tritonboost.data.training_set import TrainingSet
from tritonboost.grower.histogram import HistogramGrower
from tritonboost.grower.history import History
from tritonboost.grower.workspace import TreeBounds
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.trees import Trees
from tritonboost.objectives.losses import Objective
from tritonboost.parameters import Parameters
from tritonboost.precision import needs_high_precision


def train(
    data: TrainingSet, objective: Objective, parameters: Parameters, backend: Backend
) -> Ensemble:
    bias = np.array(objective.starting_margins(data, backend), np.float32)
    n_rows, n_features = data.table.values.shape
    high_precision = needs_high_precision(parameters, data, objective)
    bounds = TreeBounds(n_rows, n_features, parameters.max_depth, high_precision)
    with backend.running(Booster.needed_bytes(bounds, len(bias), backend)):
        trees = Booster(data, objective, bias, bounds, parameters, backend).run()
    return Ensemble(
        trees=trees,
        bias=bias.astype(np.float64),
        objective=objective.name,
        link=objective.link,
        n_features=n_features,
        feature_names=data.table.names,
        classes=data.classes,
    )


class Booster:
    """The state of one fit, on the backend's device."""

    def __init__(
        self,
        data: TrainingSet,
        objective: Objective,
        bias: np.ndarray,
        bounds: TreeBounds,
        parameters: Parameters,
        backend: Backend,
    ) -> None:
        self.objective, self.parameters, self.backend = objective, parameters, backend
        n_outputs = len(bias)
        bins, cuts = bin_table(
            data.table, data.weights, parameters.max_bin, parameters.random_state, backend
        )
        self.targets = backend.upload(data.targets)
        self.weights = None if data.weights is None else backend.upload(data.weights)
        self.margins = backend.zeros((n_outputs, bounds.n_rows), np.float32)
        self.margins[:] = backend.upload(bias[:, None])
        self.derivatives = backend.zeros((n_outputs, 2, bounds.n_rows), np.float32)
        self.maxima = backend.zeros((n_outputs, 2), np.int32)
        self.round_number = backend.zeros(1, np.int32)
        self.history = History(parameters.n_estimators, n_outputs, bounds.capacity, cuts, backend)
        self.batches = _batch_outputs(bounds, n_outputs, backend)
        self.growers = {
            size: HistogramGrower(bins, bounds, size, parameters, backend)
            for size in {len(batch) for batch in self.batches}
        }

    @staticmethod
    def needed_bytes(bounds: TreeBounds, n_outputs: int, backend: Backend) -> int:
        n_trees = sum({len(batch) for batch in _batch_outputs(bounds, n_outputs, backend)})
        per_row = 4 * (2 + 3 * n_outputs)  # target, weight, margins and derivatives
        table = binning_bytes(bounds.n_rows, bounds.n_features) + per_row * bounds.n_rows
        return table + n_trees * bounds.workspace_bytes

    def run(self) -> Trees:
        boost = self.backend.replayable(self.boost)
        for _ in range(self.parameters.n_estimators):
            boost()
            self.history.end_round()
        return self.history.trees()

    def boost(self) -> None:
        """One round: a tree for each output, all from the same gradients."""
        self.backend.ops.compute_gradients(
            self.objective.name, self.margins, self.targets, self.weights, self.derivatives,
            self.maxima,
        )  # fmt: skip
        self.backend.all_reduce(self.maxima, "max")
        for batch in self.batches:
            grower, outputs = self.growers[len(batch)], slice(batch.start, batch.stop)
            grower.grow(
                self.derivatives[outputs], self.maxima[outputs], self.round_number, batch.start
            )
            grower.finish(self.round_number, batch.start, self.history.ring, self.margins[outputs])
        self.round_number += 1


def _batch_outputs(bounds: TreeBounds, n_outputs: int, backend: Backend) -> list[range]:
    """Trees that grow side by side share their launches, which are most of a small tree's time."""
    size = max(backend.batch_bytes // bounds.workspace_bytes, 1)
    return [range(first, min(first + size, n_outputs)) for first in range(0, n_outputs, size)]
