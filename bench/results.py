"""The JSON files that benchmarks write: measurements, and the machine that they came from."""

import json
import os
import platform
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import triton

import tritonboost

REPORTS = Path(__file__).parents[1] / "reports"
RESULTS = REPORTS / "results"


def spread(values: Sequence[float]) -> dict[str, float]:
    """The median, least and greatest of repeated measurements, and their number."""
    return {
        "median": statistics.median(values),
        "min": min(values),
        "max": max(values),
        "runs": len(values),
    }


def write_results(path: Path, **results: Any) -> None:
    """Write `results` to `path` as one JSON object, with the hardware and versions in use."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"machine": _describe_machine(), **results}, indent=1) + "\n")


def read_results(folder: Path, name: str) -> dict[str, Any]:
    """The contents of `results/{name}.json` in the report's `folder`."""
    return json.loads((folder / "results" / f"{name}.json").read_text())


def read_earlier(path: Path, key: str) -> dict[str, Any]:
    """What an earlier run wrote to `path` under `key`, for this run to add to. Empty if none."""
    return json.loads(path.read_text())[key] if path.exists() else {}


def _describe_machine() -> dict[str, Any]:
    names = "xgboost", "lightgbm", "catboost", "numba"
    peers = [sys.modules[name] for name in names if name in sys.modules]
    modules = [tritonboost, torch, triton, *peers]
    return {
        "card": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "cpu_cores": os.cpu_count(),
        "versions": {"python": platform.python_version()}
        | {module.__name__: module.__version__ for module in modules},
    }
