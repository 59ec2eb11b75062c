"""The public face of a fitted model."""

from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from tritonboost.backends.base import to_host
from tritonboost.backends.choice import choose_backend
from tritonboost.checks import Choice, Integer
from tritonboost.data.foreign import return_like
from tritonboost.data.table import read_prediction_table
from tritonboost.data.vectors import read_numbers
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.evaluator import Evaluator
from tritonboost.model.file import read_ensemble, write_ensemble
from tritonboost.model.importance import IMPORTANCE_TYPES, feature_importances


class Model:
    """A fitted ensemble, from an estimator's `model_` or from `load`.

    It holds no training data and no device memory.
    """

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble

    @property
    def objective(self) -> str:
        return self._ensemble.objective

    @property
    def n_rounds(self) -> int:
        return self._ensemble.n_rounds

    @property
    def n_outputs(self) -> int:
        """Trees in a round: one for each class under softmax, else for each target or quantile."""
        return len(self._ensemble.bias)

    @property
    def n_features(self) -> int:
        return self._ensemble.columns.count

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The columns of the frame that the model was trained on, if it was."""
        return self._ensemble.columns.names

    @property
    def classes(self) -> np.ndarray | None:
        """A classifier's labels, in the order of its probabilities."""
        return self._ensemble.classes

    @property
    def best_iteration(self) -> int | None:
        """After early stopping, the best round, counted from 0."""
        return self._ensemble.best_iteration

    @property
    def best_score(self) -> float | None:
        return self._ensemble.best_score

    def feature_importances(self, kind: str = "gain") -> np.ndarray:
        """Over the splits on each feature, in the rounds that predictions use by default.

        kind: the mean "gain" or "cover", the "total_gain" or "total_cover", or the "count".
        """
        used = self._ensemble.between(0, len(self._check_rounds(None)))
        return feature_importances(used, Choice(IMPORTANCE_TYPES).check("kind", kind))

    def predict(
        self,
        X: Any,
        *,
        output: str = "value",
        rounds: tuple[int, int] | None = None,
        base_margin: Any = None,
        device: str | None = None,
        n_jobs: int | None = None,
    ) -> Any:
        """Predict for the rows of X. For an X on a GPU the result is there too.

        output: "value" (through the objective's link), "raw", "probability", "log_probability",
            "class", "exponent" or "leaf".
        rounds: a half-open range, by default through the best round or else the last. It includes
            the bias only if it starts at 0.
        base_margin: a raw prediction for each row and output, which takes the place of the bias.
        device: where to compute, by default where X is. Every device gives the same bits.
        n_jobs: threads on the CPU; -1 for all cores.
        """
        chosen = self._check_rounds(rounds)
        table = read_prediction_table(X, self._ensemble.columns)
        if base_margin is not None:
            base_margin = read_numbers(base_margin, "base_margin", table.values.shape)
            if len(base_margin) != self.n_outputs:
                raise ValueError(f"base_margin must have {self.n_outputs} value(s) for each row.")
        if device is None:
            device = "auto" if table.on_gpu else "cpu"
        backend = choose_backend(device, table.values)
        n_jobs = check_n_jobs(n_jobs)
        n_threads = effective_n_jobs(n_jobs or -1) if backend.name == "cpu" else 1
        result = Evaluator(self._ensemble, output, chosen, backend).run(
            table, base_margin, n_threads
        )
        if output == "class" and self.classes is not None:
            if not table.on_gpu or self.classes.dtype.kind in "UO":  # no GPU array holds text
                return self.classes[to_host(result)]
            result = backend.upload(self.classes)[result]
        return return_like(result, X) if table.on_gpu else result

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON. A file already at `path` is replaced whole or not at all."""
        write_ensemble(self._ensemble, path)

    def __repr__(self) -> str:
        return f"<Model: {self.objective}, {self.n_rounds} rounds, {self.n_features} features>"

    def _with_only(self, rounds: Any) -> "Model":
        chosen = self._check_rounds(rounds)
        ensemble = self._ensemble.between(chosen.start, chosen.stop)
        return Model(replace(ensemble, best_iteration=None, best_score=None))

    def _check_rounds(self, rounds: Any) -> range:
        match rounds:
            case None:
                return range(
                    self.n_rounds if self.best_iteration is None else self.best_iteration + 1
                )
            case (Integral(), Integral()) if 0 <= rounds[0] < rounds[1] <= self.n_rounds:
                return range(*rounds)
        raise ValueError(
            f"rounds must be (start, stop) with 0 <= start < stop <= {self.n_rounds}, "
            f"not {rounds!r}."
        )


def check_n_jobs(n_jobs: Any) -> int:
    return 1 if n_jobs is None else Integer(-(2**15), 2**15).check("n_jobs", n_jobs)


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. This needs no GPU and runs no code from the file."""
    return Model(read_ensemble(path))
