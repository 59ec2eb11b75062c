"""The JSON files that benchmarks write: measurements, and the machine that they came from."""

import json
import sys
from pathlib import Path
from typing import Any

import tritonboost
from tritonboost_kernels.timing import describe_machine

REPORTS = Path(__file__).parents[1] / "reports"
RESULTS = REPORTS / "results"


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
    return describe_machine(
        tritonboost, *(sys.modules[name] for name in names if name in sys.modules)
    )
