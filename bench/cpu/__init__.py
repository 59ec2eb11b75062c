"""Training on a CPU: its speed beside three libraries, its start-up and its memory.

`bench/tables.py` describes the files. Results join those already in the output, part by part.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from bench.cpu import default_fits, processes, speed
from bench.results import write_results
from bench.speed import load_problem
from bench.tables import list_tables, read_problem

_SHARE_OF_TALL = 0.1


def run(
    folder: Path,
    tables: Sequence[Path],
    parts: Sequence[str],
    sets: Sequence[str] | None,
    threads: Sequence[int],
    repeats: int,
    patience: float,
    output: Path,
) -> None:
    """Measure the `parts`. `tables` are timed at fixed depths, and the `folder`'s by default."""
    results = json.loads(output.read_text()) if output.exists() else {}
    results.pop("machine", None)
    for library in "xgboost", "lightgbm", "catboost", "numba":
        with suppress(ImportError):  # their versions are recorded, also for the earlier parts
            import_module(library)
    tall = load_problem("tall", "cpu", _SHARE_OF_TALL) if {"speed", "memory"} & {*parts} else None
    for part in parts:
        if part == "speed" and tall:
            results[part] = [
                case
                for path in tables
                for case in speed.compare(path.stem, read_problem(path), 100, threads, repeats)
            ] + speed.compare("a tenth of tall", tall, 40, threads, repeats=1)
        elif part == "memory" and tall:
            results[part] = processes.measure_memory(tall, max(threads))
        elif part == "startup":
            results[part] = processes.measure_startup()
        else:
            results[part] = {
                name: default_fits.compare(name, read_problem(path), max(threads), patience)
                for name, path in list_tables(folder, sets).items()
            }
        write_results(output, **results)
