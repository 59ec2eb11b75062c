"""Predictions as a table, in the format that the name of the file promises."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".tsv": "tsv", ".tab": "tsv"}
_UNWRITTEN = (
    ".arff", ".arrow", ".avro", ".bz2", ".db", ".feather", ".gz", ".h5", ".hdf5", ".html", ".json",
    ".jsonl", ".ndjson", ".npy", ".npz", ".ods", ".orc", ".pickle", ".pkl", ".sqlite", ".xls",
    ".xlsx", ".xml", ".xz", ".zip", ".zst",
)  # fmt: skip
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_HARMLESS = re.compile(r"[-+]+|[-+][0-9.]+")  # nothing to run


def choose_format(path: Path | None) -> str:
    """ "csv", "tsv" or "parquet", by the path's suffix. Raises for those of other formats."""
    suffix = "" if path is None else path.suffix.lower()
    if suffix in _UNWRITTEN:
        raise ValueError(
            f"Cannot write {path} as {suffix}. End its name in .csv, .tsv or .parquet."
        )
    return _FORMATS.get(suffix, "csv")


def write_predictions(
    predictions: np.ndarray, output: str, classes: np.ndarray | None, format: str
) -> bytes:
    """The bytes of a table of predictions in `format`, with a row for each input row."""
    if predictions.ndim == 1:
        header, columns = ["prediction"], [predictions]
    else:
        title = "probability" if output == "probability" else "prediction"
        suffixes = range(predictions.shape[1]) if classes is None else classes.tolist()
        header, columns = [f"{title}_{each}" for each in suffixes], list(predictions.T)
    if format == "parquet":
        from pyarrow.parquet import write_table

        write_table(pa.table(columns, header), content := io.BytesIO())
        return content.getvalue()
    rows = zip(*(map(_keep_as_text, each.tolist()) for each in columns), strict=True)
    separator, others = ("\t", ";,\r") if format == "tsv" else (",", ";\t\r")
    # Some spreadsheets also split at the others, and what follows could start a formula.
    labels = "" if classes is None else "".join(map(str, classes))
    quoting: Any = csv.QUOTE_NONNUMERIC if set(labels) & set(others) else csv.QUOTE_MINIMAL
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(
        [header, *rows]
    )
    return text.getvalue().encode()


def _keep_as_text(value: object) -> object:
    """A spreadsheet would run a label such as =A1 as a formula, quoted or not."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula and not _HARMLESS.fullmatch(str(value)) else value
