"""Gradients and hessians of the training rows, from an op or from a user's function."""

from collections.abc import Iterator
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.dataset import Dataset
from tritonboost.data.foreign import is_foreign, read_foreign
from tritonboost.data.rows import Rows
from tritonboost.objectives.averages import weighted_mean
from tritonboost.objectives.losses import LogLink
from tritonboost.objectives.ranking_losses import PairwiseLoss, QueryRMSE
from tritonboost.objectives.task import Task
from tritonboost.schedule import OnHost, Stage
from tritonboost_kernels.records import Array, Stream


class Derivatives:
    def __init__(
        self, task: Task, data: Dataset, rows: Rows, stream: Stream, backend: Backend
    ) -> None:
        """`stream` is for the losses that draw their pairs."""
        self._task, self._rows, self._backend = task, rows, backend
        n_outputs, n_rows = rows.margins.shape
        self.values = backend.zeros((n_outputs, 2, n_rows), np.float32)
        self.maxima = backend.zeros((n_outputs, 2), np.int32)
        self._settings = backend.upload(task.settings())
        self._weights, self._handed_over, loss = rows.weights, {}, task.objective
        self.mean_weight = 1.0 if data.weights is None else weighted_mean(data.weights, None)
        self._is_idle, self._own = data.is_idle, data.own
        is_far = isinstance(loss, LogLink) and data.offsets is not None
        if is_far:  # large hessians hide tiny errors, as heavy weights do
            self.mean_weight *= loss.hessian_scale(data)
        if self._is_idle:
            return
        if task.function is not None or isinstance(loss, PairwiseLoss) or is_far:
            self._given = backend.zeros((2, n_outputs, n_rows), np.float32)
        if task.function is not None:
            self._y, self._offsets = rows.targets, backend.upload_all(data.own.offsets)
            if self._offsets is not None:
                self._y = backend.upload(data.own.y.astype(np.float64))
            if rows.weights is not None and "sample_weight" in signature(task.function).parameters:
                self._weights, self._handed_over = None, {"sample_weight": rows.weights}
        elif isinstance(loss, PairwiseLoss):
            self._derive_pairs = loss.prepare(
                data, rows, data.own.ranked.place(backend), stream, backend
            )
            if data.own.weights is not None:
                self._weights = backend.upload(
                    data.own.weights / np.float32(loss.mean_weight(data))
                )
        elif isinstance(loss, QueryRMSE):
            self._query_loss = loss.describe(data.own, backend), data.own.ranked.place(backend)

    def stages(self, margins: Array) -> Iterator[Stage]:
        """Bring `values` and `maxima` up to date with `margins`."""
        task, ops = self._task, self._backend.ops
        if self._is_idle:
            yield partial(self.maxima.__setitem__, slice(None), 0)
        elif task.function is not None:
            yield OnHost(partial(self._ask_user, task.function, margins))
            yield partial(self._compute, "given", *self._given)
        elif isinstance(task.objective, PairwiseLoss):
            yield partial(self._derive_pairs, margins, self._given)
            yield partial(self._compute, "given", *self._given)
        elif isinstance(task.objective, QueryRMSE):
            yield partial(
                ops.derive_query_loss, *self._query_loss, margins, self.values, self.maxima
            )
        elif isinstance(task.objective, LogLink) and self._own.offsets is not None:
            yield OnHost(partial(self._derive_in_float64, task.objective, margins))
            yield partial(self._compute, "given", *self._given)
        else:
            yield partial(self._compute, task.name, margins, self._rows.targets)
        yield partial(self._backend.workers.all_reduce, self.maxima, "max")

    def _compute(self, loss: str, margins: Array, targets: Array) -> None:
        self._backend.ops.compute_gradients(
            loss, self._settings, margins, targets, self._weights, self.values, self.maxima
        )

    def _derive_in_float64(self, loss: LogLink, margins: Array) -> None:
        derivatives = loss.derive(to_host(margins) + self._own.offsets, self._own.y)
        with np.errstate(over="ignore"):  # the trainer notices
            self._given[:] = self._backend.upload(np.array(derivatives, np.float32))

    def _ask_user(self, function: Any, margins: Array) -> None:
        y = _for_user(self._y)
        raw = _for_user(margins if self._offsets is None else margins + self._offsets)
        shape = tuple(raw.shape)
        result = function(y, raw, **{name: each * 1 for name, each in self._handed_over.items()})
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise ValueError("The objective must return two arrays: gradients and hessians.")
        for given, array in zip(self._given, result, strict=True):
            array = read_foreign(array) if is_foreign(array) else np.asarray(array, np.float32)
            if tuple(array.shape) != shape:
                raise ValueError(f"The objective returned shape {tuple(array.shape)}, not {shape}.")
            given[:] = self._backend.upload(array).reshape(shape[0], -1).T


def _for_user(array: Array) -> Array:
    """Rows first, and a copy, so that the function may write to it."""
    return (array[0] if len(array) == 1 else array.T) * 1
