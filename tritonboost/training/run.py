"""A run is all that decides one model: rows, evaluation rows, parameters and a seed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tritonboost.data.matrix import FeatureMatrix
from tritonboost.data.metadata import Metadata
from tritonboost.data.sets import RowSet
from tritonboost.data.shard import Shard
from tritonboost.features.numbering import Numbering
from tritonboost.grower.constraints import ColumnConstraints
from tritonboost.grower.methods import MakeGrower, choose_grower
from tritonboost.grower.plan import Plan
from tritonboost.model.ensemble import Ensemble
from tritonboost.objectives.task import Task
from tritonboost.parameters import VECTOR_LEAVES, Parameters
from tritonboost_kernels.records import Array


@dataclass(frozen=True)
class Run:
    """One model's checked and complete inputs, in terms of the user's columns."""

    data: RowSet
    evaluation_sets: Sequence[RowSet]
    task: Task
    parameters: Parameters
    constraints: ColumnConstraints
    metrics: Sequence[Any]  # names and functions; if there are none, the loss's own is used
    start: Ensemble  # the model that rounds are added to
    pairs: tuple[tuple[int, int], ...] = ()  # of numeric columns, whose arithmetic trees may use
    choose_grower: Callable[[Plan], MakeGrower] = choose_grower

    @property
    def has_vector_leaves(self) -> bool:
        """Whether each round grows one tree for several outputs."""
        return self.parameters.multi_strategy == VECTOR_LEAVES and self.task.n_outputs > 1


class PreparedSet(NamedTuple):
    """A set's finished features, its targets and weights, and its starting margins."""

    features: FeatureMatrix
    metadata: Metadata
    # Gives float32 (outputs, held rows) on the device, which the rounds then add to.
    start_margins: Callable[[], Array]

    @property
    def shard(self) -> Shard:
        """Which of the set's rows the features and the margins hold."""
        return self.features.tables[0].shard


class PreparedRun(NamedTuple):
    """A run whose features are finished. From here on nothing knows of categories or text."""

    run: Run
    training: PreparedSet
    evaluated: Sequence[PreparedSet]
    constraints: ColumnConstraints  # on the finished features
    numbering: Numbering  # from those to the model's
