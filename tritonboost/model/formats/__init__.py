"""Model files: ours, and other libraries'. Whatever is read passes `check_ensemble` before use."""

import json
import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.catboost_export import write_catboost
from tritonboost.model.formats.catboost_import import read_catboost
from tritonboost.model.formats.lightgbm_import import read_lightgbm
from tritonboost.model.formats.native import read_native, write_native
from tritonboost.model.formats.onnx_export import write_onnx
from tritonboost.model.formats.soundness import check_ensemble
from tritonboost.model.formats.ubjson import is_ubjson
from tritonboost.model.formats.xgboost_export import write_xgboost
from tritonboost.model.formats.xgboost_import import read_xgboost
from tritonboost.parameters import check

File = str | os.PathLike[str] | IO[bytes]  # a path, or a file that is open in binary mode

READERS: dict[str, Callable[[bytes], Ensemble]] = {
    "tritonboost": read_native,
    "xgboost": read_xgboost,
    "catboost": read_catboost,
    "lightgbm": read_lightgbm,
}
WRITERS: dict[str, Callable[[Ensemble], bytes]] = {
    "tritonboost": write_native,
    "xgboost": write_xgboost,
    "catboost": write_catboost,
    "onnx": write_onnx,
}


def read_model(path: File, format: str) -> Ensemble:
    """Read and check a model file. Any fault in it raises a `ValueError` that names the cause."""
    read, name = READERS[check("format", format, READERS)], _name(path, "read")
    content = Path(path).read_bytes() if isinstance(path, str | os.PathLike) else path.read()
    if not content and not isinstance(path, str | os.PathLike):
        raise ValueError(f"Cannot read the model file {name!r}: it is at its end. Try seek(0).")
    try:
        with np.errstate(all="ignore"):  # what overflows is then refused as not finite
            return check_ensemble(read(content))
    except KeyError as error:
        cause = f"the field {error} is missing"
    except IndexError:
        cause = "an index is out of range"
    except json.JSONDecodeError as error:
        cause = f"it is cut short or is not JSON ({error})"
        if content.startswith(b"tree"):
            cause = "it looks like LightGBM's, which needs format='lightgbm'"
    except UnicodeDecodeError as error:
        cause = f"it is not text; save it as JSON, or from LightGBM as text ({error})"
    except (TypeError, AttributeError) as error:
        cause = f"a field has the wrong type ({error})"
    except (ValueError, ArithmeticError, RecursionError) as error:
        cause = str(error)
    if format != "xgboost" and is_ubjson(content):
        cause = "it looks like XGBoost's, which needs format='xgboost'"
    raise ValueError(f"Cannot read the model file {name!r}: {cause}.")


def write_model(ensemble: Ensemble, path: File, format: str) -> None:
    """Write the model to `path` in one of the formats of `WRITERS`."""
    write = WRITERS[check("format", format, WRITERS)]
    if (named := Path(_name(path, "write"))).suffix == ".onnx" and format != "onnx":
        raise ValueError(f"A file named {named.name!r} needs format='onnx', not {format!r}.")
    try:
        content = write(ensemble)
    except ValueError as error:
        raise ValueError(f"Cannot write this model as {format}: {error}.") from None
    if isinstance(path, str | os.PathLike):
        replace_file(Path(path), content)
    else:
        path.write(content)
        path.flush()


def _name(path: File, method: str) -> str:
    """The name of a path, or of a binary file that has this `method`. All else is refused."""
    if isinstance(path, str | os.PathLike):
        return os.fspath(path)
    if not hasattr(path, method) or hasattr(path, "encoding"):
        raise TypeError(
            "A model needs a path, or a file that is open in binary mode such as io.BytesIO, "
            f"not a {type(path).__name__}."
        )
    return str(getattr(path, "name", f"<{type(path).__name__}>"))


def replace_file(path: Path, content: bytes) -> None:
    """Write a file atomically. If it replaces one, it keeps that file's permissions."""
    if path.is_char_device() or path.is_fifo():  # these must stay what they are
        path.write_bytes(content)
        return
    path = path.resolve()
    draft, is_new = path.with_name(f".{uuid.uuid4().hex}.tmp"), not path.is_file()
    try:
        # Nobody else may open the draft before it has the old file's permissions.
        with open(draft, "xb", opener=partial(os.open, mode=0o666 if is_new else 0o600)) as file:
            if not is_new:
                _copy_permissions(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # not the draft's name
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(old: Path, new: Path) -> None:
    if os.name == "posix":
        status = old.stat()
        for owner, group in (-1, status.st_gid), (status.st_uid, -1):
            with suppress(OSError):  # only a member may set the group, and only root the owner
                os.chown(new, owner, group)
    shutil.copystat(old, new)  # with any access list; writing then renews the time
