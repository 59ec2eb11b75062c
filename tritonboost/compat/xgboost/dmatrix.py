"""`DMatrix`: XGBoost's set of rows, which keeps the `Dataset` that it was binned into."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any

import narwhals as nw
import numpy as np

from tritonboost.compat.xgboost.conventions import keywords_by_position, lacking, refuse_if_set
from tritonboost.compat.xgboost.iterating import DataIter, read_iterator
from tritonboost.compat.xgboost.tables import CATEGORICAL, check_names, check_types, read_features
from tritonboost.data.batches.rows import Batches
from tritonboost.data.foreign import on_host
from tritonboost.data.sparse import is_sparse
from tritonboost.data.vectors import read_numbers, read_vector, refuse_rows
from tritonboost.dataset import Dataset

_UNOFFERED = {
    "save_binary": "Pickle the DMatrix.",
    "get_data": "Keep the table that it was made from.",
    "get_quantile_cut": "",
    "get_categories": "",
}
_BOUNDS = "label_lower_bound", "label_upper_bound"


class DMatrix:
    """A copy of a table, with its labels, weights, margins and queries.

    The first fit bins it, since that names the device and `max_bin`. Later fits share those bins.

    data: a table, or a `DataIter`, whose features are not copied but read again at each use.
    missing: a value that counts as missing, as NaN and a sparse matrix's absent entries do.
    weight: one for each row, or with `group` or `qid` one for each query.
    label_lower_bound, label_upper_bound: the labels of survival:aft. 0 and inf are no bounds.
    feature_types: "c" marks a column of codes as categorical. A frame's types are found.
    """

    _copies = True
    _feature_weights: np.ndarray | None = None
    max_bin: int | None = None

    @keywords_by_position
    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        nthread: int | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = False,
    ) -> None:
        # "label", its bounds, "weight" and "base_margin" in float32, and "group", if they are set.
        self._info: dict[str, np.ndarray] = {}
        self._datasets: dict[tuple[int, str, bool, bool], Dataset] = {}
        if isinstance(data, DataIter):
            self._iterate(data, missing=missing, enable_categorical=enable_categorical)
        else:
            self._table, self._names, self._types = read_features(
                data, missing, enable_categorical, self._copies
            )
            self._has_labels = isinstance(self._table, nw.DataFrame)  # as opposed to codes
        self._shape: tuple[int, int] = tuple(self._table.shape)
        self.set_info(
            label=label, weight=weight, base_margin=base_margin, group=group, qid=qid,
            feature_names=feature_names, feature_types=feature_types,
            label_lower_bound=label_lower_bound, label_upper_bound=label_upper_bound,
            feature_weights=feature_weights,
        )  # fmt: skip

    def set_info(
        self,
        *,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        feature_weights: Any = None,
        **unoffered: Any,
    ) -> None:
        """Set those of the constructor's arguments that are not None."""
        refuse_if_set(**unoffered)
        for name, given in ("label", label), ("base_margin", base_margin):
            if given is not None:
                self._set(name, self._read_rows(given, name))
        for name, given in zip(_BOUNDS, (label_lower_bound, label_upper_bound), strict=True):
            if given is not None:
                self._set(name, self._read_bound(given, name))
        if weight is not None:
            count = len(weight := on_host(weight)) if hasattr(weight, "__len__") else self._shape[0]
            self._set("weight", read_vector(weight, "weight", (count,)).astype(np.float32))
        if group is not None and qid is not None:
            raise ValueError("Give only one of group and qid.")
        if qid is not None:
            ids = read_vector(qid, "qid", self._shape)
            if (ids[1:] < ids[:-1]).any():
                raise ValueError("qid must be in rising order. Sort the rows by it.")
            group = np.unique(ids, return_counts=True)[1]
        if group is not None:
            sizes = np.array(on_host(group), np.int64).ravel()
            if sizes.sum() != self.num_row() or (sizes < 0).any():
                raise ValueError(f"group must hold sizes that add up to {self.num_row()} rows.")
            self._set("group", sizes)
        if feature_weights is not None:
            self._feature_weights = np.array(on_host(feature_weights), np.float32)
        if feature_names is not None:
            self.feature_names = list(feature_names)
        if feature_types is not None:
            self.feature_types = check_types(feature_types, self.num_col())

    def set_label(self, label: Any) -> None:
        """Replace the labels. The next fit bins the table again, as after any setter."""
        self.set_info(label=label)

    def set_weight(self, weight: Any) -> None:
        """Replace the weights."""
        self.set_info(weight=weight)

    def set_base_margin(self, margin: Any) -> None:
        """Replace the margins that take the place of the intercept."""
        self.set_info(base_margin=margin)

    def set_group(self, group: Any) -> None:
        """Replace the sizes of the queries."""
        self.set_info(group=group)

    def set_float_info(self, field: str, data: Any) -> None:
        """Replace "label", "label_lower_bound", "label_upper_bound", "weight" or "base_margin"."""
        self.set_info(**{field: data})

    def get_label(self) -> np.ndarray:
        """float32 (rows,), or (rows, targets)."""
        return self.get_float_info("label")

    def get_weight(self) -> np.ndarray:
        """float32, for each row or each query. It is empty if there are no weights."""
        return self.get_float_info("weight")

    def get_base_margin(self) -> np.ndarray:
        """float32 (rows,) or (rows, outputs). It is empty if there are no margins."""
        return self.get_float_info("base_margin")

    def get_group(self) -> np.ndarray:
        """The sizes of the queries."""
        return self._info.get("group", np.zeros(0)).astype(np.uint32)

    def get_float_info(self, field: str) -> np.ndarray:
        """A float32 copy of a field of `set_float_info`, which is empty if unset."""
        if field not in ("label", *_BOUNDS, "weight", "base_margin"):
            refuse_if_set(**{field: True})
        return self._info.get(field, np.zeros(0, np.float32)).copy()

    def get_uint_info(self, field: str) -> np.ndarray:
        """For "group_ptr", the first row of each query and then the number of rows."""
        if field != "group_ptr":
            refuse_if_set(**{field: True})
        sizes = self.get_group()
        return np.cumsum([0, *sizes], dtype=np.uint32) if len(sizes) else sizes

    def num_row(self) -> int:
        """The number of rows."""
        return self._shape[0]

    def num_col(self) -> int:
        """The number of features."""
        return self._shape[1]

    def num_nonmissing(self) -> int:
        """The number of cells that hold a value."""
        if isinstance(self._table, Batches):
            read = partial(BorrowedMatrix, enable_categorical=True)
            return sum(self._table.map(lambda part: read(part).num_nonmissing()))
        values = self._table.data if is_sparse(self._table) else self._table
        if not self._has_labels:
            return int((values == values).sum())
        cells = (each.to_numpy()[~each.is_null().to_numpy()] for each in values.iter_columns())
        return sum(int((each == each).sum()) for each in cells)

    @property
    def feature_names(self) -> list[str] | None:
        """Those given, or a frame's. Otherwise None."""
        return copy(self._names)

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        self._names = check_names(names, self.num_col())

    @property
    def feature_types(self) -> list[str] | None:
        """Those given, or a frame's. Otherwise None."""
        return copy(self._types)

    @feature_types.setter
    def feature_types(self, types: Sequence[str] | None) -> None:
        self._types, self._datasets = check_types(types, self.num_col()), {}

    def slice(self, rindex: Any, allow_groups: bool = False) -> "DMatrix":
        """A new DMatrix of these rows. It has no queries, which `allow_groups` must permit."""
        if "group" in self._info and not allow_groups:
            raise ValueError("A slice loses the queries. Pass allow_groups=True, then set_group.")
        part = self._take(np.asarray(rindex, np.intp), shares_bins=False)
        part._info.pop("group", None)
        return part

    def __getattr__(self, name: str) -> Any:
        raise lacking("DMatrix", name, _UNOFFERED)

    def __getstate__(self) -> dict[str, Any]:
        """Without the bins, which may be on a GPU."""
        return vars(self) | {"_datasets": {}}

    @property
    def _X(self) -> Any:
        """The table for our estimators and models."""
        return nw.to_native(self._table, pass_through=True)

    def _iterate(self, batches: DataIter, **options: Any) -> None:
        self._table, first, self._info = read_iterator(batches, partial(BorrowedMatrix, **options))
        self._names, self._types, self._has_labels = first._names, first._types, first._has_labels
        self._feature_weights = first._feature_weights

    def _set(self, name: str, values: np.ndarray) -> None:
        self._info[name], self._datasets = values, {}

    def _read_rows(self, given: Any, name: str) -> np.ndarray:
        """float32 (rows,) or (rows, outputs). The second may come flat."""
        if isinstance(given, np.ndarray) and given.ndim == 1 and len(given) > self.num_row() > 0:
            is_flat_table = name == "base_margin" and len(given) % self.num_row() == 0
            given = given.reshape(self.num_row(), -1) if is_flat_table else given
        values = read_numbers(given, name, self._shape).astype(np.float32)
        return values[0] if len(values) == 1 else values.T

    def _read_bound(self, given: Any, name: str) -> np.ndarray:
        """float32 (rows,), which may be infinite."""
        bound = np.array(on_host(given), np.float32)
        if bound.shape not in ((self.num_row(),), (self.num_row(), 1)):
            raise ValueError(f"{name} has the shape {bound.shape}, for {self.num_row()} rows.")
        refuse_rows(np.isnan(bound), f"{name} is NaN")
        return bound.ravel()

    def _list_targets(self, has_bounds: bool) -> np.ndarray:
        """A fit's y: the labels, or with `has_bounds` (rows, 2)."""
        if not has_bounds:
            if "label" not in self._info:
                raise ValueError("fit requires y to be passed, but the DMatrix has no labels.")
            return self._info["label"]
        if not self._info.keys() >= set(_BOUNDS):
            raise ValueError(f"survival:aft needs a DMatrix with {' and '.join(_BOUNDS)}.")
        lower, upper = (self._info[name] for name in _BOUNDS)
        # To XGBoost a negative lower bound is none, unless the time is exact.
        return np.column_stack([np.where(lower < upper, np.maximum(lower, 0), lower), upper])

    def _number_queries(self) -> np.ndarray:
        """Each row's query."""
        return np.repeat(np.arange(len(self._info["group"])), self._info["group"])

    def _weigh_rows(self) -> np.ndarray | None:
        """Each row's weight, which with queries is that of its query."""
        weights, sizes = self._info.get("weight"), self._info.get("group")
        count, unit = (self.num_row(), "rows") if sizes is None else (len(sizes), "queries")
        if weights is not None and len(weights) != count:
            raise ValueError(f"weight has {len(weights)} values, but there are {count} {unit}.")
        return weights if weights is None or sizes is None else np.repeat(weights, sizes)

    def _without_weightless(self) -> "DMatrix":
        """The rows that a fit sees."""
        weights = self._weigh_rows()
        return self if weights is None or weights.all() else self._take(np.flatnonzero(weights))

    def _take(self, rows: np.ndarray, shares_bins: bool = True) -> "DMatrix":
        """Some rows with their queries. To share the bins, they must be in rising order."""
        return _Part(self, rows, shares_bins)

    def _bin(self, max_bin: int, device: str, ranks: bool, has_bounds: bool) -> Dataset:
        """The Dataset for a fit. With `ranks` it has queries: without `group`, a single one."""
        if (key := (max_bin, device, ranks, has_bounds)) not in self._datasets:
            self._datasets[key] = self._make_dataset(*key)
        return self._datasets[key]

    def _make_dataset(self, max_bin: int, device: str, ranks: bool, has_bounds: bool) -> Dataset:
        weights: dict[str, Any] = {"sample_weight": self._weigh_rows()}
        if ranks and "group" in self._info:
            is_filled = self._info["group"] > 0
            of_queries = self._info["weight"][is_filled] if "weight" in self._info else None
            weights = {"group": self._info["group"][is_filled], "group_weight": of_queries}
        elif ranks:
            weights["group"] = [self.num_row()]
        categorical = [at for at, kind in enumerate(self._types or ()) if kind == CATEGORICAL]
        return Dataset(
            self._X, self._list_targets(has_bounds), base_margin=self._info.get("base_margin"),
            cat_features=categorical or None, max_bin=max_bin, device=device,
            **weights,
        )  # fmt: skip


