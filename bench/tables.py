"""Real data sets, each a Parquet file.

Besides its features a file has a `target` column, a `split` column that says "train" or "test",
and for ranking a sorted `qid`. Its task ("regression", "binary", "multiclass" or "ranking") is
under the schema's metadata key `task`. Dictionaries are categories, and plain strings are text.
"""

from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet

from bench.contenders import Problem


def list_tables(folder: Path, names: Sequence[str] | None) -> dict[str, Path]:
    """By name, the Parquet files in `folder` that have these `names`, or all of them.

    An unknown name ends the program with a message.
    """
    paths = {path.stem: path for path in sorted(folder.glob("*.parquet"))}
    if not paths or set(names or []) - set(paths):
        raise SystemExit(f"The Parquet files in {folder} are: {', '.join(paths) or 'none'}.")
    return {name: paths[name] for name in names or paths}


def read_problem(path: Path) -> Problem:
    """The training and test rows of a Parquet file, with X as a pandas frame and a depth of 6."""
    table = pyarrow.parquet.read_table(path)
    frame = table.to_pandas()
    is_train = (frame.pop("split") == "train").to_numpy()
    parts = {"y": frame.pop("target").to_numpy(), "X": frame}
    if "qid" in frame:
        parts["qid"] = frame.pop("qid").to_numpy()
    training = {name: part[is_train] for name, part in parts.items()}
    test = {f"{name}_test": part[~is_train] for name, part in parts.items()}
    return Problem(table.schema.metadata[b"task"].decode(), depth=6, **training, **test)
