"""The attributes of a fitted model under CatBoost's names, and its files."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from tritonboost.compat.catboost.errors import refuse_if_set
from tritonboost.compat.catboost.plan import Outcome
from tritonboost.compat.catboost.pool import Pool
from tritonboost.compat.refusals import not_offered
from tritonboost.data.columns import CATEGORY, EMBEDDING, TEXT
from tritonboost.model.model import Model, load
from tritonboost.parameters import check
from tritonboost.training.evaluation import Scores


class NotFittedError(ValueError, AttributeError):
    """An attribute of a fitted model was asked of one that is not."""


class FittedModel:
    """What a fit or `load_model` leaves."""

    _outcome: Outcome | None = None

    @property
    def _fitted(self) -> Outcome:
        if self._outcome is None:
            raise NotFittedError("There is no trained model yet. Call fit or load_model first.")
        return self._outcome

    @property
    def model_(self) -> Model:
        """Our own `Model`, which CatBoost's classes lack."""
        return self._fitted.model

    def is_fitted(self) -> bool:
        """Whether there is a model."""
        return self._outcome is not None

    @property
    def tree_count_(self) -> int | None:
        """The number of iterations in the model."""
        return self.model_.n_rounds if self._outcome else None

    @property
    def learning_rate_(self) -> float | None:
        """The rate that the fit used."""
        return self._outcome.params.get("learning_rate") if self._outcome else None

    @property
    def random_seed_(self) -> int | None:
        """The seed that the fit used."""
        return self._outcome.params.get("random_seed") if self._outcome else None

    def get_n_features_in(self) -> int:
        """The number of columns."""
        return self.model_.n_features

    n_features_in_ = property(get_n_features_in)

    @property
    def feature_names_(self) -> list[str]:
        """The columns' names, or else their positions as text."""
        return list(self.model_.feature_names or map(str, range(self.n_features_in_)))

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the probabilities. A model of numbers has none."""
        model = self.model_
        if model.classes is not None:
            return model.classes
        return np.arange(max(model.n_outputs, 2) if model._ensemble.link == "sigmoid" else 0)

    def get_all_params(self) -> dict[str, Any]:
        """The parameters that the fit used, with the unset ones filled in."""
        return dict(self._fitted.params)

    def get_evals_result(self) -> Scores:
        """The scores by set ("learn", then "validation" or "validation_0" on), metric and round."""
        return self._outcome.scores if self._outcome else {}

    def get_best_score(self) -> dict[str, dict[str, float]]:
        """The best value of each metric on each set."""
        return self._outcome.best_scores if self._outcome else {}

    def get_best_iteration(self) -> int | None:
        """The best round on the last evaluation set, counted from 0, or None without such a set."""
        return self._outcome.best_iteration if self._outcome else None

    evals_result_ = property(get_evals_result)
    best_score_ = property(get_best_score)
    best_iteration_ = property(get_best_iteration)

    def get_cat_feature_indices(self) -> list[int]:
        """The positions of the categorical columns."""
        return self.model_._ensemble.columns.of_kind(CATEGORY)

    def get_text_feature_indices(self) -> list[int]:
        """The positions of the text columns."""
        return self.model_._ensemble.columns.of_kind(TEXT)

    def get_embedding_feature_indices(self) -> list[int]:
        """The positions of the columns of vectors."""
        return self.model_._ensemble.columns.of_kind(EMBEDDING)

    def get_scale_and_bias(self) -> tuple[float, Any]:
        """A scale of 1, and the raw prediction before any tree: a list for several outputs."""
        return 1.0, self.model_._ensemble.bias.squeeze().tolist()

    def save_model(
        self, fname: str | PathLike[str], format: str = "cbm",
        export_parameters: Mapping[str, Any] | None = None, pool: Pool | None = None,
    ) -> None:  # fmt: skip
        """Write the model: as "json" for CatBoost, as "onnx", or else in our own format."""
        refuse_if_set(export_parameters=export_parameters)
        formats = {
            "cbm": "tritonboost",
            "json": "catboost",
            "onnx": "onnx",
            "tritonboost": "tritonboost",
        }
        if format not in formats:
            raise not_offered(f"format={format!r}", f"It has {list(formats)}.")
        self.model_.save(fname, formats[format])
        if format == "cbm":
            warnings.warn(
                "The file is in TritonBoost's format, which load_model reads but CatBoost does "
                "not. Give format='json' for CatBoost, or format='tritonboost' to silence this.",
                stacklevel=2,
            )

    def load_model(self, fname: str | PathLike[str], format: str = "cbm") -> Self:
        """Read our own file, or with `format="json"` CatBoost's."""
        check("format", format, ("cbm", "json", "tritonboost"))
        with Path(fname).open("rb") as file:
            if file.read(4) == b"CBM1":
                raise not_offered("reading .cbm files", "In CatBoost, save with format='json'.")
        model = load(fname, "catboost" if format == "json" else "tritonboost")
        if model.best_iteration is not None:
            model = model._with_only((0, model.best_iteration + 1))
        self._outcome = Outcome(model)
        return self
