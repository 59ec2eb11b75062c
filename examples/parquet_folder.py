"""Train on a folder of Parquet files. Each worker reads only its own, a batch at a time.

    torchrun --standalone --nproc-per-node 2 examples/parquet_folder.py FOLDER TARGET model.json

The model is the one that a single process would get from all files, in the order of their names.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import torch
from pyarrow.parquet import ParquetFile
from torch import distributed

from tritonboost import Dataset, TritonBoostRegressor


def train(folder: str, target: str, destination: str) -> None:
    """Fit a regressor to the column `target`, and save it."""
    worker, n_workers = distributed.get_rank(), distributed.get_world_size()
    files = sorted(Path(folder).glob("*.parquet"))
    own = files[len(files) * worker // n_workers : len(files) * (worker + 1) // n_workers]

    def make_batches() -> Iterator[tuple[pa.RecordBatch, pa.Array]]:
        for file in own:
            for batch in ParquetFile(file, pre_buffer=False).iter_batches(250_000):
                yield batch.drop_columns([target]), batch[target]

    data = Dataset.from_batches(make_batches, process_group=distributed.group.WORLD)
    regressor = TritonBoostRegressor(n_estimators=20, learning_rate=0.1, max_depth=3).fit(data)
    if worker == 0:
        regressor.model_.save(destination)


if __name__ == "__main__":
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    train(*sys.argv[1:])
    distributed.destroy_process_group()
