"""What CatBoost's scripts ask of a fitted model: predictions, scores, importances and files."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import Enum
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax

from tritonboost.backends.choice import prediction_device
from tritonboost.compat.catboost import sets
from tritonboost.compat.catboost.errors import not_offered, refuse_if_set
from tritonboost.compat.catboost.importances import prediction_values_change
from tritonboost.compat.catboost.losses import name_loss, read_loss
from tritonboost.compat.catboost.metrics import read_metric
from tritonboost.compat.catboost.parameters import choose_device
from tritonboost.compat.catboost.plan import Outcome, own_metric
from tritonboost.compat.catboost.pool import Pool
from tritonboost.compat.catboost.reporting import warn_of_plot
from tritonboost.compat.catboost.scoring import make_scorer
from tritonboost.data.columns import CATEGORY, EMBEDDING, TEXT
from tritonboost.data.foreign import on_host
from tritonboost.model.model import Model, load
from tritonboost.parameters import check, integers
from tritonboost.training.evaluation import Scores

_PREDICTION_TYPES = "RawFormulaVal", "Class", "Probability", "LogProbability", "Exponent"


class EFstrType(Enum):
    """The types of `get_feature_importance`."""

    PredictionValuesChange = 0
    LossFunctionChange = 1
    FeatureImportance = 2
    Interaction = 3
    ShapValues = 4


class NotFittedError(ValueError, AttributeError):
    """An attribute of a fitted model was asked of one that is not."""


class FittedModel:
    """The members of CatBoost's classes that need no training."""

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

    def shrink(self, ntree_end: int, ntree_start: int = 0) -> None:
        """Keep only the iterations from `ntree_start` up to `ntree_end`."""
        self._outcome = replace(self._fitted, model=self._between(ntree_start, ntree_end))

    def _predict(
        self, data: Any, prediction_type: str, ntree_start: int, ntree_end: int, thread_count: int
    ) -> Any:
        model = self._between(ntree_start, ntree_end)
        return next(self._stages(model, data, prediction_type, model.n_rounds, thread_count))

    def _stages(
        self, model: Model, data: Any, prediction_type: str, period: int, thread_count: int
    ) -> Iterator[Any]:
        """Predictions after every `period` rounds. `data` may also be a single row."""
        check("prediction_type", prediction_type, _PREDICTION_TYPES)
        is_row = _is_one_row(data)
        pool = data if isinstance(data, Pool) else Pool(_as_table(data) if is_row else data)
        options = self._options(pool, thread_count)
        if period < model.n_rounds:
            stages = model.staged_predict(pool.data, every=period, output="raw", **options)
        else:
            stages = iter([model.predict(pool.data, output="raw", **options)])
        for each in stages:
            raw = np.asarray(on_host(each))
            raw = raw if pool.baseline is None else raw + pool.baseline.reshape(raw.shape)
            result = self._finish(raw, prediction_type)
            yield result[0] if is_row else result

    def _finish(self, raw: np.ndarray, prediction_type: str) -> np.ndarray:
        ensemble = self.model_._ensemble
        if prediction_type in ("RawFormulaVal", "Exponent"):
            return raw if prediction_type == "RawFormulaVal" else np.exp(raw)
        if prediction_type == "Class":
            if ensemble.link == "softmax":
                return self.classes_[raw.argmax(axis=1)][:, None]
            places = (raw > ensemble.features.dialect.class_margin).astype(np.int64)
            return places if ensemble.classes is None else ensemble.classes[places]
        is_plain = prediction_type == "Probability"
        if ensemble.link == "softmax":
            return (softmax if is_plain else log_softmax)(raw, axis=1)
        return (expit if is_plain else log_expit)(np.c_[-raw, raw] if raw.ndim == 1 else raw)

    def _between(self, start: int, end: int) -> Model:
        """These rounds, where an `end` of 0 is the last. Only a range from 0 has the bias."""
        model = self.model_
        if (start, end) in ((0, 0), (0, model.n_rounds)):
            return model
        check("ntree_end", end, integers(0, model.n_rounds))
        check("ntree_start", start, integers(0, (end or model.n_rounds) - 1))
        ensemble = model._with_only((start, end or model.n_rounds))._ensemble
        return Model(replace(ensemble, bias=ensemble.bias * (start == 0)))

    def _options(self, pool: Pool, thread_count: int) -> dict[str, Any]:
        """For our `Model`'s methods. As in CatBoost, a frame may have further columns."""
        names, found = self.model_.feature_names, pool.names
        is_named = names and found and names != tuple(found) and set(names) <= set(found)
        return {
            "device": prediction_device(choose_device(self._fitted.params)),
            "n_jobs": thread_count,
            "feature_layout": list(map(found.index, names))
            if names and found and is_named
            else None,
        }

    def calc_leaf_indexes(
        self, data: Any, ntree_start: int = 0, ntree_end: int = 0, thread_count: int = -1,
        verbose: bool = False,
    ) -> np.ndarray:  # fmt: skip
        """uint32 (rows, trees): the number of each row's leaf among its tree's leaves."""
        model = self._between(ntree_start, ntree_end)
        pool = (
            data if isinstance(data, Pool) else Pool(_as_table(data) if _is_one_row(data) else data)
        )
        nodes = on_host(
            model.predict(pool.data, output="leaf", **self._options(pool, thread_count))
        )
        trees = model._ensemble.trees
        before, roots = np.cumsum(np.insert(trees.left == 0, 0, False)), trees.roots[:-1]
        return (before[roots + nodes.reshape(-1, len(roots))] - before[roots]).astype(np.uint32)

    def eval_metrics(
        self, data: Pool, metrics: Any, ntree_start: int = 0, ntree_end: int = 0,
        eval_period: int = 1, thread_count: int = -1, tmp_dir: Any = None, plot: bool = False,
        plot_file: Any = None,
    ) -> dict[str, list[float]]:  # fmt: skip
        """Each metric after the first iteration, after every `eval_period` more, and after all."""
        warn_of_plot(plot, plot_file)
        model, period = (
            self._between(ntree_start, ntree_end),
            check("eval_period", eval_period, integers(1)),
        )
        read = map(read_metric, metrics if isinstance(metrics, list | tuple) else [metrics])
        n_classes = model.n_outputs * (model._ensemble.link == "softmax")
        listed = (each for metric in read for each in metric.by_class(n_classes))
        scorers = {each.name: self._scorer(each, data) for each in listed}
        scores: dict[str, list[float]] = {name: [] for name in scorers}
        for index, raw in enumerate(self._stages(model, data, "RawFormulaVal", 1, thread_count)):
            if index % period == 0 or index == model.n_rounds - 1:
                for name, scorer in scorers.items():
                    scores[name].append(scorer(raw))
        return scores

    def _scorer(self, metric: Any, pool: Any) -> Any:
        if not isinstance(pool, Pool):
            raise ValueError("data must be a Pool with labels.")
        fitted, model = self._fitted, self.model_
        shape, pool = (model._ensemble.link, model.n_outputs), sets.with_border(pool, fitted.params)
        return make_scorer(metric, pool, shape, model.classes, fitted.class_weights)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's `PredictionValuesChange`."""
        return self.get_feature_importance(type="PredictionValuesChange")

    def get_feature_importance(
        self, data: Pool | None = None, type: EFstrType | str = EFstrType.FeatureImportance,
        prettified: bool = False, thread_count: int = -1, verbose: Any = False,
        fstr_type: EFstrType | str | None = None, shap_mode: str = "Auto",
        shap_calc_type: str = "Regular", **others: Any,
    ) -> Any:  # fmt: skip
        """An importance for each column, or for "ShapValues" each row's shares and then the mean.

        type: "FeatureImportance" is "LossFunctionChange" under a ranking loss, and otherwise
            "PredictionValuesChange". Only that one needs no `data`.
        prettified: give a pandas frame, with the most important column first.
        """
        refuse_if_set(**others)
        check("shap_calc_type", shap_calc_type, ("Regular",))
        kind = getattr(fstr_type or type, "name", fstr_type or type)
        if kind == "FeatureImportance":
            kind = (
                "LossFunctionChange" if self._loss().kind == "ranking" else "PredictionValuesChange"
            )
        if kind not in ("PredictionValuesChange", "LossFunctionChange", "ShapValues"):
            raise not_offered(f"importances of type {kind!r}")
        if not isinstance(data, Pool) and (data is not None or kind != "PredictionValuesChange"):
            raise ValueError(f"Importances of type {kind} need a Pool as data.")
        if data is None or kind == "PredictionValuesChange":
            values = prediction_values_change(self.model_._ensemble, self._weigh_leaves(data))
        else:
            values = on_host(
                self.model_.shap_values(data.data, **self._options(data, thread_count))
            )
            values = values if kind == "ShapValues" else self._loss_changes(data, values)
        if not prettified:
            return values
        import pandas as pd

        if kind == "ShapValues":
            return pd.DataFrame(values)
        table = pd.DataFrame({"Feature Id": self.feature_names_, "Importances": values})
        return table.sort_values("Importances", ascending=False, kind="stable", ignore_index=True)

    def _loss(self) -> Any:
        given = self._fitted.params.get("loss_function") or name_loss(self.model_.objective)
        return read_loss(given or "RMSE", self.model_.classes is not None)

    def _weigh_leaves(self, pool: Pool | None) -> np.ndarray:
        """The weight of the pool's rows in each leaf, or without a pool its sum of hessians."""
        model, trees = self.model_, self.model_._ensemble.trees
        if pool is None:
            return trees.cover
        leaves = on_host(model.predict(pool.data, output="leaf", **self._options(pool, -1)))
        weights = sets.row_weights(pool, self._fitted.class_weights, of_groups=True)
        columns = zip(leaves.reshape(pool.num_row(), -1).T, trees.sizes, strict=True)
        return np.concatenate(
            [np.bincount(own, weights, size) for own, size in columns], dtype=float
        )

    def _loss_changes(self, pool: Pool, shares: np.ndarray) -> np.ndarray:
        """How much worse the loss's metric is without each column's SHAP values."""
        metric = read_metric(own_metric(self._loss(), pool) or self._fitted.params["eval_metric"])
        score, raw = self._scorer(metric, pool), self._predict(pool, "RawFormulaVal", 0, 0, -1)
        without = [score(raw - shares[..., column]) for column in range(self.n_features_in_)]
        return (np.array(without) - score(raw)) * (-1 if metric.formula.maximize else 1)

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


def _is_one_row(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and np.ndim(data[0]) == 0
    return len(getattr(data, "shape", ())) == 1


def _as_table(row: Any) -> Any:
    if isinstance(row, list | tuple):
        table = np.empty((1, len(row)), object)
        table[0] = list(row)
        return table
    return np.asarray(on_host(row))[None]