class QuantileDMatrix(DMatrix):
    """A `DMatrix` with a `max_bin` of its own. `ref` is not needed: fits choose the cuts."""

    @keywords_by_position
    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        max_quantile_batches: int | None = None,
        **others: Any,
    ) -> None:
        super().__init__(data, label, weight=weight, **others)
        self.max_bin, self.ref = max_bin, ref


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """A `QuantileDMatrix` of a `DataIter`. Its bins too are all on the device, and not on disk."""

    def __init__(
        self, data: DataIter, *, cache_host_ratio: float | None = None, **others: Any
    ) -> None:
        super().__init__(data, **others)


class BorrowedMatrix(QuantileDMatrix):
    """For the estimators. It lasts for one call, so the table need not be copied."""

    _copies = False


class _Part(DMatrix):
    """Some rows of another DMatrix. Their features are gathered only if something reads them."""

    def __init__(self, whole: DMatrix, rows: np.ndarray, shares_bins: bool) -> None:
        self._whole, self._rows, self._shares_bins = whole, rows, shares_bins
        self._names, self._types, self._has_labels = whole._names, whole._types, whole._has_labels
        self._shape, self._datasets, self.max_bin = (len(rows), whole.num_col()), {}, whole.max_bin
        self._info = {
            name: whole._info[name][rows]
            for name in ("label", *_BOUNDS, "base_margin")
            if name in whole._info
        }
        self._feature_weights, weighed = whole._feature_weights, rows
        if "group" in whole._info:
            queries = whole._number_queries()[rows]
            starts = np.flatnonzero(np.diff(queries, prepend=-1))
            weighed, self._info["group"] = queries[starts], np.diff(starts, append=len(rows))
        if whole._weigh_rows() is not None:
            self._info["weight"] = whole._info["weight"][weighed]

    def _set(self, name: str, values: np.ndarray) -> None:
        self._shares_bins = False  # the whole's Dataset has the old values
        super()._set(name, values)

    @cached_property
    def _table(self) -> Any:  # type: ignore[override]
        return self._whole._table[self._rows]

    def _make_dataset(self, max_bin: int, device: str, ranks: bool, has_bounds: bool) -> Dataset:
        if self._shares_bins:
            return self._whole._bin(max_bin, device, ranks, has_bounds).subset(self._rows)
        return super()._make_dataset(max_bin, device, ranks, has_bounds)
