"""The benchmark of loss against time, from its command to its section."""

import json

import pytest

from bench.__main__ import main
from tables import make_table


def test_the_presets_are_reported_beside_the_best_peer(tmp_path, monkeypatch):
    pytest.importorskip("lightgbm")
    pyarrow, parquet = map(pytest.importorskip, ["pyarrow", "pyarrow.parquet"])
    monkeypatch.setattr("tritonboost.preset.portfolio._MOST_ROUNDS", 5)
    X, y = make_table("binary", n_rows=200, n_features=1)
    columns = {"x": X[:, 0], "target": y, "split": ["train", "test"] * 100}
    parquet.write_table(pyarrow.table(columns, metadata={"task": "binary"}), tmp_path / "a.parquet")
    output = tmp_path / "results" / "presets.json"
    for contenders in ["default", "best"], ["lightgbm"]:
        options = "--repeats", "1", "--output", str(output), "--contenders", *contenders
        main(["presets", str(tmp_path), *options])
    main(["report", "--folder", str(tmp_path)])
    case = json.loads(output.read_text())["sets"]["a"]
    change = case["best"]["test_loss"] / case["lightgbm"]["test_loss"] - 1
    assert f"**{change:+.1%}**" in (tmp_path / "README.md").read_text()
    assert (tmp_path / "presets.png").stat().st_size
