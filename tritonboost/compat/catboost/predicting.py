"""Predictions in CatBoost's types and shapes, from ranges of iterations."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax

from tritonboost.backends.choice import prediction_device
from tritonboost.compat.catboost.fitted import FittedModel
from tritonboost.compat.catboost.parameters import choose_device
from tritonboost.compat.catboost.pool import Pool, rows_as_pool
from tritonboost.data.foreign import on_host
from tritonboost.model.model import Model
from tritonboost.parameters import check, integers

_PREDICTION_TYPES = "RawFormulaVal", "Class", "Probability", "LogProbability", "Exponent"


class Predicting(FittedModel):
    """What the `predict` methods of CatBoost's classes share."""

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
        pool, is_row = rows_as_pool(data)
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
        pool, _ = rows_as_pool(data)
        nodes = on_host(
            model.predict(pool.data, output="leaf", **self._options(pool, thread_count))
        )
        trees = model._ensemble.trees
        before, roots = np.cumsum(np.insert(trees.left == 0, 0, False)), trees.roots[:-1]
        return (before[roots + nodes.reshape(-1, len(roots))] - before[roots]).astype(np.uint32)
