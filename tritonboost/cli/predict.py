"""`tritonboost predict`."""

import sys
from argparse import Namespace

from tritonboost.cli.data_file import Notation
from tritonboost.cli.features import place_unnamed, read_features
from tritonboost.cli.files import check_destination, load_model
from tritonboost.cli.reading import InputFile
from tritonboost.cli.writing import choose_format, write_predictions
from tritonboost.model.formats import replace_file
from tritonboost.model.model import Model


def run(arguments: Namespace) -> None:
    """Predict for the rows of a file, and print or save the result."""
    if arguments.output_file is not None:
        check_destination(arguments.output_file, arguments.data, arguments.model)
    format = choose_format(arguments.output_file)
    model = load_model(arguments.model)
    output = arguments.output or ("value" if model.classes is None else "class")
    predictions = model.predict(
        _read_rows(arguments, model),
        output=output,
        device=arguments.device,
        n_jobs=arguments.n_jobs,
    )
    content = write_predictions(predictions, output, model.classes, format)
    if arguments.output_file is None:
        sys.stdout.write(content.decode())
    else:
        replace_file(arguments.output_file, content)


def _read_rows(arguments: Namespace, model: Model) -> object:
    features, source = model._ensemble.columns, InputFile(arguments.data, arguments.encoding)
    notation = Notation(arguments.decimal, arguments.date_order)
    file = source.parse([], features, notation, keep_gaps=True)
    if features.names is not None:
        places = file.find(features.names)
    elif source.is_svmlight:
        places = list(range(file.cells.num_columns))[-features.count :]  # after label and qid
    else:
        places = list(place_unnamed(file, features))
    return read_features(file, places, features, model._ensemble.features.codes)
