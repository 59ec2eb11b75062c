"""shap's `Explainer` and `TreeExplainer`, with their arguments and shapes, for our models."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shap

from tritonboost.data.foreign import on_host
from tritonboost.data.labels import encode_labels, refuse_other_labels
from tritonboost.data.records import holds_records, tabulate
from tritonboost.data.table import find_names
from tritonboost.model.model import Model
from tritonboost.parameters import check
from tritonboost.shap.cells import read_cells
from tritonboost.shap.subject import Subject, find_subject
from tritonboost.shap.trees import describe_trees, read_numbers

_PERTURBATIONS = ("auto", "interventional", "tree_path_dependent")


class Explainer(shap.Explainer):
    """Makes a `TreeExplainer` for one of our models, and shap's own choice for anything else."""

    def __new__(cls, model: Any, masker: Any = None, *arguments: Any, **options: Any) -> Any:
        if find_subject(model) is None:
            return shap.Explainer(model, masker, *arguments, **options)
        check("algorithm", options.pop("algorithm", "auto"), ("auto", "tree"))
        options.pop("seed", None)  # nothing here is random
        if arguments:
            raise TypeError("For a TritonBoost model, give all but model and masker by keyword.")
        return TreeExplainer(model, masker, **options)


class TreeExplainer(shap.Explainer):
    """Explains a `Model` or a fitted estimator. For any other model it makes shap's own.

    By default the values and their interactions are `Model`'s, computed on the estimator's device.
    Background `data`, another `model_output` and `approximate` are left to shap's own code, which
    takes only models of numbers and times.
    """

    def __new__(cls, model: Any = None, *arguments: Any, **options: Any) -> Any:
        if model is None or find_subject(model) is not None:  # unpickling gives none
            return super().__new__(cls)
        return shap.TreeExplainer(model, *arguments, **options)

    def __init__(
        self,
        model: Any,
        data: Any = None,
        model_output: str = "raw",
        feature_perturbation: str = "auto",
        feature_names: list[str] | None = None,
    ) -> None:
        if (subject := find_subject(model)) is None:
            raise TypeError("TreeExplainer needs a model, not None.")
        super().__init__(subject.model, feature_names=feature_names)
        self.model: Model = subject.model
        self._subject: Subject = subject
        self.model_output = model_output
        self.feature_perturbation = check(
            "feature_perturbation", feature_perturbation, _PERTURBATIONS
        )
        if isinstance(data, shap.maskers.Independent):
            names = getattr(data, "feature_names", None)
            rows = data.data if names is None else pd.DataFrame(data.data, columns=names)
            numbers = self._read_numbers(rows)
            self._background = shap.maskers.Independent(numbers, max_samples=len(numbers))
        else:
            self._background = None if data is None else self._read_numbers(data)
        self._is_ours = data is None and model_output == "raw"
        if self._is_ours:
            if feature_perturbation == "interventional":
                raise ValueError("feature_perturbation='interventional' needs background data.")
            expected = self.model._explainer_of(self.model._ensemble.default_rounds).expected
            self.expected_value = expected.copy() if len(expected) > 1 else expected[0]
        else:
            self.expected_value = self._theirs.expected_value

    def __call__(
        self,
        X: Any,
        y: Any = None,
        interactions: bool = False,
        check_additivity: bool = True,
        approximate: bool = False,
    ) -> shap.Explanation:
        """The SHAP values of X's rows with all that shap's plots need."""
        X, order, _ = self._open(X)
        if interactions:
            values = self._interact(X, order)
        else:
            values = self._explain(X, order, y, approximate, check_additivity)
        if callable(self.expected_value):  # a loss's expected value depends on the row's target
            base_values = np.array([self.expected_value(each) for each in self._read_targets(y)])
        else:
            base_values = np.repeat([self.expected_value], len(values), axis=0)
        data, display = read_cells(on_host(X), self.model._ensemble)
        names, classes = self.model.feature_names, self.model.classes
        has_classes = classes is not None and self.model.n_outputs > 1 and not interactions
        has_classes &= not self.model._ensemble.is_multilabel
        return shap.Explanation(
            values,
            base_values=base_values,
            data=data[:, order],
            display_data=None if display is None else display[:, order],
            feature_names=self.feature_names or find_names(X) or (names and list(names)),
            output_names=list(map(str, classes)) if classes is not None and has_classes else None,
        )

    def shap_values(
        self,
        X: Any,
        y: Any = None,
        *,
        approximate: bool = False,
        check_additivity: bool = True,
    ) -> np.ndarray:
        """float64 (rows, features), or (rows, features, outputs) for several outputs.

        Features are in X's order. For a series or a vector, which is one row, there is no row axis.
        """
        X, order, is_row = self._open(X)
        values = self._explain(X, order, y, approximate, check_additivity)
        return values[0] if is_row else values

    def shap_interaction_values(self, X: Any) -> np.ndarray:
        """As `shap_values`, with a second axis of features."""
        X, order, is_row = self._open(X)
        values = self._interact(X, order)
        return values[0] if is_row else values

    def _explain(
        self, X: Any, order: list[int], y: Any, approximate: bool, check_additivity: bool
    ) -> np.ndarray:
        if self._is_ours and not approximate:
            values = on_host(self.model.shap_values(X, **self._subject.options))
            return np.moveaxis(values[..., :-1], -1, 1)[:, order]
        numbers = read_numbers(on_host(X), self.model._ensemble)
        y = self._read_targets(y)
        return self._theirs.shap_values(
            numbers, y, approximate=approximate, check_additivity=check_additivity
        )[:, order]

    def _interact(self, X: Any, order: list[int]) -> np.ndarray:
        if not self._is_ours:
            raise ValueError("Interactions need an explainer without background data.")
        values = self.model._interact(X, columns=order, **self._subject.options)
        values = on_host(values)[..., :-1, :-1]
        return values if self.model.n_outputs == 1 else np.moveaxis(values, 1, -1)

    @cached_property
    def _theirs(self) -> shap.TreeExplainer:
        self._refuse_derived_features()
        trees = describe_trees(self.model._ensemble)
        return shap.TreeExplainer(
            trees, self._background, self.model_output, self.feature_perturbation
        )

    def _refuse_derived_features(self) -> None:
        if self.model._ensemble.features.derived:
            raise ValueError(
                "Background data, another model_output and approximate values need a model that "
                "splits only on numbers and times. Use TreeExplainer(model)(X)."
            )

    def _read_numbers(self, X: Any) -> np.ndarray:
        self._refuse_derived_features()
        return read_numbers(on_host(self._open(X)[0]), self.model._ensemble)

    def _read_targets(self, y: Any) -> Any:
        """float64 (rows,), with a classifier's labels as 0 and 1. None stays None."""
        if y is None or (classes := self.model.classes) is None:
            return None if y is None else np.asarray(y, np.float64)
        refuse_other_labels(labels := np.asarray(y), classes, "y")
        return encode_labels(labels, classes).astype(np.float64)

    def _open(self, X: Any) -> tuple[Any, list[int], bool]:
        """X as a table, the model's feature for each of its columns, and whether it was one row."""
        columns, is_row = self.model._ensemble.columns, getattr(X, "ndim", 2) == 1
        if is_row:
            X = X.to_frame().T.infer_objects() if isinstance(X, pd.Series) else X[None]
        X = self._subject.read_table(X)
        X = tabulate(X, columns) if holds_records(X, columns) else X
        found, order = find_names(X), list(range(columns.count))
        if found is not None and columns.names is not None:
            place = {name: index for index, name in enumerate(columns.names)}
            # The model refuses other names, except that LightGBM's have underscores for spaces.
            order = [place.get(name, place.get(name.replace(" ", "_"), 0)) for name in found]
        return X, order, is_row
