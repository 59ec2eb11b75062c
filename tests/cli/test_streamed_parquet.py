"""`fit` streams Parquet's numbers, and writes the model that it would from the whole table."""

from decimal import Decimal
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from tritonboost.cli import parquet, streaming
from tritonboost.cli.data_file import DataFile
from tritonboost.cli.main import main

ROWS = np.arange(300)
STEPS = ROWS * 37 % 101
FRAME = pd.DataFrame({
    "narrow": np.sin(ROWS).astype(np.float32),
    "seconds": 1_700_000_000 + STEPS,
    "id": np.where(ROWS > 250, 2**60, 0) + STEPS,
    "price": [Decimal(int(each)) / 4 for each in STEPS[::-1]],
    "at": (STEPS % 17).astype("M8[s]"),
    "flag": STEPS % 3 == 0,
    "shop": STEPS % 7,
    "city": np.array(["Oslo", "OSLO", "Lyon", None], object)[STEPS % 4],
    "day": [f"2024-01-{each % 28 + 1:02}" for each in STEPS],
    "query": ROWS // 40,
    "weight": ROWS % 5,
    "y": (STEPS + 20 * np.sin(ROWS) > 50).astype(int) + (STEPS % 2),
})  # fmt: skip
FIT = "--target y --model model.json --n-estimators 6 --max-depth 3 --device cpu"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 1)
    monkeypatch.setattr(parquet, "_LEAST_BATCH_ROWS", 110)
    monkeypatch.setattr(streaming, "_MOST_KEPT_CELLS", 0)
    FRAME.to_parquet("whole.parquet", row_group_size=70)
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    FRAME[:200].to_parquet("parts/a.parquet")
    FRAME[200:].iloc[:, ::-1].astype({"shop": np.int8}).to_parquet("parts/b.parquet")


def run(command, capsys):
    assert main(command.split()) == 0, capsys.readouterr().err
    return Path("model.json").read_bytes(), capsys.readouterr().out


@pytest.mark.parametrize(
    "flags",
    [
        "--cat-features shop --max-ctr-complexity 1 --weight weight --max-bin 16",
        "--task classification --ignore city --valid parts",
        "--qid query --ignore city",
    ],
)
def test_files_and_folders_give_the_model_and_the_scores_of_the_whole_table(flags, capsys):
    with mock.patch.object(DataFile, "can_stream", return_value=False):
        expected = run(f"fit whole.parquet {FIT} {flags}", capsys)
    read = parquet.ParquetTable.read
    with mock.patch.object(parquet.ParquetTable, "read", autospec=True, side_effect=read) as spy:
        assert run(f"fit parts {FIT} {flags}", capsys) == expected
    assert {call.args[1] for call in spy.mock_calls} <= {*FRAME.columns[6:]}
    predict = "predict {} --model model.json"
    assert run(predict.format("parts"), capsys) == run(predict.format("whole.parquet"), capsys)


def test_a_streamed_set_goes_with_one_of_text(capsys):
    FRAME.to_csv("whole.csv", index=False)
    flags = f"{FIT} --ignore city,at,narrow"
    expected = run(f"fit whole.csv --valid whole.csv {flags}", capsys)
    assert run(f"fit whole.parquet --valid whole.csv {flags}", capsys) == expected
    assert run(f"fit whole.csv --valid whole.parquet {flags}", capsys) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.parquet", FRAME.drop(columns="id"), "c.parquet, only one has 'id'"),
        ("c.parquet", FRAME.assign(id="a"), "differ in a column"),
        (
            "c.parquet",
            FRAME.assign(y=FRAME.y.where(ROWS != 2)),
            "row 3 of c.parquet: an empty cell",
        ),
        ("year=1/c.parquet", FRAME, "is in a subfolder"),
    ],
    ids=["column", "type", "target", "subfolder"],
)
def test_a_file_unlike_the_others_is_named(name, content, message, capsys):
    Path("parts", name).parent.mkdir(exist_ok=True)
    content.to_parquet(Path("parts", name))
    assert main(f"fit parts {FIT}".split()) == 1
    assert message in capsys.readouterr().err


def test_a_folder_needs_files_and_keeps_them(capsys):
    Path("empty").mkdir()
    assert main(f"fit empty {FIT}".split()) == 1
    assert "without files that end in .parquet" in capsys.readouterr().err
    assert main(f"fit parts {FIT} --model parts/a.parquet".split()) == 1
    assert "is an input of this command" in capsys.readouterr().err
