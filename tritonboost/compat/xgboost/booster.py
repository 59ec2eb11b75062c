"""`Booster`: XGBoost's face of a `Model`."""

import json
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from tritonboost.backends.choice import prediction_device
from tritonboost.compat.callbacks import BoosterStandIn
from tritonboost.compat.refusals import not_offered
from tritonboost.compat.xgboost import dumps, files
from tritonboost.compat.xgboost.conventions import keywords_by_position, lacking, refuse_if_set
from tritonboost.compat.xgboost.dmatrix import BorrowedMatrix, DMatrix
from tritonboost.compat.xgboost.parameters import complete, read_params
from tritonboost.compat.xgboost.tables import Categories
from tritonboost.data.foreign import on_host
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats import read_model, replace_file
from tritonboost.model.formats.fields import to_json
from tritonboost.model.formats.ubjson import is_ubjson, read_ubjson, write_ubjson
from tritonboost.model.formats.xgboost_categories import list_categories
from tritonboost.model.model import Model
from tritonboost.model.trees import Trees
from tritonboost.parameters import check

_IN_TRAIN = "Use train, which takes obj, evals and xgb_model."
_UNOFFERED = {
    "update": _IN_TRAIN, "boost": _IN_TRAIN, "eval": _IN_TRAIN, "eval_set": _IN_TRAIN,
    "load_config": "Use set_param.",
}  # fmt: skip
_IMPORTANCES = ("weight", "gain", "cover", "total_gain", "total_cover")


