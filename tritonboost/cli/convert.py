"""`tritonboost convert`."""

from argparse import Namespace

from tritonboost.cli.arguments import UsageError
from tritonboost.cli.files import check_destination, check_model_name, load_model


def run(arguments: Namespace) -> None:
    """Read a model in one format, and write it in another."""
    # Three of the formats are JSON, so a file's name cannot tell them apart.
    if not (arguments.source_format or arguments.destination_format):
        raise UsageError("Give --from to import a model, or --to to export one.")
    check_destination(arguments.destination, arguments.source)
    check_model_name(arguments.destination, arguments.destination_format or "tritonboost")
    model = load_model(arguments.source, arguments.source_format or "tritonboost")
    model.save(arguments.destination, arguments.destination_format or "tritonboost")
