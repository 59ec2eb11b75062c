"""The training and validation sets of `fit`, from the files and columns that its flags name."""

import warnings
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tritonboost.cli import targets
from tritonboost.cli.arguments import UsageError
from tritonboost.cli.column import Column
from tritonboost.cli.data_file import SVMLIGHT_QID, SVMLIGHT_TARGET, DataFile, Notation
from tritonboost.cli.features import read_features, read_training_features
from tritonboost.cli.numeric_labels import warn_of_numeric_classes
from tritonboost.cli.parquet import ParquetTable
from tritonboost.cli.reading import InputFile
from tritonboost.data.columns import CATEGORY, Columns


@dataclass(frozen=True)
class LabelledSet:
    """A file's features, targets, weights and queries, ready for `fit`."""

    task: str
    features: Columns
    X: Any  # an Arrow table, or from SVMlight a `NamedMatrix`
    y: np.ndarray
    weights: np.ndarray | None
    queries: np.ndarray | None
    target_unit: str
    parquet: ParquetTable | None
    streamed: Mapping[int, str]  # the features that are null in X, with their names in `parquet`


def read_training_set(arguments: Namespace, parameters: Mapping[str, Any]) -> LabelledSet:
    """Read the training file, and decide the task and the kind of each feature."""
    file, places = open_labelled(arguments.data, arguments, None, streams=True)
    target = Column(file, places["target"])
    objective = parameters.get("objective")
    task = arguments.task or targets.choose_task(target, objective, "qid" in places)
    y = (targets.read_classes if task == "classification" else targets.read_targets)(target)
    if y.dtype == object:
        warn_of_numeric_classes(target, y)
    others = {*places.values(), *file.find(arguments.ignore)}
    X, features = read_training_features(file, others, parameters)
    return _complete(file, places, task, features, X, y)


def read_validation_set(arguments: Namespace, training: LabelledSet) -> LabelledSet:
    """Read the `--valid` file with the kinds, units and classes of the training set."""
    features = training.features
    file, places = open_labelled(arguments.valid, arguments, features, streams=True)
    target = Column(file, places["target"])
    if training.task == "classification":
        y = targets.read_known_classes(target, np.unique(training.y))
    else:
        target.refuse_other_unit(training.target_unit)
        y = targets.read_targets(target)
    known = {
        column: dict.fromkeys(training.X[column].unique().to_pylist())
        for column in features.of_kind(CATEGORY)
    }
    X = read_features(file, file.find(training.X.column_names), features, known)
    return _complete(file, places, training.task, features, X, y)


def open_labelled(
    path: Path, arguments: Namespace, features: Columns | None, *, streams: bool = False
) -> tuple[DataFile, dict[str, int]]:
    """The file, and the places of its target, weight and qid."""
    source, given = InputFile(path, arguments.encoding), vars(arguments)
    notation = Notation(arguments.decimal, arguments.date_order)
    names = {role: given[role] for role in ("target", "weight", "qid") if given[role] is not None}
    if source.is_svmlight:
        if "weight" in names:
            raise ValueError(f"{path} is SVMlight, which has no column for --weight.")
        if names and features is None:
            warnings.warn(f"{path} is SVMlight, so --target and --qid are unused.", stacklevel=1)
        file = source.parse([], features, notation)
        names = {"target": SVMLIGHT_TARGET}
        if SVMLIGHT_QID in file.cells.column_names:
            names["qid"] = SVMLIGHT_QID
    elif "target" in names:
        file = source.parse(list(names.values()), features, notation, streams=streams)
    else:
        raise UsageError(f"Give --target, the column of {path} to predict.")
    if file.cells.num_rows == 0:
        raise ValueError(f"{path} has a header but no rows.")
    places = dict(zip(names, file.find(names.values()), strict=True))
    if len(set(places.values())) < len(places):
        raise UsageError("--target, --weight and --qid must be different columns.")
    return file, places


def _complete(
    file: DataFile, places: dict[str, int], task: str, features: Columns, X: Any, y: np.ndarray
) -> LabelledSet:
    weights = queries = None
    if "weight" in places:
        weights = targets.read_weights(Column(file, places["weight"]))
    if task == "ranking":
        if "qid" not in places:
            raise ValueError(
                f"Ranking needs the queries of {file.path}: --qid, or SVMlight's qid:."
            )
        queries = targets.read_ids(Column(file, places["qid"]))
    target = Column(file, places["target"])
    types = X.schema.types if isinstance(X, pa.Table) else ()
    left = [feature for feature, kind in enumerate(types) if pa.types.is_null(kind)]
    found = file.find(X.field(each).name for each in left)
    streamed = {each: file.cells.field(at).name for each, at in zip(left, found, strict=True)}
    return LabelledSet(task, features, X, y, weights, queries, target.unit, file.parquet, streamed)