class Booster(BoosterStandIn):
    """A model with its parameters and attributes, from `train` or from one of XGBoost's files.

    model_file: a path, the bytes of `save_raw`, or a Booster to copy.
    """

    def __init__(self, params: Any = None, cache: Any = None, model_file: Any = None) -> None:
        self._params: dict[str, Any] = {}
        self._attributes: dict[str, str] = {}
        self._model: Model | None = None
        self._fetch: Callable[[], Ensemble] | None = None  # in a fit, gives the rounds so far
        self._is_training = False
        self._latest_range: tuple[tuple[Model, int, int], Model] | None = None
        self.feature_names: list[str] | None = None
        self.feature_types: list[str] | None = None
        if isinstance(model_file, Booster):
            vars(self).update(model_file.__getstate__())
        elif model_file is not None:
            self.load_model(model_file)
        self.set_param(params)

    @property
    def model(self) -> Model:
        """The trees as our own `Model`. Each tree of a forest is a round of it."""
        if self._fetch is not None:
            self._adopt(self._fetch())
        if self._model is None:
            raise ValueError("This Booster has no model yet. Use train or load_model.")
        return self._model

    def set_param(self, params: Any, value: Any = None) -> None:
        """Set one parameter, or a dictionary of them, for predictions and further training."""
        given = read_params({params: value} if isinstance(params, str) else params)
        if self._is_training:
            raise not_offered(
                "changes of parameters during a fit",
                "For the learning rate, use tritonboost.xgboost.callback.LearningRateScheduler.",
            )
        if (
            self._has_model
            and given.get("num_parallel_tree", self._forest_size) != self._forest_size
        ):
            raise not_offered("a change of a trained model's num_parallel_tree")
        self._params |= given

    @keywords_by_position
    def predict(
        self,
        data: DMatrix,
        *,
        output_margin: bool = False,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: tuple[int, int] = (0, 0),
        strict_shape: bool = False,
    ) -> np.ndarray:
        """float32 values, margins, leaves or SHAP values, by default from all of the rounds.

        strict_shape: keep the axes of length 1. Values are then (rows, outputs), SHAP values
            (rows, outputs, features + 1), their interactions have that last axis twice, and
            leaves are (rows, rounds, outputs, trees of a forest).
        """
        if not isinstance(data, DMatrix):
            raise TypeError(f"predict needs a DMatrix, not {type(data)}. Use inplace_predict.")
        refuse_if_set(approx_contribs=approx_contribs)
        if sum(map(bool, (pred_leaf, pred_contribs, pred_interactions))) > 1:
            raise ValueError("Choose one of pred_leaf, pred_contribs and pred_interactions.")
        self._check_features(data, validate_features)
        model, margin = self._select_rounds(iteration_range), data._info.get("base_margin")
        options, n_rows, n_outputs = self._choose_device(), data.num_row(), model.n_outputs
        if pred_leaf:
            leaves = on_host(model.predict(data._X, output="leaf", **options))
            per_round = model._ensemble.trees_per_round
            shape = n_rows, model.n_rounds // self._forest_size, self._forest_size, per_round
            result = leaves.reshape(shape).swapaxes(2, 3)
            result = result if strict_shape else result.reshape(n_rows, model.n_rounds * per_round)
        elif pred_contribs or pred_interactions:
            if pred_contribs:
                shares = model.shap_values(data._X, **options)
            else:
                shares = model._interact(data._X, dtype=np.float32, **options)
            axes = (model.n_features + 1,) * (1 if pred_contribs else 2)
            result = on_host(shares).reshape(n_rows, n_outputs, *axes)
            if margin is not None:
                expected = result[:, :, -1] if pred_contribs else result[:, :, -1, -1]
                expected += margin.reshape(n_rows, n_outputs) - model._ensemble.bias
        else:
            # XGBoost too sums in float32, so a fit from these margins equals one that went on.
            evaluator = model._open(data._X, layout=None, **options)
            output, start = (
                "raw" if output_margin else "value",
                model._read_margin(margin, evaluator),
            )
            result = on_host(evaluator.predict_as_trained(output, start)).reshape(n_rows, n_outputs)
            result = result if output_margin else self._finish(result)
        is_squeezed = result.shape[1] == 1 and not strict_shape
        return (result[:, 0] if is_squeezed else result).astype(np.float32, copy=False)

    @keywords_by_position
    def inplace_predict(
        self,
        data: Any,
        *,
        iteration_range: tuple[int, int] = (0, 0),
        predict_type: str = "value",
        missing: float = np.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
    ) -> np.ndarray:
        """`predict` for a table that is no DMatrix. `predict_type` is "value" or "margin"."""
        is_margin = check("predict_type", predict_type, ("value", "margin")) == "margin"
        matrix = BorrowedMatrix(
            data, base_margin=base_margin, missing=missing, enable_categorical=True
        )
        return self.predict(
            matrix, output_margin=is_margin, iteration_range=iteration_range,
            validate_features=validate_features and matrix.feature_names is not None,
            strict_shape=strict_shape,
        )  # fmt: skip

    def num_boosted_rounds(self) -> int:
        """The number of rounds. A forest is one."""
        return self.model.n_rounds // self._forest_size if self._has_model else 0

    def num_features(self) -> int:
        """The number of columns in training."""
        return self.model.n_features if self._has_model else 0

    def __getitem__(self, rounds: int | slice) -> Self:
        """A Booster of some of the rounds, with the intercept but without the best round."""
        n_rounds, ensemble = self.num_boosted_rounds(), self.model._ensemble
        if isinstance(rounds, slice) and (rounds.stop or 0) > n_rounds:
            raise IndexError(f"The slice ends at {rounds.stop}, but there are {n_rounds} rounds.")
        if not len(chosen := np.atleast_1d(np.arange(n_rounds)[rounds])):
            raise ValueError(f"{rounds} holds no rounds.")
        size = self._forest_size * ensemble.trees_per_round
        trees = [ensemble.trees.between(each * size, (each + 1) * size) for each in chosen]
        part = self.copy()
        part._model = Model(replace(ensemble, trees=Trees.concatenate(trees)))
        part.set_attr(best_iteration=None, best_score=None)
        return part

    def __iter__(self) -> Iterator[Self]:
        return (self[each] for each in range(self.num_boosted_rounds()))

    def attr(self, key: str) -> str | None:
        """One of `attributes`, or None."""
        return self._attributes.get(key)

    def attributes(self) -> dict[str, str]:
        """The strings that are saved with the model."""
        return dict(self._attributes)

    def set_attr(self, **attributes: Any) -> None:
        """Keep these values as strings. None deletes one."""
        merged = self._attributes | attributes
        self._attributes = {key: str(value) for key, value in merged.items() if value is not None}

    @property
    def best_iteration(self) -> int:
        """After early stopping, the best round, counted from 0."""
        return int(self._read_best("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, value: int) -> None:
        self.set_attr(best_iteration=value)

    @property
    def best_score(self) -> float:
        """After early stopping, the watched metric in the best round."""
        return float(self._read_best("best_score"))

    @best_score.setter
    def best_score(self, value: float) -> None:
        self.set_attr(best_score=value)

    def get_score(self, fmap: Any = "", importance_type: str = "weight") -> dict[str, float]:
        """The importance of each feature that some split of any round uses."""
        kind = check("importance_type", importance_type, _IMPORTANCES)
        amounts, names = self.model.feature_importances(kind).tolist(), self._name_features(fmap)
        used = np.flatnonzero(self.model.feature_importances("weight")).tolist()
        return {names[each]: amounts[each] for each in used}

    def get_fscore(self, fmap: Any = "") -> dict[str, float]:
        """The number of splits on each feature that has any."""
        return self.get_score(fmap)

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """The labels of the training frame's columns, in the order of the codes in a dump."""
        ensemble = self.model._ensemble
        labels = list_categories(ensemble) if ensemble.columns.names else {}
        return Categories(self._name_features(""), labels)

    def get_dump(
        self, fmap: Any = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Each tree as "text", "json" or "dot". `fmap` is the path of a file of features' names."""
        dump = dumps.DUMPS[check("dump_format", dump_format, dumps.DUMPS)]
        return [dump(nodes, with_stats) for nodes in self._list_trees(fmap)]

    def dump_model(
        self, fout: Any, fmap: Any = "", with_stats: bool = False, dump_format: str = "text"
    ) -> None:
        """Write `get_dump` to a path or an open text file."""
        trees = self.get_dump(fmap, with_stats, dump_format)
        text = "".join(f"booster[{index}]:\n{tree}" for index, tree in enumerate(trees))
        text = "[\n" + ",\n".join(trees) + "\n]" if dump_format == "json" else text
        if isinstance(fout, str | PathLike):
            replace_file(Path(fout).expanduser(), text.encode())
        else:
            fout.write(text)

    def trees_to_dataframe(self, fmap: Any = "") -> Any:
        """A pandas frame with a row for each node."""
        return dumps.tabulate(self._list_trees(fmap))

    def get_split_value_histogram(
        self, feature: str, fmap: Any = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        """The upper edge and the count of each filled bin of a feature's thresholds."""
        nodes = (node for tree in self._list_trees(fmap) for node in tree)
        thresholds = [each["split_condition"] for each in nodes if each.get("split") == feature]
        if any(isinstance(each, list) for each in thresholds):
            raise ValueError(f"{feature} is categorical, so it has no thresholds.")
        n_bins = len(set(thresholds)) if bins is None else min(len(set(thresholds)), bins)
        counts, edges = np.histogram(thresholds, max(n_bins, 1))
        table = np.column_stack([edges[1:], counts])[counts > 0]
        if not as_pandas:
            return table
        import pandas as pd

        return pd.DataFrame(table, columns=["SplitValue", "Count"])

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        """The bytes of XGBoost's model file, in "ubj" or "json"."""
        check("raw_format", raw_format, ("ubj", "json"))
        document = files.describe_model(self.model._ensemble, self._params)
        document["learner"] |= {
            "attributes": self._attributes,
            "feature_names": list(self.feature_names or ()),
            "feature_types": list(self.feature_types or ()),
        }
        is_json = raw_format == "json"
        return bytearray(to_json(document, escape=False) if is_json else write_ubjson(document))

    def save_model(self, fname: str | PathLike[str]) -> None:
        """Write XGBoost's model file: JSON if the name ends in .json, else UBJSON."""
        path = Path(fname).expanduser()
        replace_file(
            path, bytes(self.save_raw("json" if path.suffix.lower() == ".json" else "ubj"))
        )

    def load_model(self, fname: Any) -> None:
        """Read XGBoost's model file from a path, or from the bytes of `save_raw`."""
        is_raw = isinstance(fname, bytes | bytearray)
        file = BytesIO(content := bytes(fname) if is_raw else Path(fname).expanduser().read_bytes())
        file.name = "<bytes>" if is_raw else str(fname)
        ensemble = read_model(file, "xgboost")
        learner = (read_ubjson(content) if is_ubjson(content) else json.loads(content))["learner"]
        self._adopt(ensemble)
        self._params |= files.read_model_params(learner)
        self._attributes = dict(learner.get("attributes", {}))
        self.feature_names = learner.get("feature_names") or None
        self.feature_types = learner.get("feature_types") or None

    def save_config(self) -> str:
        """The parameters and the intercept, as JSON."""
        ensemble = self.model._ensemble if self._has_model else None
        return json.dumps(files.describe_config(ensemble, self._params))

    def copy(self) -> Self:
        """A Booster whose parameters and attributes can change apart from these."""
        return copy(self)

    def reset(self) -> Self:
        """XGBoost frees its caches here. This Booster has none."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """By its true type, which `__class__` may not be."""
        return type(self), (), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle that a callback makes has the rounds so far, and no tie to the fit."""
        model = self.model if self._has_model else None
        state = {"_model": model, "_is_training": False, "_latest_range": None}
        return {name: copy(own) for name, own in vars(self).items() if name not in state} | state

    def __getattr__(self, name: str) -> Any:
        if name in ("best_iteration", "best_score"):
            self._read_best(name)
        raise lacking("Booster", name, _UNOFFERED)

    @property
    def _has_model(self) -> bool:
        return self._model is not None or self._fetch is not None

    @property
    def _forest_size(self) -> int:
        return self._params.get("num_parallel_tree", 1)

    def _adopt(self, ensemble: Ensemble) -> None:
        self._model, self._fetch = Model(files.as_xgboost_keeps(ensemble)), None

    def _read_best(self, name: str) -> str:
        if name not in self._attributes:
            raise AttributeError(f"{name} exists only after a fit with early stopping.")
        return self._attributes[name]

    def _select_rounds(self, given: tuple[int, int]) -> Model:
        """A range that ends at 0 goes on to the end. The intercept counts wherever it starts."""
        model, n_rounds, size = self.model, self.num_boosted_rounds(), self._forest_size
        start, stop = int(given[0]), int(given[1]) or n_rounds
        if not 0 <= start <= stop <= n_rounds:
            raise ValueError(f"iteration_range must lie from 0 to {n_rounds}, not at {given}.")
        if stop - start == n_rounds:
            return model
        # Packing the trees for a prediction is slow, and most callers keep to one range.
        if (latest := self._latest_range) is None or latest[0] != (model, start, stop):
            part = Model(model._ensemble.between(start * size, stop * size))
            self._latest_range = latest = (model, start, stop), part
        return latest[1]

    def _choose_device(self) -> dict[str, Any]:
        """`device` and `n_jobs` for the model's methods. Unset, all cores predict."""
        device = prediction_device(self._params.get("device", "auto"))
        return {"device": device, "n_jobs": self._params.get("n_jobs") or -1}

    def _finish(self, values: np.ndarray) -> np.ndarray:
        """From (rows, outputs) after the link, to what the objective predicts."""
        is_class = complete(self._params)["objective"] == "multi:softmax"
        return values.argmax(axis=1)[:, None] if is_class else values

    def _check_features(self, data: DMatrix, by_name: bool) -> None:
        """Refuse a table whose columns would mean something else than they did in training."""
        if by_name and self.feature_names and list(self.feature_names) != data.feature_names:
            raise ValueError(
                f"There is a feature_names mismatch: the model has {self.feature_names}, but the "
                f"data has {data.feature_names}."
            )
        if not self._has_model or (ensemble := self.model._ensemble).features.dialect.labels:
            return
        if data._has_labels != (ensemble.columns.names is not None):
            kinds = ["numbers or codes", "a frame with categories"]
            found, wanted = kinds[::-1] if data._has_labels else kinds
            raise ValueError(f"The model was trained on {wanted}, but the data is {found}.")

    def _name_model(self, fmap: Any = "", rounds: tuple[int, int] = (0, 0)) -> Model:
        """Some rounds, or all, as a `Model` that knows the features' names."""
        ensemble, names = self._select_rounds(rounds)._ensemble, tuple(self._name_features(fmap))
        return Model(replace(ensemble, columns=replace(ensemble.columns, names=names)))

    def _name_features(self, fmap: Any) -> Sequence[str]:
        """A line of the file `fmap` holds a feature's number, its name and its type."""
        if not fmap:
            return self.feature_names or [f"f{each}" for each in range(self.num_features())]
        lines = Path(fmap).expanduser().read_text(encoding="utf-8").splitlines()
        names = [line.split()[1] for line in lines if line.strip()]
        if len(names) < self.num_features():
            raise ValueError(f"fmap names {len(names)} of the {self.num_features()} features.")
        return names

    def _list_trees(self, fmap: Any) -> list[list[dumps.Node]]:
        learner = files.describe_model(self.model._ensemble, self._params)["learner"]
        names = self._name_features(fmap)
        return [
            dumps.list_nodes(each, names) for each in learner["gradient_booster"]["model"]["trees"]
        ]
