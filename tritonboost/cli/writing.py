"""Predictions as a table, in the format that the name of the file promises."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tritonboost.cli import compression
from tritonboost.model.model import Model

NamedColumns = Sequence[tuple[str, np.ndarray | pa.ChunkedArray]]

_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".tsv": "tsv", ".tab": "tsv"}
_UNWRITTEN = (
    ".7z", ".arff", ".arrow", ".avro", ".db", ".feather", ".h5", ".hdf5", ".html", ".json",
    ".jsonl", ".lz4", ".ndjson", ".npy", ".npz", ".ods", ".orc", ".pickle", ".pkl", ".rar",
    ".sqlite", ".tar", ".tgz", ".xls", ".xlsx", ".xml", *compression.SUFFIXES,
)  # fmt: skip
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_HARMLESS = re.compile(r"[-+]+|[-+][0-9.]+")  # nothing to run


def choose_format(path: Path | None) -> str:
    """One of "csv", "tsv" and "parquet", by the path's suffix before any of compression."""
    if path is None:
        return "csv"
    is_compressed = path.suffix.lower() in compression.SUFFIXES
    if (suffix := (Path(path.stem) if is_compressed else path).suffix.lower()) in _UNWRITTEN:
        raise ValueError(
            f"Cannot write {path} as {suffix}. End its name in .csv, .tsv or .parquet."
        )
    return _FORMATS.get(suffix, "csv")


def name_predictions(predictions: np.ndarray, output: str, model: Model) -> NamedColumns:
    """The columns of what `predict` or `shap_values` gave, each with its header."""
    n_columns = predictions.shape[1] if predictions.ndim > 1 else 1
    classes = None if model._ensemble.is_multilabel else model.classes
    labels = range(n_columns) if classes is None else classes.tolist()
    if output == "shap":
        features = model.feature_names or range(model.n_features)
        parts = [f"_{each}" for each in labels] if model.n_outputs > 1 else [""]
        header = [
            name
            for part in parts
            for name in (*(f"shap{part}_{each}" for each in features), f"expected_value{part}")
        ]
    elif predictions.ndim == 1:
        header = ["prediction"]
    else:
        title = "probability" if output == "probability" else "prediction"
        header = [f"{title}_{each}" for each in labels]
    return list(zip(header, predictions.reshape(len(predictions), len(header)).T, strict=True))


def write_table(named: NamedColumns, format: str) -> bytes:
    """The bytes of a table in `format`."""
    header, columns = [name for name, _ in named], [column for _, column in named]
    if repeated := [name for name, count in Counter(header).items() if count > 1]:
        raise ValueError(f"The output would have two columns named {repeated[0]!r}. Rename one.")
    if format == "parquet":
        from pyarrow import parquet

        parquet.write_table(pa.table(columns, header), content := io.BytesIO())
        return content.getvalue()
    cells = [
        each.tolist() if isinstance(each, np.ndarray) else each.to_pylist() for each in columns
    ]
    separator, others = ("\t", ";,\r") if format == "tsv" else (",", ";\t\r")
    # Some spreadsheets also split at the others, and what follows could start a formula.
    texts = "".join(each for own in (header, *cells) for each in own if isinstance(each, str))
    quoting: Any = csv.QUOTE_NONNUMERIC if set(texts) & set(others) else csv.QUOTE_MINIMAL
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(
        map(_keep_as_text, row) for row in (header, *zip(*cells, strict=True))
    )
    return text.getvalue().encode()


def _keep_as_text(value: object) -> object:
    """A spreadsheet would run a label such as =A1 as a formula, quoted or not."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula and not _HARMLESS.fullmatch(str(value)) else value
