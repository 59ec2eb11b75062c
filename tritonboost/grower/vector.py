"""Vector leaves: one tree a round for all outputs, with a weight for each in every leaf.

Its splits are found on a few *columns* of derivatives: the outputs' own or, if those are many, a
sketch of them. `tritonboost_kernels.vector.sketch` explains that. Its leaves are then fitted to all
outputs' true derivatives. The round's trees are copies of it, one with each output's weights, so
whatever refits, shrinks or records trees serves these too.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.backends.schedule import Stage
from tritonboost.data.matrix import FeatureMatrix
from tritonboost.grower.joint import JointGrower, JointSymmetricGrower
from tritonboost.grower.methods import EvaluatedTable, HistogramMethod
from tritonboost.grower.plan import TableSize
from tritonboost.grower.sampling import RunSampling
from tritonboost.grower.settings import DerivativeSource, Growth, allocate_results
from tritonboost.parameters import Parameters
from tritonboost_kernels.common.fixed_point.reference import magnitude_bits
from tritonboost_kernels.common.hashing.reference import EVERY_ROW, Purpose, stream_key
from tritonboost_kernels.records import Array, GrownTrees, RandomStream, Regularisation, WalkedTable

_MANY_SUMS = 1 << 15  # of (node, output). Fewer get copies, or the rows would queue up to add


class VectorMethod(HistogramMethod):
    """Grows one tree by histograms for all outputs."""

    has_vector_leaves = True

    def __init__(
        self,
        features: FeatureMatrix,
        size: TableSize,
        n_outputs: int,
        parameters: Parameters,
        backend: Backend,
        last_tree: GrownTrees,
    ) -> None:
        """`last_tree`, on the host, is the model's so far, for the first sketch's directions."""
        n_columns = min(parameters.sketch_size or n_outputs, n_outputs)
        grower = JointSymmetricGrower if parameters.grow_policy == "symmetric" else JointGrower
        super().__init__(features, size, n_columns, parameters, backend, lambda _: grower, True)
        self._n_columns, self._n_weights, self._last_tree = n_columns, n_outputs, last_tree
        self._key = stream_key(parameters.random_state, Purpose.SKETCH)

    def needed_bytes(self, n_evaluated_rows: int) -> int:
        by_row = 8 * (1 + self._n_columns) * self.plan.n_rows + 4 * n_evaluated_rows
        by_node = 16 * self._n_weights * self.plan.capacity
        return super().needed_bytes(n_evaluated_rows) + by_row + by_node

    def load(self) -> WalkedTable:
        super().load()
        return self._router.bins  # the router's own table knows only the columns' trees

    def stages(self, growth: Growth) -> Iterator[Stage]:
        backend, sampling = self._backend, growth.sampling
        assert isinstance(sampling, RunSampling)  # such a run is never stacked
        self._stream = sampling.rows._replace(key=self._key)
        self._columns = _Columns(growth.derivatives, self._n_columns, backend)
        # As if the round before had just ended, so that a resumed fit equals an unbroken one.
        before = self._stream._replace(round_number=self._stream.round_number - 1)
        self._columns.follow(backend.upload_all(self._last_tree), 1.0, before)

        penalties = _penalise_columns(growth.rules.regularisation, self._n_columns)
        rules = growth.rules._replace(regularisation=backend.upload_all(penalties))
        results = allocate_results(self._n_columns, self.plan, backend)
        of_columns = Growth(self.plan, rules, sampling, self._columns, *results, backend)
        yield from self._columns.stages(None)
        yield from super().stages(of_columns)
        yield self._fitting_stage(growth, of_columns.trees, sampling)

    def adding_stage(
        self, table: EvaluatedTable, trees: GrownTrees, rate: float, margins: Array
    ) -> Stage:
        ops, leaves = self._backend.ops, self._backend.zeros((1, margins.shape[1]), np.int32)
        first, stream = _first_of(trees), self._stream._replace(units=None)

        def add() -> None:
            ops.locate_rows(table, first, stream, EVERY_ROW, leaves)
            ops.add_leaf_vectors(leaves[0], trees.weight, rate, margins)

        return add

    def closing_stages(self, trees: GrownTrees, rate: float) -> Iterator[Stage]:
        yield partial(self._columns.follow, trees, rate, self._stream)

    def _fitting_stage(self, growth: Growth, sketched: GrownTrees, sampling: RunSampling) -> Stage:
        backend, ops, derivatives = self._backend, self._backend.ops, growth.derivatives
        shape = self.plan.capacity, self._n_weights
        n_copies = min(max(_MANY_SUMS // math.prod(shape), 1), 32)
        sums = backend.zeros((n_copies, *shape, 2), np.int64)
        leaves, first = backend.zeros((1, self.plan.n_rows), np.int32), _first_of(sketched)
        bits = magnitude_bits(self.plan.n_summed_rows, high_precision=True)

        def fit_leaves() -> None:
            ops.locate_rows(self._router.table, first, sampling.rows, sampling.row_share, leaves)
            ops.sum_leaf_vectors(derivatives.values, derivatives.maxima, bits, leaves[0], sums)
            backend.all_reduce(sums)
            ops.weigh_leaf_vectors(
                sums, derivatives.maxima, bits, growth.rules.regularisation, sketched,
                growth.trees, growth.limits,
            )  # fmt: skip

        return fit_leaves


class _Columns:
    """The derivatives that the splits are found on, all in the same fixed-point units."""

    def __init__(self, source: DerivativeSource, n_columns: int, backend: Backend) -> None:
        n_outputs, _, n_rows = source.values.shape
        self._source, self._backend, self._directions = source, backend, None
        self.values, self._own_maxima = source.values, source.maxima
        self.maxima = backend.zeros((n_columns, 2), np.int32)
        if n_columns < n_outputs:
            self._directions = backend.zeros((n_columns, n_outputs), np.float32)
            self.values = backend.zeros((n_columns, 2, n_rows), np.float32)
            self._own_maxima = backend.zeros((n_columns, 2), np.int32)

    def stages(self, margins: Array) -> Iterator[Stage]:
        """They follow the source's derivatives, which must be up to date already."""
        ops, maxima = self._backend.ops, self._own_maxima
        if (directions := self._directions) is not None:
            yield partial(
                ops.sketch_gradients, self._source.values, directions, self.values, maxima
            )
            yield partial(self._backend.all_reduce, maxima, "max")
        yield partial(ops.share_maxima, maxima, self.maxima)

    def follow(self, trees: GrownTrees, rate: float, stream: RandomStream) -> None:
        """Turn any sketch towards the leaves of a round's trees."""
        if self._directions is not None:
            self._backend.ops.choose_directions(trees, rate, stream, self._directions)


def _penalise_columns(of_outputs: Regularisation, n_columns: int) -> Regularisation:
    """The columns' regularisation on the host. `min_child_weight` bounds their mean hessian."""
    given = Regularisation(*map(to_host, of_outputs))
    own = Regularisation(*(each[:n_columns] for each in given))
    if n_columns < len(given.max_delta_step):  # the length of the longest step along a direction
        longest = given.max_delta_step.max() * math.sqrt(len(given.max_delta_step))
        own = own._replace(max_delta_step=np.full(n_columns, longest))
    return own._replace(min_child_weight=own.min_child_weight * n_columns)


def _first_of(trees: GrownTrees) -> GrownTrees:
    return GrownTrees(*(each[:1] for each in trees))
