"""`Pool`: CatBoost's table with its labels, from which a fit makes a `Dataset`."""

from collections.abc import Iterable, Sequence
from copy import copy
from os import PathLike
from typing import Any

import numpy as np

from tritonboost.compat.catboost.errors import lacking, refuse_if_set
from tritonboost.compat.refusals import not_offered
from tritonboost.data.columns import DECLARING, Columns, as_list
from tritonboost.data.foreign import on_host
from tritonboost.data.objects import as_array
from tritonboost.data.queries import read_whole_numbers
from tritonboost.data.raw import take_rows
from tritonboost.data.table import find_columns

_BY_ROW = "label", "weight", "baseline", "group_id", "group_weight"
_UNOFFERED = (
    "quantize save save_quantization_borders set_subgroup_id set_timestamp train_eval_split "
    "get_group_id_hash"
)


class Pool:
    """A table with all that belongs to its rows. It refers to `data`, so leave that unchanged.

    cat_features, text_features, embedding_features: columns, by position or by name.
    group_id, group_weight: one for each row, and the same within a group.
    pairs: rows of (winner, loser) as row numbers, with an optional weight as their third value.
    baseline: raw predictions that the model's own are added to.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        cat_features: Any = None,
        text_features: Any = None,
        embedding_features: Any = None,
        *,
        pairs: Any = None,
        weight: Any = None,
        group_id: Any = None,
        group_weight: Any = None,
        pairs_weight: Any = None,
        baseline: Any = None,
        feature_names: Sequence[str] | None = None,
        thread_count: int = -1,
        log_cout: Any = None,
        log_cerr: Any = None,
        **others: Any,
    ) -> None:
        if isinstance(data, str | PathLike):
            raise not_offered("a Pool from a file", "Read it with pandas or Polars.")
        refuse_if_set(**others)
        self.data = _as_table(data)
        if len(getattr(self.data, "shape", ())) != 2:
            raise ValueError("data must be a table of rows and features.")
        self.label, self.weight, self.baseline = map(_own_array, (label, weight, baseline))
        if self.label is not None and self.label.shape[1:] == (1,):
            self.label = self.label[:, 0]
        self.group_id, self.group_weight = _own_array(group_id), _own_array(group_weight)
        self.pairs_weight = _own_array(pairs_weight)
        self.set_pairs(pairs)
        self.set_feature_names(feature_names)
        self.declared: dict[str, list[int]] = {}
        self.declare(
            cat_features=cat_features, text_features=text_features,
            embedding_features=embedding_features,
        )  # fmt: skip
        self.check_lengths()

    def declare(self, **given: Any) -> None:
        """Note `cat_features` and its kin as positions. They must agree with any noted before."""
        names = self.names and tuple(self.names)
        columns = Columns(self.num_col(), names or None)
        for name, listed in given.items():
            if listed is not None:
                places = sorted({_place(columns, each, name) for each in as_list(listed, name)})
                if self.declared.get(name, places) != places:
                    raise ValueError(f"{name} is {self.declared[name]} in the Pool, not {places}.")
                self.declared = self.declared | {name: places}

    def check_lengths(self) -> None:
        """Raise unless there is a label, a weight and so on for each row, or none."""
        for name in _BY_ROW:
            if (own := getattr(self, name)) is not None and own.shape[:1] != (self.num_row(),):
                raise ValueError(
                    f"{name} has shape {own.shape}, but data has {self.num_row()} rows."
                )

    @property
    def names(self) -> list[str] | None:
        """The columns' names, if they were given or `data` is a frame."""
        own = getattr(self.data, "column_names", None) or getattr(self.data, "columns", None)
        return self._names or (None if own is None else list(map(str, own)))

    def by_position(self) -> dict[str, Any]:
        """`cat_features` and its kin for a `Dataset`, to which a frame's 0 may be a name."""
        own = None if self._names else self.names
        return {
            name: [own[each] if own else each for each in self.declared.get(name, ())] or None
            for name in DECLARING
        }

    def weights_by_group(self) -> np.ndarray | None:
        """One `group_weight` for each group, in the order of their first rows."""
        if self.group_weight is None:
            return None
        if self.group_id is None:
            raise ValueError("group_weight needs group_id.")
        _, first, group = np.unique(self.group_id, return_index=True, return_inverse=True)
        if (self.group_weight != self.group_weight[first][group]).any():
            raise ValueError("group_weight must be the same for all rows of a group.")
        return self.group_weight[np.sort(first)]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self.num_row(), self.num_col()

    @property
    def is_empty_(self) -> bool:
        """Whether there are no rows."""
        return not self.num_row()

    def num_row(self) -> int:
        """The number of rows."""
        return int(self.data.shape[0])

    def num_col(self) -> int:
        """The number of columns."""
        return int(self.data.shape[1])

    def num_pairs(self) -> int:
        """The number of given pairs."""
        return 0 if self.pairs is None else len(self.pairs)

    def has_label(self) -> bool:
        """Whether the rows have labels."""
        return self.label is not None

    def is_quantized(self) -> bool:
        """Never, since a fit bins the table."""
        return False

    def get_label(self) -> np.ndarray | None:
        """The labels, or None."""
        return self.label

    def get_weight(self) -> list[float]:
        """Each row's weight."""
        return [1.0] * self.num_row() if self.weight is None else self.weight.astype(float).tolist()

    def get_baseline(self) -> np.ndarray:
        """(rows, outputs), with no columns if there is none."""
        given = np.zeros((self.num_row(), 0)) if self.baseline is None else self.baseline
        return given.reshape(self.num_row(), -1) if given.size else given

    def get_features(self) -> np.ndarray:
        """The table as float32, which needs all columns to be numeric."""
        if any(self.declared.values()):
            raise ValueError("get_features needs a Pool with only numeric features.")
        dense = self.data.toarray() if hasattr(self.data, "toarray") else on_host(self.data)
        return np.array(dense, np.float32)

    def get_feature_names(self) -> list[str]:
        """The columns' names, which are empty if there are none."""
        return self.names or [""] * self.num_col()

    def get_cat_feature_indices(self) -> list[int]:
        """The positions of the categorical columns."""
        return self._of_kind("cat_features")

    def get_text_feature_indices(self) -> list[int]:
        """The positions of the text columns."""
        return self._of_kind("text_features")

    def get_embedding_feature_indices(self) -> list[int]:
        """The positions of the columns of vectors."""
        return self._of_kind("embedding_features")

    def _of_kind(self, parameter: str) -> list[int]:
        return find_columns(self.data, self.by_position()).of_kind(DECLARING[parameter])

    def set_feature_names(self, feature_names: Iterable[str] | None) -> "Pool":
        """Name the columns of an array. A frame keeps its own names."""
        self._names = None
        names = None if feature_names is None else list(map(str, feature_names))
        if names is not None and len(names) != self.num_col():
            raise ValueError(f"feature_names has {len(names)} names for {self.num_col()} columns.")
        if names is not None and self.names not in (None, names):
            raise not_offered("feature_names other than a frame's own", "Rename its columns.")
        self._names = None if self.names else names
        return self

    def set_pairs(self, pairs: Any) -> "Pool":
        """Replace the pairs."""
        self.pairs = _own_array(pairs)
        if self.pairs is not None and self.pairs.shape[1:] == (3,):
            self.pairs, self.pairs_weight = self.pairs[:, :2], self.pairs[:, 2]
        return self

    def set_pairs_weight(self, pairs_weight: Any) -> "Pool":
        """Replace the pairs' weights."""
        return self._set("pairs_weight", pairs_weight)

    def set_weight(self, weight: Any) -> "Pool":
        """Replace the rows' weights."""
        return self._set("weight", weight)

    def set_baseline(self, baseline: Any) -> "Pool":
        """Replace the baseline."""
        return self._set("baseline", baseline)

    def set_group_id(self, group_id: Any) -> "Pool":
        """Replace the rows' groups."""
        return self._set("group_id", group_id)

    def set_group_weight(self, group_weight: Any) -> "Pool":
        """Replace the groups' weights."""
        return self._set("group_weight", group_weight)

    def _set(self, name: str, values: Any) -> "Pool":
        setattr(self, name, _own_array(values))
        self.check_lengths()
        return self

    def slice(self, rindex: Any) -> "Pool":
        """A Pool of these rows, with the pairs that lie among them."""
        rows, part = read_whole_numbers(rindex, "rindex"), copy(self)
        part.data = take_rows(self.data, rows)
        for name in _BY_ROW:
            setattr(part, name, None if (own := getattr(self, name)) is None else own[rows])
        if self.pairs is not None:
            position = np.full(self.num_row(), -1)
            position[rows] = np.arange(len(rows))
            pairs = position[read_whole_numbers(self.pairs, "pairs")]
            is_kept = (pairs >= 0).all(axis=1)
            part.pairs = pairs[is_kept]
            part.pairs_weight = None if self.pairs_weight is None else self.pairs_weight[is_kept]
        return part

    def __getattr__(self, name: str) -> Any:
        raise lacking("Pool", name, _UNOFFERED)


