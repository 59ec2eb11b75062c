"""Checks of the paths that commands read and write."""

import os
import tempfile
from pathlib import Path

from tritonboost.model.model import Model, load


def check_destination(destination: Path, *inputs: Path | None) -> None:
    """Raise if `destination` cannot be written or is one of the `inputs`.

    Commands call this first, so that a long fit does not end in a mistyped folder.
    """
    if destination.exists():
        if any(destination.samefile(file) for each in inputs for file in _list_inputs(each)):
            raise ValueError(f"{destination} is an input of this command. Write to another file.")
        if not destination.is_file():  # the finished file is renamed over whatever is there
            raise ValueError(f"Cannot write {destination}: it is a folder or a device.")
        if not os.access(destination, os.W_OK):
            raise ValueError(f"Cannot write {destination}: it is read-only.")
    folder = destination.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"Cannot write {destination}: there is no folder {folder}.")
    try:
        tempfile.NamedTemporaryFile(dir=folder).close()  # permissions do not tell the whole story
    except OSError as error:
        raise ValueError(f"Cannot write {destination}: {error.strerror} in {folder}.") from None


def _list_inputs(path: Path | None) -> list[Path]:
    if path is None:
        return []
    return [path, *path.glob("*.parquet")]


def check_model_name(destination: Path, format: str) -> None:
    """Raise if the file's suffix stands for another format than the one it will have."""
    suffix = destination.suffix.lower()
    if suffix == ".cbm" or (suffix == ".onnx" and format != "onnx"):
        raise ValueError(
            f"{destination} would not be in the format that {suffix} stands for. Choose another "
            "name; `tritonboost convert --to` exports to other libraries."
        )


def load_model(path: Path, format: str = "tritonboost") -> Model:
    """`tritonboost.load`, with errors whose advice suits the command line."""
    try:
        return load(path, format)
    except ValueError as error:
        advice = str(error).replace("give its format", "use `tritonboost convert --from`")
        raise ValueError(advice) from None
