"""Gradients and hessians of the training rows, from an op or from a user's function."""

from collections.abc import Iterator
from functools import partial
from inspect import signature

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.backends.schedule import OnHost, Stage
from tritonboost.data.foreign import is_foreign, read_foreign
from tritonboost.data.metadata import Metadata
from tritonboost.data.shard import Shard
from tritonboost.objectives.censoring import has_intervals, place_bounds, place_risk_sets
from tritonboost.objectives.losses import LogLink
from tritonboost.objectives.ranking_losses import PairwiseLoss, QueryRMSE
from tritonboost.objectives.sizes import mean_weight
from tritonboost.objectives.survival_losses import AFT, Cox
from tritonboost.objectives.task import Task
from tritonboost_kernels.records import Array, RandomStream


class Derivatives:
    """Computes gradients and hessians into `values`, float32 (outputs, 2, held rows).

    This class serves the pointwise losses of `compute_gradients`, and its subclasses the others.
    """

    def __init__(self, task: Task, data: Metadata, held: Metadata, backend: Backend) -> None:
        """`data` describes all training rows, and `held` those that this process holds."""
        self._task, self._held, self._backend = task, held, backend
        self.values = backend.zeros((task.n_outputs, 2, held.n_rows), np.float32)
        self.maxima = backend.zeros((task.n_outputs, 2), np.int32)  # the largest magnitudes' bits
        self.mean_weight = weigh_errors(task, data)
        self._settings = backend.upload(task.settings())
        self._targets, self._weights = task.weighted_for_gradients(held).on(backend)

    def stages(self, margins: Array) -> Iterator[Stage]:
        """Yield the stages that update `values` and `maxima` from (outputs, rows) `margins`."""
        yield from self._derive(margins)
        yield partial(self._backend.all_reduce, self.maxima, "max")

    def list_inputs(self, margins: Array) -> tuple[str, Array, Array, Array, Array | None]:
        """What `compute_gradients` reads, if the loss is pointwise."""
        return self._task.name, self._settings, margins, self._targets, self._weights

    def _derive(self, margins: Array) -> Iterator[Stage]:
        yield partial(self._compute, self._task.name, margins, self._targets)

    def _compute(self, loss: str, margins: Array, targets: Array) -> None:
        self._backend.ops.compute_gradients(
            loss, self._settings, margins, targets, self._weights, self.values, self.maxima
        )


class _OfNoRows(Derivatives):
    def _derive(self, margins: Array) -> Iterator[Stage]:
        yield partial(self.maxima.__setitem__, slice(None), 0)


class _OfQueries(Derivatives):
    def __init__(
        self, loss: QueryRMSE, task: Task, data: Metadata, held: Metadata, backend: Backend
    ) -> None:
        super().__init__(task, data, held, backend)
        self._loss, self._queries = loss.describe(held, backend), held.ranked.place(backend)

    def _derive(self, margins: Array) -> Iterator[Stage]:
        derive = self._backend.ops.derive_query_loss
        yield partial(derive, self._loss, self._queries, margins, self.values, self.maxima)


class _OfBounds(Derivatives):
    def __init__(
        self, loss: AFT, task: Task, data: Metadata, held: Metadata, backend: Backend
    ) -> None:
        super().__init__(task, data, held, backend)
        self._noise = loss.parameters.aft_loss_distribution, backend.upload(loss.op_settings())
        self._bounds = place_bounds(held, has_intervals(data), backend)

    def _derive(self, margins: Array) -> Iterator[Stage]:
        yield partial(
            self._backend.ops.derive_aft, *self._noise, margins[0], self._bounds, self._weights,
            self.values[0], self.maxima[0],
        )  # fmt: skip


class _WeightedAfterwards(Derivatives):
    """A first stage fills `_unweighted`, and `compute_gradients` only applies the weights."""

    def __init__(self, task: Task, data: Metadata, held: Metadata, backend: Backend) -> None:
        super().__init__(task, data, held, backend)
        self._unweighted = backend.zeros((2, task.n_outputs, held.n_rows), np.float32)

    def _derive(self, margins: Array) -> Iterator[Stage]:
        yield self._first_stage(margins)
        yield partial(self._compute, "given", *self._unweighted)

    def _first_stage(self, margins: Array) -> Stage:
        raise NotImplementedError


class _OfPairs(_WeightedAfterwards):
    def __init__(
        self,
        loss: PairwiseLoss,
        stream: RandomStream,
        task: Task,
        data: Metadata,
        held: Metadata,
        backend: Backend,
    ) -> None:
        super().__init__(task, data, held, backend)
        self._derive_pairs = loss.prepare(data, held, held.ranked.place(backend), stream, backend)
        if held.weights is not None:
            self._weights = backend.upload(held.weights / np.float32(loss.mean_weight(data)))

    def _first_stage(self, margins: Array) -> Stage:
        return partial(self._derive_pairs, margins, self._unweighted)


