"""The care that every command takes over the files it is given."""

import os
from pathlib import Path

from tritonboost.model.model import Model, load


def check_destination(destination: Path, *inputs: Path | None) -> None:
    """Before the work, so that a long fit does not end in a mistyped folder."""
    if destination.exists():
        if any(each is not None and destination.samefile(each) for each in inputs):
            raise ValueError(f"{destination} is an input of this command. Write to another file.")
        if not destination.is_file():  # the finished file is renamed over whatever is there
            raise ValueError(f"Cannot write {destination}: it is a folder or a device.")
    folder = destination.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"Cannot write {destination}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK):
        raise ValueError(f"Cannot write {destination}: the folder {folder} is read-only.")


def load_model(path: Path, format: str = "tritonboost") -> Model:
    try:
        return load(path, format)
    except ValueError as error:
        advice = str(error).replace("give its format", "use `tritonboost convert --from`")
        raise ValueError(advice) from None
