"""`tritonboost predict`."""

import csv
import io
import sys
import warnings
from argparse import Namespace
from typing import Any

import numpy as np

from tritonboost.cli.features import place_unnamed, read_features
from tritonboost.cli.files import check_destination, load_model
from tritonboost.cli.reading import InputFile
from tritonboost.model.formats import replace_file
from tritonboost.model.model import Model

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def run(arguments: Namespace) -> None:
    if arguments.output_file is not None:
        check_destination(arguments.output_file, arguments.data, arguments.model)
    model = load_model(arguments.model)
    output = arguments.output or ("value" if model.classes is None else "class")
    predictions = model.predict(
        _read_rows(arguments, model),
        output=output,
        device=arguments.device,
        n_jobs=arguments.n_jobs,
    )
    text = _to_csv(predictions, output, model)
    if arguments.output_file is None:
        sys.stdout.write(text)
    else:
        replace_file(arguments.output_file, text.encode())


def _read_rows(arguments: Namespace, model: Model) -> object:
    features, source = model._ensemble.columns, InputFile(arguments.data)
    file = source.parse([], features, arguments.decimal)
    if features.names is not None:
        places = file.find(features.names)
    elif source.is_svmlight:
        places = list(range(file.cells.num_columns))[-features.count :]  # after label and qid
    else:
        places = list(place_unnamed(file, features))
    if file.n_gaps:
        warnings.warn(
            f"{file.path} has {file.n_gaps:,} empty row(s) within, which get no prediction.",
            stacklevel=1,
        )
    return read_features(file, places, features, model._ensemble.features.codes)


def _to_csv(predictions: np.ndarray, output: str, model: Model) -> str:
    if predictions.ndim == 1:
        header, rows = ["prediction"], [[_keep_as_text(each)] for each in predictions.tolist()]
    else:
        title = "probability" if output == "probability" else "prediction"
        suffixes = range(predictions.shape[1]) if model.classes is None else model.classes.tolist()
        header, rows = [f"{title}_{each}" for each in suffixes], predictions.tolist()
    # Some spreadsheets also split at these, and what follows could start a formula.
    labels = "" if model.classes is None else "".join(map(str, model.classes))
    quoting: Any = csv.QUOTE_NONNUMERIC if set(labels) & set(";\t\r") else csv.QUOTE_MINIMAL
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=quoting).writerows([header, *rows])
    return text.getvalue()


def _keep_as_text(value: object) -> object:
    """A spreadsheet would run a label such as =A1 as a formula, quoted or not."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
