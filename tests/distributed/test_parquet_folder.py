"""The example of workers that each stream their own Parquet files."""

import os
import subprocess
import sys
from pathlib import Path

from tables import file_bytes, make_categories, make_estimator

EXAMPLE = Path(__file__).parents[2] / "examples/parquet_folder.py"


def test_two_workers_write_the_file_of_one_process(tmp_path):
    X, y = make_categories("regression", 300, (2,))
    for first in range(0, 300, 100):
        X.assign(price=y)[first : first + 100].to_parquet(tmp_path / f"{first}.parquet")
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "CUDA_VISIBLE_DEVICES": "",  # so gloo, however many cards there are
        "GLOO_SOCKET_IFNAME": "lo",
    }
    command = [
        sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1",
        "--nproc-per-node=2", EXAMPLE, tmp_path, "price", tmp_path / "model.json",
    ]  # fmt: skip
    with subprocess.Popen(command, env=environment) as launcher:
        try:
            assert launcher.wait(200) == 0
        finally:
            launcher.terminate()  # unlike a kill, this ends its workers too
    alone = make_estimator(n_estimators=20, learning_rate=0.1, max_depth=3).fit(X, y)
    assert (tmp_path / "model.json").read_bytes() == file_bytes(alone)
