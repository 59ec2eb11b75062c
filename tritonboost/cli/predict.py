"""`tritonboost predict`."""

import sys
from argparse import Namespace

import pyarrow.compute as pc

from tritonboost.cli.compression import compress
from tritonboost.cli.data_file import DataFile, Notation
from tritonboost.cli.features import read_model_features
from tritonboost.cli.files import check_destination, load_model
from tritonboost.cli.reading import InputFile
from tritonboost.cli.writing import NamedColumns, choose_format, name_predictions, write_table
from tritonboost.data.sparse import NamedMatrix
from tritonboost.model.formats import replace_file


def run(arguments: Namespace) -> None:
    """Predict for the rows of a file, and print or save the result."""
    if arguments.output_file is not None:
        check_destination(arguments.output_file, arguments.data, arguments.model)
    format = choose_format(arguments.output_file)
    model = load_model(arguments.model)
    output = arguments.output or ("value" if model.classes is None else "class")

    notation = Notation(arguments.decimal, arguments.date_order)
    file = InputFile(arguments.data, arguments.encoding).parse(
        arguments.id, model._ensemble.columns, notation, keep_gaps=True
    )
    ids = file.find(arguments.id)
    X = read_model_features(file, model, ids)
    options = {"device": arguments.device, "n_jobs": arguments.n_jobs}
    if output == "shap":
        if isinstance(X, NamedMatrix):  # most of its features may be in no tree, and so all zeros
            model, kept = model._narrowed
            X = X[:, kept]
        predictions = model.shap_values(X, **options)
    else:
        predictions = model.predict(X, output=output, **options)

    columns = [*_read_ids(file, ids), *name_predictions(predictions, output, model)]
    content = write_table(columns, format)
    if arguments.output_file is None:
        sys.stdout.write(content.decode())
    else:
        replace_file(arguments.output_file, compress(arguments.output_file, content))


def _read_ids(file: DataFile, places: list[int]) -> NamedColumns:
    """As they are written, so that 007 and NA come through. Parquet's keep their types."""
    file = file.as_dense() if max(places, default=0) >= file.cells.num_columns else file
    cells = file.cells.select(list(dict.fromkeys(places)))
    columns = cells.columns if file.is_typed else map(pc.utf8_trim_whitespace, cells.columns)
    return list(zip(cells.column_names, columns, strict=True))
