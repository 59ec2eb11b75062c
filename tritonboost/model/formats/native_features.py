"""The derived columns in the model file. Their large arrays are base64 of little-endian bytes."""

import base64
from typing import Any

import numpy as np

from tritonboost.data.columns import CATEGORY, EMBEDDING, NUMBER, TEXT, Columns
from tritonboost.features.arithmetic import Arithmetic
from tritonboost.features.derived import (
    MEASURES,
    Component,
    CountTable,
    Ctr,
    CtrFormula,
    Derived,
    Features,
    Fitted,
    LevelScale,
    LevelTable,
    Masked,
    Nonzero,
    OneHot,
    Predictor,
    PredictorScore,
    Subset,
    TargetStatistic,
    WordFlag,
    columns_in,
)
from tritonboost.features.dialect import OURS, Dialect
from tritonboost.features.embeddings import Discriminant, Neighbours
from tritonboost.features.text import TokenCounts
from tritonboost.model.formats.fields import (
    are_distinct,
    read_index,
    read_numbers,
    require,
    spell_threshold,
)
from tritonboost_kernels.categorical import records

_COMPONENT_KINDS = {
    "category": records.CATEGORY,
    "equals": records.EQUALS,
    "at_least": records.AT_LEAST,
}
# Each kind of source with its arrays: their types, and their axes by letter.
_SOURCES: dict[str, tuple[Any, dict[str, tuple[str, str]]]] = {
    "levels": (LevelTable, {"hashes": ("<i8", "n"), "levels": ("u1", "cm")}),
    "counts": (CountTable, {"hashes": ("<i8", "n"), "counts": ("<i4", "cn")}),
    "tokens": (TokenCounts, {"texts": ("<i8", "c"), "counts": ("<i8", "cn")}),
    "discriminant": (Discriminant, {"weights": ("<f8", "dc"), "offsets": ("<f8", "c")}),
    "neighbours": (Neighbours, {"vectors": ("<f4", "nd"), "members": ("u1", "nc")}),
    "arithmetic": (Arithmetic, {}),
}
_KIND_NAMES: dict[type, str] = {
    OneHot: "flag", WordFlag: "word", Subset: "subset", Nonzero: "nonzero",
    Masked: "masked", TargetStatistic: "encoded", PredictorScore: "output",
}  # fmt: skip


def describe_features(features: Features) -> dict[str, Any]:
    """The model file's fields for the categories, the fitted tables and the derived features."""
    sources: dict[Fitted, int] = {}

    def describe(each: Derived) -> dict[str, Any]:
        if isinstance(each, OneHot | WordFlag | Masked | Subset | Nonzero):
            return {"kind": _KIND_NAMES[type(each)], **vars(each)}
        source = sources.setdefault(each.source, len(sources))
        if isinstance(each, TargetStatistic | PredictorScore):
            return {"kind": _KIND_NAMES[type(each)], "source": source, "index": each.index}
        return {"kind": "statistic", "source": source, **each.formula._asdict()}

    derived = list(map(describe, features.derived))
    categories = [
        {"column": column, "labels": list(codes), "codes": list(codes.values())}
        for column, codes in features.codes.items()
    ]
    return {
        "categories": categories,
        "sources": list(map(_describe_source, sources)),
        "derived": derived,
    } | ({} if features.dialect == OURS else {"dialect": features.dialect._asdict()})


def _describe_source(source: Fitted) -> dict[str, Any]:
    kind, arrays = next(
        (name, own) for name, (kind, own) in _SOURCES.items() if kind is type(source)
    )
    record: dict[str, Any] = {"kind": kind}
    if isinstance(source, LevelTable | CountTable):
        record["key"] = [
            [
                list(_COMPONENT_KINDS)[component.kind],
                component.column,
                component.code,
                spell_threshold(component.threshold),
            ]
            for component in source.key
        ]
    elif isinstance(source, Arithmetic):
        record["columns"] = source.columns
    else:
        record["column"] = source.columns[0]
    if isinstance(source, LevelTable):
        record["scales"] = [each._asdict() for each in source.scales]
    if isinstance(source, TokenCounts):
        record["tokens"] = source.tokens
    for name, (dtype, _) in arrays.items():
        array = np.ascontiguousarray(getattr(source, name), dtype)
        record[name] = {"shape": array.shape, "bytes": base64.b64encode(array.data).decode()}
    return record