def as_pool(X: Any, y: Any = None, **arguments: Any) -> Pool:
    """A copy of X if it is a Pool, which then brings all the `arguments` itself."""
    if not isinstance(X, Pool):
        return Pool(X, y, **arguments)
    for name, value in {"y": y, **arguments}.items():
        if value is not None:
            raise ValueError(f"A Pool brings its own {name}. Give it when the Pool is made.")
    return copy(X)


def rows_as_pool(data: Any) -> tuple[Pool, bool]:
    """What a model is to predict for, and whether that was one row and not a table."""
    if isinstance(data, Pool):
        return data, False
    if isinstance(data, list | tuple):
        is_row = any(np.isscalar(each) or each is None for each in data)
        return Pool([data] if is_row else data), is_row
    is_row = len(getattr(data, "shape", ())) == 1
    return Pool(np.asarray(on_host(data))[None] if is_row else data), is_row


def _as_table(data: Any) -> Any:
    """Lists as an array, and a single column with a second dimension."""
    if isinstance(data, list | tuple):
        try:
            data = as_array(data)
        except ValueError:  # some cells are vectors
            data = np.stack([np.fromiter(row, object) for row in data])
    if len(getattr(data, "shape", ())) != 1:
        return data
    return data.to_frame() if hasattr(data, "to_frame") else data[:, None]


def _own_array(given: Any) -> Any:
    if isinstance(given, str | PathLike):
        raise not_offered("reading pairs or labels from a file")
    return None if given is None else as_array(on_host(given)).copy()


def _place(columns: Columns, column: Any, parameter: str) -> int:
    """To CatBoost a number is always a position, even if a column has it as its name."""
    return (columns if isinstance(column, str) else Columns(columns.count, None)).place(
        column, parameter
    )
