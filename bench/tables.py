"""Real data sets, each a Parquet file.

Besides its features a file has a `target` column, a `split` column that says "train" or "test",
and for ranking a sorted `qid`. Its task ("regression", "binary", "multiclass" or "ranking") is
under the schema's metadata key `task`. Dictionaries are categories, and plain strings are text.
"""

from pathlib import Path

import pyarrow.parquet

from bench.contenders import Problem


def read_problem(path: Path) -> Problem:
    """X is a pandas frame. The depth is a common one."""
    table = pyarrow.parquet.read_table(path)
    frame = table.to_pandas()
    is_train = (frame.pop("split") == "train").to_numpy()
    parts = {"y": frame.pop("target").to_numpy(), "X": frame}
    if "qid" in frame:
        parts["qid"] = frame.pop("qid").to_numpy()
    training = {name: part[is_train] for name, part in parts.items()}
    test = {f"{name}_test": part[~is_train] for name, part in parts.items()}
    return Problem(table.schema.metadata[b"task"].decode(), depth=6, **training, **test)