def read_features(document: dict[str, Any], columns: Columns) -> Features:
    """Read and check the fields that `describe_features` wrote."""
    return _Reader(document, columns).features


class _Reader:
    def __init__(self, document: dict[str, Any], columns: Columns) -> None:
        self._columns = columns
        self._codes = dict(map(self._read_categories, document["categories"]))
        self._sources = [self._read_source(each) for each in document["sources"]]
        derived = tuple(map(self._read_derived, document["derived"]))
        require(len(set(derived)) == len(derived), "a derived column is listed twice")
        dialect = self._read_dialect(document["dialect"]) if "dialect" in document else OURS
        self.features = Features(derived, self._codes, dialect)

    def _read_dialect(self, record: Any) -> Dialect:
        dialect = Dialect(**record | {"labels": tuple(map(tuple, record["labels"]))})
        are_alike = list(map(type, dialect)) == list(map(type, OURS))
        are_text = all(isinstance(each, str) for own in dialect.labels for each in own)
        require(are_alike and are_text and np.isfinite(dialect.class_margin), "dialect is unsound")
        n_labelled = len(self._columns.of_kind(CATEGORY))
        require(
            not (dialect.labels and n_labelled) or len(dialect.labels) == n_labelled,
            "dialect does not match feature_kinds",
        )
        return dialect

    def _read_column(self, value: Any, kind: str) -> int:
        column = read_index(value, "a column's number", self._columns.count)
        found = self._columns.kinds[column] if self._columns.kinds else NUMBER
        require(found == kind, f"column {column} is used as {kind}, but is {found}")
        return column

    def _read_coded_column(self, value: Any) -> int:
        require((column := self._read_column(value, CATEGORY)) in self._codes, "labels are missing")
        return column

    def _read_categories(self, record: Any) -> tuple[int, dict[str | None, int]]:
        labels, codes = record["labels"], read_numbers(record["codes"], "codes", np.int32)
        is_list = isinstance(labels, list) and set(map(type, labels)) <= {str, type(None)}
        require(
            is_list and len(set(labels)) == len(labels) == len(codes), "labels do not match codes"
        )
        return self._read_column(record["column"], CATEGORY), dict(
            zip(labels, codes.tolist(), strict=True)
        )

    def _read_source(self, record: Any) -> Fitted:
        require(record["kind"] in _SOURCES, f"the source {record['kind']!r} is unknown")
        kind, layout = _SOURCES[record["kind"]]
        if kind is Arithmetic:
            first, second = (self._read_column(each, NUMBER) for each in record["columns"])
            return Arithmetic((first, second))
        lengths: dict[str, int] = {}
        arrays = {
            name: _read_array(record[name], name, *own, lengths) for name, own in layout.items()
        }
        if kind in (CountTable, TokenCounts):
            are_counts = (each.min() >= 0 for name, each in arrays.items() if name != "hashes")
            require(all(are_counts), "a count is negative")
        if kind in (LevelTable, CountTable):
            require((arrays["hashes"][:-1] < arrays["hashes"][1:]).all(), "hashes are out of order")
            require(record["key"], "a key is empty")
            key = tuple(self._read_component(*each) for each in record["key"])
            if kind is CountTable:
                return CountTable.of(key, **arrays)
            scales = tuple(map(_read_scale, record["scales"]))
            shape = len(scales), lengths["n"] + 1
            require(arrays["levels"].shape == shape, "levels has the wrong shape")
            return LevelTable(columns_in(key), key, scales=scales, **arrays)
        require(kind is Neighbours or lengths["c"] > 1, "a source has a single class")
        if kind is not TokenCounts:
            return kind((self._read_column(record["column"], EMBEDDING),), **arrays)
        tokens = record["tokens"]
        require(are_distinct(tokens, lengths["n"], {str}), "tokens do not match their counts")
        return TokenCounts((self._read_column(record["column"], TEXT),), tuple(tokens), **arrays)

    def _read_component(self, kind: Any, column: Any, code: Any, threshold: Any) -> Component:
        require(kind in _COMPONENT_KINDS, f"the part {kind!r} is unknown")
        return Component(
            _COMPONENT_KINDS[kind],
            self._read_column(column, NUMBER)
            if kind == "at_least"
            else self._read_coded_column(column),
            _read_code(code),
            read_numbers([threshold], "threshold", np.float32).item(),
        )

    def _read_derived(self, record: Any) -> Derived:
        if record["kind"] == "flag":
            return OneHot(self._read_coded_column(record["column"]), _read_code(record["code"]))
        if record["kind"] == "nonzero":
            return Nonzero(self._read_column(record["column"], NUMBER))
        if record["kind"] == "masked":
            ends = read_numbers([record["low"], record["high"]], "a mask's end", np.float32)
            return Masked(self._read_column(record["column"], NUMBER), *ends.tolist())
        if record["kind"] == "subset":
            column = read_index(record["column"], "a column's number", self._columns.count)
            return Subset(column, tuple(read_numbers(record["codes"], "codes", np.int32).tolist()))
        if record["kind"] == "word":
            require(isinstance(record["token"], str), "a token is not text")
            return WordFlag(self._read_column(record["column"], TEXT), record["token"])
        source = self._sources[
            read_index(record["source"], "a source's number", len(self._sources))
        ]
        if record["kind"] == "output" and isinstance(source, Predictor):
            return PredictorScore(
                source, read_index(record["index"], "an output's number", source.width)
            )
        if record["kind"] == "encoded" and isinstance(source, LevelTable):
            return TargetStatistic(
                source, read_index(record["index"], "an index", len(source.scales))
            )
        if record["kind"] == "statistic" and isinstance(source, CountTable):
            channel = read_index(record["channel"], "a channel", len(source.counts) - 1, start=-1)
            numbers = read_numbers(
                [record[name] for name in CtrFormula._fields[1:-1]], "a prior", np.float32
            )
            require(numbers[1] > 0, "a prior's strength is not positive")
            return Ctr(
                source,
                CtrFormula(channel, *numbers.tolist())._replace(
                    is_whole=read_index(record["is_whole"], "is_whole", 2)
                ),
            )
        raise ValueError(f"a derived column of kind {record['kind']!r} does not fit its source")


def _read_scale(record: Any) -> LevelScale:
    require(record["measure"] in MEASURES, f"the measure {record['measure']!r} is unknown")
    cuts = read_numbers(record["cuts"], "cuts", np.float64).tolist()
    return LevelScale(
        record["measure"], read_index(record["output"], "an output", 2**31), tuple(cuts)
    )


def _read_code(value: Any) -> int:
    return read_index(value, "a code", 2**31, start=-(2**31))


def _read_array(
    record: Any, name: str, dtype: str, axes: str, lengths: dict[str, int]
) -> np.ndarray:
    """Decode a base64 array. `axes` has a letter for each axis, and `lengths` their known sizes."""
    shape = read_numbers(record["shape"], f"the shape of {name}", np.int64).tolist()
    require(len(shape) == len(axes) and min(shape) > 0, f"{name} has the wrong shape")
    for axis, length in zip(axes, shape, strict=True):
        require(lengths.setdefault(axis, length) == length, f"{name} has the wrong shape")
    array = np.frombuffer(base64.b64decode(record["bytes"], validate=True), dtype).reshape(shape)
    require(np.isfinite(array).all(), f"{name} is not finite")
    return array
