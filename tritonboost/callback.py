"""Callbacks. Any callable that takes a `TrainingState` is one; returning true stops the fit."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from tritonboost.model.model import Model
from tritonboost.parameters import (
    check,
    integers,
)

__all__ = ["Checkpoint", "EarlyStopping", "TrainingCallback", "TrainingState"]


class TrainingState:
    """A fit after one of its rounds."""

    def __init__(
        self,
        iteration: int,
        evals_result: dict[str, dict[str, list[float]]],
        fetch_model: Callable[[], Model],
    ) -> None:
        self.iteration = iteration  # counts from 0, and includes the rounds of `init_model`
        self.evals_result = evals_result
        self._fetch_model = fetch_model

    @cached_property
    def model(self) -> Model:
        """The rounds so far. They are fetched from the device only if asked for."""
        return self._fetch_model()


@dataclass
class Checkpoint:
    """Save the model to `path` every so many rounds, and at the end.

    `fit(init_model=path)` resumes from it.
    """

    path: str | PathLike[str]
    every: int = 100

    def __post_init__(self) -> None:
        check("every", self.every, integers(1))

    def check_path(self) -> None:
        """Raise if `path` cannot be written. A fit calls this first, so that no work is lost."""
        path, problem = Path(self.path).resolve(), None
        try:
            if path.is_dir():
                problem = "it is a folder"
            elif Path(self.path).suffix == ".onnx":
                problem = "a fit cannot resume from ONNX"
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            problem = error.strerror
        if problem:
            raise ValueError(f"Checkpoint cannot write to {os.fspath(self.path)!r}: {problem}.")

    def __call__(self, state: TrainingState) -> None:
        if (state.iteration + 1) % self.every == 0:
            state.model.save(self.path)


@dataclass
class EarlyStopping:
    """Early stopping with more choices than `early_stopping_rounds`. It keeps no state.

    By default the last metric of the last evaluation set is watched. A score must beat the best by
    more than `min_delta`. With `save_best`, the rounds after the best are dropped from the model.
    Left unset, `maximize` is found from the metric.
    """

    rounds: int
    metric_name: str | None = None
    data_name: str | None = None
    maximize: bool | None = None
    save_best: bool = False
    min_delta: float = 0.0


class TrainingCallback:
    """A base for callbacks in XGBoost's style. Returning true from an iteration stops the fit."""

    EvalsLog = dict[str, dict[str, list[float]]]

    def before_training(self, model: Any) -> Any:
        """Called once, before the first round."""
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        """Called before round `epoch`, with the scores so far. Return True to stop."""
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        """Called after round `epoch`, with the scores so far. Return True to stop."""
        return False

    def after_training(self, model: Any) -> Any:
        """Called once, after the last round."""
        return model
