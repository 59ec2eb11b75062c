"""The learning rate: how much of a round's trees is added to the margins."""

from collections.abc import Iterator, Sequence

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.backends.schedule import Stage
from tritonboost.parameters import Parameters
from tritonboost_kernels.records import GrownTrees


def list_rates(parameters: Parameters) -> np.ndarray:
    """float32 (rounds,): the rate of each of a fit's rounds."""
    rates = np.array(parameters.learning_rate, np.float32)
    return (
        rates[: parameters.n_estimators]
        if rates.ndim
        else np.broadcast_to(rates, parameters.n_estimators)
    )


class Shrinkage:
    """One rate for all trees and rounds. The ops that walk `trees` multiply by `rate`."""

    def __init__(self, trees: GrownTrees, rate: float) -> None:
        self.trees, self.rate = trees, rate

    def stages(self) -> Iterator[Stage]:
        """The stages that bring `trees` up to date, once a round's trees have grown."""
        yield from ()

    def begin_round(self, index: int) -> None:
        """Called before the fit's round `index` is issued."""


class _ByTree(Shrinkage):
    """The rates are on the device, and `trees` is a copy whose weights they have shrunk."""

    def __init__(self, trees: GrownTrees, rates: np.ndarray, backend: Backend) -> None:
        """`rates` is float32 (rounds or 1, trees)."""
        shrunk = backend.zeros(tuple(trees.weight.shape), np.float32)
        super().__init__(trees._replace(weight=shrunk), 1.0)
        self._weights, self._by_round = trees.weight, backend.upload(rates[..., None])
        self._rates = backend.upload(rates[0, :, None].copy())

    def stages(self) -> Iterator[Stage]:
        yield self._shrink

    def begin_round(self, index: int) -> None:
        if len(self._by_round) > 1:
            self._rates[:] = self._by_round[index]

    def _shrink(self) -> None:
        shrunk = self.trees.weight
        shrunk[:] = self._weights
        with np.errstate(over="ignore", invalid="ignore"):  # the history notices
            shrunk *= self._rates


def make_shrinkage(runs: Sequence[Parameters], trees: GrownTrees, backend: Backend) -> Shrinkage:
    """For `trees` that belong to these runs in turn, equally many to each."""
    given = [each.learning_rate for each in runs]
    if isinstance(given[0], float) and len(set(given)) == 1:
        return Shrinkage(trees, given[0])
    has_schedule = any(isinstance(each, tuple) for each in given)
    n_rounds = max(1, *(each.n_estimators for each in runs)) if has_schedule else 1
    rates = np.column_stack([np.resize(np.array(each, np.float32), n_rounds) for each in given])
    return _ByTree(trees, np.repeat(rates, len(trees.weight) // len(runs), axis=1), backend)
