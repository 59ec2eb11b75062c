"""The public face of a fitted model."""

from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.backends.choice import choose_backend
from tritonboost.data.foreign import return_like
from tritonboost.data.table import read_prediction_table
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.evaluator import evaluate
from tritonboost.model.file import read_ensemble, write_ensemble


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
        """Trees in a round: one for each class under softmax, else one."""
        return len(self._ensemble.bias)

    @property
    def n_features(self) -> int:
        return self._ensemble.n_features

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The columns of the frame that the model was trained on, if it was."""
        return self._ensemble.feature_names

    @property
    def classes(self) -> np.ndarray | None:
        """A classifier's labels, in the order of its probabilities."""
        return self._ensemble.classes

    def predict(
        self,
        X: Any,
        *,
        output: str = "value",
        rounds: tuple[int, int] | None = None,
        device: str | None = None,
    ) -> Any:
        """Predict for the rows of X. For an X on a GPU the result is there too.

        output: "value" (through the objective's link), "raw", "probability", "log_probability",
            "class", "exponent" or "leaf".
        rounds: a half-open range. It includes the bias only if it starts at 0.
        device: where to compute, by default where X is. Every device gives the same bits.
        """
        chosen = self._check_rounds(rounds)
        table = read_prediction_table(X, self.n_features, self.feature_names)
        if device is None:
            device = "auto" if table.on_gpu else "cpu"
        backend = choose_backend(device, table.values)
        result = evaluate(self._ensemble, table, output, chosen, backend)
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

    def _check_rounds(self, rounds: Any) -> range:
        match rounds:
            case None:
                return range(self.n_rounds)
            case (Integral(), Integral()) if 0 <= rounds[0] < rounds[1] <= self.n_rounds:
                return range(*rounds)
        raise ValueError(
            f"rounds must be (start, stop) with 0 <= start < stop <= {self.n_rounds}, "
            f"not {rounds!r}."
        )


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. This needs no GPU and runs no code from the file."""
    return Model(read_ensemble(path))
