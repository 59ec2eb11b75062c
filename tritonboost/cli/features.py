"""A file's features as a frame for the estimators.

Training decides each column's kind. Later files follow it, since guessing afresh would turn codes
into numbers wherever a file happens to hold only digits. A column that is left in its file,
to be streamed, has the type null in the frame.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pyarrow as pa

from tritonboost.cli.column import Column
from tritonboost.cli.data_file import SVMLIGHT_TARGET, DataFile
from tritonboost.cli.numeric_labels import warn_of_numeric_labels
from tritonboost.cli.spelling import is_numeral, quote
from tritonboost.data.categories import Label
from tritonboost.data.columns import CATEGORY, DECLARING, EMBEDDING, NUMBER, TEXT, Columns
from tritonboost.data.sparse import NamedMatrix
from tritonboost.model.model import Model

Known = Mapping[int, Collection[Label]]  # the labels of training, by column

_ALTERNATIVE = ", or give the column to --cat-features or --ignore"


def read_training_features(
    file: DataFile, others: Collection[int], parameters: Mapping[str, Any]
) -> tuple[pa.Table | NamedMatrix, Columns]:
    """Read all columns but the `others` as features, and decide the kind of each.

    `parameters` may declare kinds, as `cat_features` does.
    """
    declared: dict[int, str] = {}
    for parameter, kind in DECLARING.items():
        for place in file.find(parameters.get(parameter, [])):
            if place in others or declared.setdefault(place, kind) != kind:
                name = file.names[place]
                raise ValueError(f"Column {name!r} is given to two flags that exclude each other.")
    header = file.names
    places = [place for place in range(len(header)) if place not in others]
    if not places:
        raise ValueError(f"{file.path} has no column left to be a feature.")
    names = [header[place] for place in places]
    if file.sparse is not None and not declared:
        features = Columns(len(names), tuple(names), (NUMBER,) * len(names))
        return file.read_sparse(places, names), features
    file.find(names)  # refuses repeated names
    file, kinds, arrays, units = file.as_dense(), [], [], []
    for place in places:
        if place not in declared and file.can_stream(place):
            kinds.append(NUMBER)
            units.append("")
            arrays.append(file.cells.column(place))
            continue
        column = Column(file, place)
        kinds.append(declared.get(place) or (CATEGORY if column.holds_labels() else NUMBER))
        units.append(column.unit if kinds[-1] == NUMBER else "")
        if kinds[-1] == CATEGORY and place not in declared:
            arrays.append(column.labels(as_written=False))
            warn_of_numeric_labels(column, arrays[-1])
        else:
            arrays.append(_read(column, kinds[-1], (), _ALTERNATIVE))
        arrays[-1] = _pack(file, arrays[-1], kinds[-1])
    features = Columns(
        len(names), tuple(names), tuple(kinds), units=tuple(units) if any(units) else None
    )
    return pa.table(arrays, names), features


def read_features(
    file: DataFile, places: Sequence[int], features: Columns, known: Known
) -> pa.Table | NamedMatrix:
    """Read the features with the kinds and units of training. `places` are their positions."""
    kinds = features.kinds or [NUMBER] * features.count
    names = [str(features.label(index)) for index in range(features.count)]
    if file.sparse is not None and set(kinds) == {NUMBER} and not features.units:
        return file.read_sparse(places, names)
    file, arrays = file.as_dense(), []
    for index, (place, kind) in enumerate(zip(places, kinds, strict=True)):
        unit = features.units[index] if features.units else ""
        if kind == NUMBER and not unit and file.can_stream(place):
            arrays.append(file.cells.column(place))
            continue
        column = Column(file, place)
        if kind == NUMBER:
            column.refuse_other_unit(unit)
        arrays.append(_pack(file, _read(column, kind, known.get(index, ()), ""), kind))
    return pa.table(arrays, names)


def read_model_features(
    file: DataFile, model: Model, others: Collection[int]
) -> pa.Table | NamedMatrix:
    """Read a saved model's features: by name, or else from all columns but the `others`."""
    features, width = model._ensemble.columns, len(file.names)
    if features.names is not None:
        places = file.find(features.names)
    elif file.cells.column_names[:1] == [SVMLIGHT_TARGET]:
        places = list(range(width))[-features.count :]  # after label and qid
    else:
        places = [place for place in range(width) if place not in others]
        _check_unnamed(file, places, features)
    return read_features(file, places, features, model._ensemble.features.codes)


def _check_unnamed(file: DataFile, places: list[int], features: Columns) -> None:
    """Raise unless the columns at `places` can be the features of a model without names."""
    names = [file.cells.field(place).name for place in places]
    if len(names) != features.count:
        raise ValueError(
            f"{file.path} has {len(names)} columns. The model's features have no names, so it "
            f"needs just those {features.count}, in the order of training."
        )
    are_positions = names == list(map(str, range(features.count)))
    numerals = list(filter(is_numeral, names))
    if not file.is_typed and numerals and not are_positions:
        raise ValueError(f"{file.path} needs a header, but starts with {quote(numerals[0])}.")


def _read(column: Column, kind: str, known: Collection[Label], alternative: str) -> Any:
    if kind == CATEGORY:
        column.refuse_codes_for_names(labels := column.labels(known), known)
        return labels
    if kind == TEXT:
        return column.labels(as_codes=False)
    if kind != EMBEDDING:
        return column.values(alternative)
    if not pa.types.is_nested(column.cells.type):
        raise ValueError(f"The embedding {column.name!r} must be a column of lists in Parquet.")
    return column.cells


def _pack(file: DataFile, cells: Any, kind: str) -> Any:
    """Beside streamed numbers, labels would take the most memory. As codes they take little."""
    return cells.dictionary_encode() if file.parquet and kind == CATEGORY else cells
