"""`Model`, through which users predict, explain and save, and `load`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import numpy.typing as npt
from joblib import effective_n_jobs

from tritonboost.backends.base import to_host
from tritonboost.backends.choice import choose_backend
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.batches.predicting import open_source
from tritonboost.data.columns import NUMBER
from tritonboost.data.foreign import return_like
from tritonboost.data.records import holds_records, tabulate
from tritonboost.data.sets import StoredSet
from tritonboost.data.table import Source
from tritonboost.data.vectors import read_numbers
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.evaluator import Evaluator
from tritonboost.model.explainer import Explainer
from tritonboost.model.formats import File, read_model, write_model
from tritonboost.model.formats.native import read_native, write_native
from tritonboost.model.importance import IMPORTANCE_TYPES, feature_importances
from tritonboost.model.interactions import Interactions, check_room
from tritonboost.model.narrowing import narrow_ensemble
from tritonboost.model.sparse_evaluator import SparseEvaluator, pack_float_trees, walks_sparse_rows
from tritonboost.model.thresholds import without_unused_breaks
from tritonboost.model.tree_table import tabulate_trees
from tritonboost.model.wide_shap import explain_densely, explain_sparsely
from tritonboost.parameters import (
    check,
    integers,
)
from tritonboost_kernels.sparse.records import FloatTrees


class Model:
    """A fitted ensemble, from an estimator's `model_` or from `load`.

    It holds no training data and no device memory.
    """

    _interactions: Interactions | None = None  # those of the last call

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = without_unused_breaks(ensemble)
        self._explainer: Explainer | None = None

    @property
    def objective(self) -> str:
        """The name of the loss that the model was trained on."""
        return self._ensemble.objective

    @property
    def n_rounds(self) -> int:
        """The number of boosting rounds, including any after `best_iteration`."""
        return self._ensemble.n_rounds

    @property
    def n_outputs(self) -> int:
        """A row's raw predictions: one for each class under softmax, target, label or quantile."""
        return len(self._ensemble.bias)

    @property
    def n_features(self) -> int:
        """The number of columns that X must have."""
        return self._ensemble.columns.count

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The column names of the training frame, or None if X had none."""
        return self._ensemble.columns.names

    @property
    def feature_kinds(self) -> tuple[str, ...]:
        """What each column holds: "number" (or a time), "category", "text" or "embedding"."""
        return self._ensemble.columns.kinds or (NUMBER,) * self.n_features

    @property
    def classes(self) -> np.ndarray | None:
        """A classifier's labels, in the order of its probabilities; if multi-label, 0 and 1."""
        return self._ensemble.classes

    @property
    def best_iteration(self) -> int | None:
        """After early stopping, the best round, counted from 0."""
        return self._ensemble.best_iteration

    @property
    def best_score(self) -> float | None:
        """After early stopping, the watched metric's value at `best_iteration`."""
        return self._ensemble.best_score

    def feature_importances(self, kind: str = "gain") -> np.ndarray:
        """Each feature's importance, float64 (features,), in the rounds used by default.

        kind: the mean "gain" or "cover", the "total_gain" or "total_cover", or the "count".
        """
        used = self._ensemble.between(0, len(self._check_rounds(None)))
        return feature_importances(used, check("kind", kind, IMPORTANCE_TYPES))

    def tree_table(self, rounds: tuple[int, int] | None = None) -> dict[str, np.ndarray]:
        """The nodes of the trees, as columns by name, of which pandas or Polars can make a frame.

        rounds: a half-open range, by default through the best round or else the last.
        """
        return tabulate_trees(self._ensemble, self._check_rounds(rounds))

    def predict(
        self,
        X: Any,
        *,
        output: str = "value",
        rounds: tuple[int, int] | None = None,
        base_margin: Any = None,
        device: str | None = None,
        n_jobs: int | None = None,
        feature_layout: Sequence[int] | None = None,
    ) -> Any:
        """Predict for the rows of X. For an X on a GPU the result is there too.

        X: a table, a dictionary of columns, a record (a dictionary of one row) or a list of them.
        output: "value" (through the objective's link), "raw", "probability", "log_probability",
            "class", "exponent" or "leaf".
        rounds: a half-open range, by default through the best round or else the last. It includes
            the bias only if it starts at 0.
        base_margin: a raw prediction for each row and output, which takes the place of the bias.
        device: where to compute, by default where X is. Every device gives the same bits.
        n_jobs: threads on the CPU; -1 for all cores.
        feature_layout: for each of the model's features, its position among X's columns.
        """
        chosen, base_margin = self._check_rounds(rounds), _find_margin(X, base_margin)
        evaluator = self._open(X, device, n_jobs, feature_layout)
        result = evaluator.predict(output, chosen, self._read_margin(base_margin, evaluator))
        return self._present(result, output, evaluator, X)

    def staged_predict(
        self,
        X: Any,
        *,
        every: int = 1,
        output: str = "value",
        base_margin: Any = None,
        device: str | None = None,
        n_jobs: int | None = None,
        feature_layout: Sequence[int] | None = None,
    ) -> Iterator[Any]:
        """Yield what `predict` gives after every `every` rounds, and after the last it uses."""
        n_rounds, step = len(self._ensemble.default_rounds), check("every", every, integers(1))
        base_margin = _find_margin(X, base_margin)
        evaluator = self._open(X, device, n_jobs, feature_layout)
        if evaluator.find_link(output) == "leaf":
            raise ValueError("output='leaf' has no stages. Use predict.")
        stops = [*range(step, n_rounds, step), n_rounds]
        stages = evaluator.stages(output, stops, self._read_margin(base_margin, evaluator))
        return (self._present(each, output, evaluator, X) for each in stages)

    def shap_values(
        self,
        X: Any,
        *,
        rounds: tuple[int, int] | None = None,
        sparse: bool = False,
        device: str | None = None,
        n_jobs: int | None = None,
        feature_layout: Sequence[int] | None = None,
    ) -> Any:
        """Each feature's SHAP value, by path-dependent TreeSHAP, then the expected raw prediction.

        The shape is (rows, features + 1), or (rows, outputs, features + 1) for several outputs.

        sparse: return a SciPy CSR matrix, or a list with one for each of several outputs. The
            features that no tree reads then take no memory.
        """
        chosen = self._check_rounds(rounds)
        evaluator = self._open_whole(X, device, n_jobs, feature_layout)
        model, columns = self, [*range(self.n_features)]
        if evaluator.source.is_sparse:
            evaluator, (model, columns) = self._narrow(evaluator), self._narrowed
        elif not sparse:
            return self._present(self._explainer_of(chosen).explain(evaluator), "raw", evaluator, X)
        explain = explain_sparsely if sparse else explain_densely
        return explain(model._explainer_of(chosen), evaluator, columns, self.n_features)

    def shap_interaction_values(
        self,
        X: Any,
        *,
        rounds: tuple[int, int] | None = None,
        device: str | None = None,
        n_jobs: int | None = None,
        feature_layout: Sequence[int] | None = None,
    ) -> Any:
        """For each row a symmetric matrix, whose rows sum to `shap_values`.

        Each pair of features has half of its interaction on either side of the diagonal, which
        holds the main effects and then the expected raw prediction. The shape is (rows,
        features + 1, features + 1), with an axis of outputs after the rows if there are several.
        """
        return self._interact(X, rounds, device, n_jobs, feature_layout)

    def save(self, path: File, format: str = "tritonboost") -> None:
        """Write the model to an open binary file, or to a path, which is replaced atomically.

        format: "tritonboost", or "xgboost", "catboost" or "onnx" to export the default rounds.
        """
        write_model(self._ensemble, path, format)

    def __getstate__(self) -> tuple[bytes, np.ndarray | None]:
        """The model file, which every later release can read, and the classes in their own type."""
        return write_native(self._ensemble), self.classes

    def __setstate__(self, state: tuple[bytes, np.ndarray | None]) -> None:
        content, classes = state
        self._ensemble, self._explainer = replace(read_native(content), classes=classes), None

    def __repr__(self) -> str:
        return f"<Model: {self.objective}, {self.n_rounds} rounds, {self.n_features} features>"

    @cached_property
    def _narrowed(self) -> tuple["Model", list[int]]:
        """This model for just the columns that it reads, and those columns."""
        ensemble, columns = narrow_ensemble(self._ensemble)
        return Model(ensemble), columns

    @cached_property
    def _float_trees(self) -> FloatTrees:
        return pack_float_trees(self._ensemble)

    def _open(self, X: Any, device: str | None, n_jobs: int | None, layout: Any) -> Evaluator:
        """An evaluator for predictions, which never makes all columns of a sparse X dense."""
        whole = self._open_whole(X, device, n_jobs, layout)
        if whole.source.is_sparse and walks_sparse_rows(self._ensemble):
            return SparseEvaluator(**vars(whole), trees=self._float_trees)
        return self._narrow(whole) if whole.source.is_sparse else whole

    def _narrow(self, evaluator: Evaluator) -> Evaluator:
        model, columns = self._narrowed
        source = evaluator.source.narrow(columns, model._ensemble.columns)
        return replace(evaluator, ensemble=model._ensemble, source=source)

    def _open_whole(self, X: Any, device: str | None, n_jobs: int | None, layout: Any) -> Evaluator:
        source, n_jobs = self._find_source(X, layout), check_n_jobs(n_jobs)
        if device is None:
            device = "cpu" if source.tensor is None else "auto"
        if device != "cpu" and (backend := choose_backend(device, source.tensor)).name != "cpu":
            return Evaluator(self._ensemble, source, backend, 1)
        n_threads = 1 if n_jobs == 1 else effective_n_jobs(n_jobs or -1)
        return Evaluator(self._ensemble, source, NumPyBackend(), n_threads)

    def _find_source(self, X: Any, layout: Any) -> Source:
        columns, dialect = self._ensemble.columns, self._ensemble.features.dialect
        if isinstance(X, StoredSet):
            if layout is None and not any(dialect):
                return X.open(columns)
            X = X.raw.take(X.raw.X)
        if holds_records(X, columns):
            if layout is not None:
                raise ValueError("feature_layout gives positions, which a dictionary X lacks.")
            X = tabulate(X, columns)
        return open_source(X, columns, layout, dialect)

    def _explainer_of(self, rounds: range) -> Explainer:
        if (explainer := self._explainer) is None or explainer.rounds != rounds:
            self._explainer = explainer = Explainer(self._ensemble, rounds)
        return explainer

    def _interact(
        self,
        X: Any,
        rounds: tuple[int, int] | None = None,
        device: str | None = None,
        n_jobs: int | None = None,
        feature_layout: Sequence[int] | None = None,
        columns: Sequence[int] | None = None,
        dtype: npt.DTypeLike = np.float64,
    ) -> Any:
        """Interaction values. `columns` picks and orders the features; `dtype` spares a copy."""
        columns = tuple(range(self.n_features) if columns is None else columns)
        chosen = self._check_rounds(rounds)
        evaluator = self._open_whole(X, device, n_jobs, feature_layout)
        check_room(evaluator, len(columns), dtype)
        explainer, planned = self._explainer_of(chosen), self._interactions
        if planned is None or (planned.explainer, planned.columns) != (explainer, columns):
            self._interactions = planned = Interactions(explainer, columns)
        return self._present(planned.explain(evaluator, dtype), "raw", evaluator, X)

    def _read_margin(self, given: Any, evaluator: Evaluator) -> np.ndarray | None:
        if given is None:
            return None
        margin = read_numbers(given, "base_margin", evaluator.source.shape)
        if len(margin) != self.n_outputs:
            raise ValueError(f"base_margin must have {self.n_outputs} value(s) for each row.")
        return margin

    def _present(self, result: Any, output: str, evaluator: Evaluator, X: Any) -> Any:
        on_gpu = evaluator.source.tensor is not None
        if output == "class" and self.classes is not None:
            if not on_gpu or self.classes.dtype.kind in "UO":  # no GPU array holds text
                return self.classes[to_host(result)]
            result = evaluator.backend.upload(self.classes)[result]
        return return_like(result, X.raw.X if isinstance(X, StoredSet) else X) if on_gpu else result

    def _with_only(self, rounds: Any) -> "Model":
        chosen = self._check_rounds(rounds)
        ensemble = self._ensemble.between(chosen.start, chosen.stop)
        return Model(replace(ensemble, best_iteration=None, best_score=None))

    def _check_rounds(self, rounds: Any) -> range:
        match rounds:
            case None:
                return self._ensemble.default_rounds
            case (Integral(), Integral()) if 0 <= rounds[0] < rounds[1] <= self.n_rounds:
                return range(*rounds)
        raise ValueError(
            f"rounds must be (start, stop) with 0 <= start < stop <= {self.n_rounds}, "
            f"not {rounds!r}."
        )


def _find_margin(X: Any, base_margin: Any) -> Any:
    """The base margin that is given, or else that of a `Dataset`."""
    is_own = base_margin is None and isinstance(X, StoredSet)
    return X.raw.take(X.raw.base_margin) if is_own else base_margin


def check_n_jobs(n_jobs: Any) -> int:
    """Check `n_jobs` and return it, with None as 1."""
    return 1 if n_jobs is None else check("n_jobs", n_jobs, integers(-(2**15), 2**15))


def load(path: File, format: str = "tritonboost") -> Model:
    """Read a model from a path or an open binary file. This needs no GPU and runs no code from it.

    format: "tritonboost", or to import, "xgboost", "catboost" (JSON) or "lightgbm" (text).
    """
    return Model(read_model(path, format))
