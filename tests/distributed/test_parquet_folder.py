"""The example that streams a folder of Parquet files, in a group of one worker."""

import runpy
from pathlib import Path

from torch import distributed

from tables import file_bytes, make_categories, make_estimator

EXAMPLE = Path(__file__).parents[2] / "examples/parquet_folder.py"


def test_it_writes_the_file_of_the_whole_table(tmp_path, monkeypatch):
    X, y = make_categories("regression", 300, (2, 5))
    for first in range(0, 300, 100):
        X.assign(price=y)[first : first + 100].to_parquet(tmp_path / f"{first}.parquet")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    distributed.init_process_group("gloo", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        runpy.run_path(str(EXAMPLE))["train"](tmp_path, "price", tmp_path / "model.json")
    finally:
        distributed.destroy_process_group()
    alone = make_estimator(n_estimators=20, learning_rate=0.1, max_depth=3).fit(X, y)
    assert (tmp_path / "model.json").read_bytes() == file_bytes(alone)
