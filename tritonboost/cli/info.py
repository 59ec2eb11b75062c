"""`tritonboost info`."""

import platform
from argparse import Namespace
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec

import numpy as np

import tritonboost
from tritonboost.backends.choice import choose_backend
from tritonboost.cli.files import load_model
from tritonboost.data.columns import NUMBER
from tritonboost.model.model import Model

_PACKAGES = ("numpy", "scikit-learn", "torch", "triton", "numba", "pyarrow", "onnx")


def run(arguments: Namespace) -> None:
    """Describe a model, or without one this machine's packages and GPUs."""
    model = None if arguments.model is None else load_model(arguments.model)
    print(*(_describe_machine() if model is None else _describe_model(model)), sep="\n")


def _describe_model(model: Model) -> Iterator[str]:
    yield f"objective: {model.objective}"
    if noise := model._ensemble.aft_noise:
        yield f"noise: {noise[0]}, of scale {noise[1]:g}"
    yield f"rounds: {model.n_rounds}"
    if model.best_iteration is not None:
        yield f"rounds used: {model.best_iteration + 1}"
    if model.best_score is not None:
        yield f"best score: {model.best_score:.6g}"
    yield f"outputs: {model.n_outputs}"
    if model.classes is not None:
        yield f"classes: {', '.join(map(repr, model.classes.tolist()))}"
    yield f"features: {model.n_features}, by their share of the total gain"
    columns, gains = model._ensemble.columns, model.feature_importances("total_gain")
    shares = gains / (gains.sum() or 1)
    for column in np.argsort(-gains, kind="stable").tolist():
        kind = NUMBER if columns.kinds is None else columns.kinds[column]
        yield f"  {shares[column]:6.1%}  {kind:9}  {columns.label(column)}"


def _describe_machine() -> Iterator[str]:
    yield f"tritonboost: {tritonboost.__version__}"
    yield f"python: {platform.python_version()}"
    for package in _PACKAGES:
        try:
            yield f"{package}: {metadata.version(package)}"
        except metadata.PackageNotFoundError:
            yield f"{package}: not installed"
    yield from list(_describe_cards()) or ["GPU: none that torch can use"]
    yield f"fit trains on: {choose_backend('auto', None).name}"


def _describe_cards() -> Iterator[str]:
    if find_spec("torch") is None:
        return
    import torch

    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        card = torch.cuda.get_device_properties(index)
        yield f"GPU cuda:{index}: {card.name}, {card.total_memory / 2**30:.0f} GiB"
