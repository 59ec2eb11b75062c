"""A fitted model's scores on a `Pool`, and its columns' importances."""

from enum import Enum
from typing import Any

import numpy as np

from tritonboost.compat.catboost import sets
from tritonboost.compat.catboost.errors import refuse_if_set
from tritonboost.compat.catboost.importances import prediction_values_change
from tritonboost.compat.catboost.losses import name_loss, read_loss
from tritonboost.compat.catboost.metrics import read_metric
from tritonboost.compat.catboost.plan import own_metric
from tritonboost.compat.catboost.pool import Pool
from tritonboost.compat.catboost.predicting import Predicting
from tritonboost.compat.catboost.reporting import warn_of_plot
from tritonboost.compat.catboost.scoring import make_scorer
from tritonboost.compat.refusals import not_offered
from tritonboost.data.foreign import on_host
from tritonboost.parameters import check, integers


class EFstrType(Enum):
    """The types of `get_feature_importance`."""

    PredictionValuesChange = 0
    LossFunctionChange = 1
    FeatureImportance = 2
    Interaction = 3
    ShapValues = 4
    ShapInteractionValues = 6


class Analysing(Predicting):
    """`eval_metrics` and `get_feature_importance`."""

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
        shap_calc_type: str = "Regular", interaction_indices: Any = None, **others: Any,
    ) -> Any:  # fmt: skip
        """An importance for each column, or for "ShapValues" each row's shares and then the mean.

        type: "FeatureImportance" is "LossFunctionChange" under a ranking loss, and otherwise
            "PredictionValuesChange". Only that one needs no `data`.
        prettified: give a pandas frame, with the most important column first.
        interaction_indices: for "ShapInteractionValues", the two columns that the matrices keep.
        """
        refuse_if_set(**others)
        check("shap_calc_type", shap_calc_type, ("Regular",))
        kind = getattr(fstr_type or type, "name", fstr_type or type)
        if kind == "FeatureImportance":
            kind = (
                "LossFunctionChange" if self._loss().kind == "ranking" else "PredictionValuesChange"
            )
        if kind == "Interaction" or kind not in EFstrType.__members__:
            raise not_offered(f"importances of type {kind!r}")
        if not isinstance(data, Pool) and (data is not None or kind != "PredictionValuesChange"):
            raise ValueError(f"Importances of type {kind} need a Pool as data.")
        if data is not None and kind == "ShapInteractionValues":
            return self._interact(data, interaction_indices, thread_count)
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

    def _interact(self, pool: Pool, pair: Any, thread_count: int) -> np.ndarray:
        columns, names = None, self.feature_names_
        if pair is not None:
            if not isinstance(pair, list | tuple) or len(pair) != 2:
                raise ValueError(f"interaction_indices must be two columns, not {pair!r}.")
            places = (
                names.index(check("interaction_indices", each, names))
                if isinstance(each, str)
                else check("interaction_indices", each, integers(0, len(names) - 1))
                for each in pair
            )
            columns = list(dict.fromkeys(places))
        options = self._options(pool, thread_count)
        return on_host(self.model_._interact(pool.data, columns=columns, **options))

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