class _OfRiskSets(Derivatives):
    """Risk sets need the margins of all rows. Only the held rows' results are kept."""

    def __init__(
        self, loss: Cox, task: Task, data: Metadata, shard: Shard, backend: Backend
    ) -> None:
        super().__init__(task, data, shard.hold(data), backend)
        self._shard, self._sets = shard, place_risk_sets(data, loss.as_xgboost, backend)
        self._of_all = backend.zeros((2, data.n_rows), np.float32)

    def _derive(self, margins: Array) -> Iterator[Stage]:
        gathered, held = self._shard.gather(margins, np.float32, self._backend), self._shard.rows
        yield partial(self._shard.refresh, gathered, margins)
        yield partial(self._backend.ops.derive_cox, self._sets, gathered[0], self._of_all)
        yield partial(self._compute, "given", self._of_all[:1, held], self._of_all[1:, held])


class _InFloat64(_WeightedAfterwards):
    """Derivatives on the host, for log-link targets that differ in digits that float32 lacks."""

    def _first_stage(self, margins: Array) -> Stage:
        return OnHost(partial(self._derive_on_host, margins))

    def _derive_on_host(self, margins: Array) -> None:
        loss, held = self._task.objective, self._held
        assert isinstance(loss, LogLink)
        derivatives = loss.derive(to_host(margins) + held.offsets, held.y)
        with np.errstate(over="ignore"):  # the trainer notices
            self._unweighted[:] = self._backend.upload(np.array(derivatives, np.float32))


class _OfFunction(_WeightedAfterwards):
    """Derivatives from the user's `objective(y, raw)`, with weights if it has `sample_weight`."""

    def __init__(self, task: Task, data: Metadata, held: Metadata, backend: Backend) -> None:
        super().__init__(task, data, held, backend)
        assert task.function is not None
        self._function, self._offsets = task.function, backend.upload_all(held.offsets)
        if held.offsets is not None:
            self._targets = backend.upload(held.y.astype(np.float64))
        self._handed_over: dict[str, Array] = {}
        if self._weights is not None and "sample_weight" in signature(task.function).parameters:
            self._weights, self._handed_over = None, {"sample_weight": self._weights}

    def _first_stage(self, margins: Array) -> Stage:
        return OnHost(partial(self._ask_user, margins))

    def _ask_user(self, margins: Array) -> None:
        raw = _for_user(margins if self._offsets is None else margins + self._offsets)
        shape, weights = tuple(raw.shape), {key: own * 1 for key, own in self._handed_over.items()}
        result = self._function(_for_user(self._targets), raw, **weights)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise ValueError("The objective must return two arrays: gradients and hessians.")
        for unweighted, array in zip(self._unweighted, result, strict=True):
            array = read_foreign(array) if is_foreign(array) else np.asarray(array, np.float32)
            if tuple(array.shape) != shape:
                raise ValueError(f"The objective returned shape {tuple(array.shape)}, not {shape}.")
            unweighted[:] = self._backend.upload(array).reshape(shape[0], -1).T


def make_derivatives(
    task: Task, data: Metadata, shard: Shard, stream: RandomStream, backend: Backend
) -> Derivatives:
    """The derivatives of a task's loss. `stream` is for the losses that draw their pairs."""
    loss, common = task.objective, (task, data, shard.hold(data), backend)
    if isinstance(loss, Cox) and task.function is None:  # an empty shard must join in too
        return _OfRiskSets(loss, task, data, shard, backend)
    if shard.is_empty:
        return _OfNoRows(*common)
    if is_pointwise(task, data):
        return Derivatives(*common)
    if task.function is not None:
        return _OfFunction(*common)
    if isinstance(loss, PairwiseLoss):
        return _OfPairs(loss, stream, *common)
    if isinstance(loss, QueryRMSE):
        return _OfQueries(loss, *common)
    if isinstance(loss, AFT):
        return _OfBounds(loss, *common)
    return _InFloat64(*common)


def is_pointwise(task: Task, data: Metadata) -> bool:
    """Whether `compute_gradients` alone gives the derivatives."""
    loss = task.objective
    needs_float64 = isinstance(loss, LogLink) and data.offsets is not None
    has_own_op = loss.is_censored or isinstance(loss, PairwiseLoss | QueryRMSE)
    return not (task.function is not None or needs_float64 or has_own_op)


def weigh_errors(task: Task, data: Metadata) -> float:
    """The factor by which a typical row's gradient is larger than its error."""
    if isinstance(task.objective, LogLink) and data.offsets is not None:
        return mean_weight(data) * task.objective.hessian_scale(data)
    return mean_weight(data)


def _for_user(array: Array) -> Array:
    """A copy of (outputs, rows) as (rows,) or (rows, outputs), which the user may write to."""
    return (array[0] if len(array) == 1 else array.T) * 1
