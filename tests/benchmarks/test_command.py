"""`python -m bench` hands each benchmark the options that it takes."""

import inspect
import json
import re
from importlib import import_module

import pytest

from bench.__main__ import BENCHMARKS, main, parse
from bench.results import REPORTS, RESULTS
from tables import make_table

PRINTED = re.findall(r"`python -m bench (?!ops)([^`]+)`", (REPORTS / "README.md").read_text())


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_is_given_just_the_arguments_of_its_run(name):
    needs_path = {"folder", "tables"} & set(BENCHMARKS[name].options.split())
    _, options = parse([name, *needs_path])
    assert set(options) == set(inspect.signature(import_module(f"bench.{name}").run).parameters)


def test_the_commands_in_the_report_write_the_files_that_it_is_made_from():
    written = {parse(command.split())[1].get("output") for command in PRINTED} - {None}
    written = {REPORTS.parent / each for each in written}
    assert written == set(RESULTS.glob("*.json")) - set(RESULTS.glob("ops*.json"))


def test_an_unknown_workload_is_refused_with_the_known_ones(capsys):
    with pytest.raises(SystemExit):
        parse(["speed", "tall", "short"])
    assert "'short' is none of tall, wide" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["speed", "startup", "serving --device cuda"])
def test_a_missing_gpu_is_named_before_any_work(command, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(SystemExit, match="needs a GPU"):
        main(command.split())


def test_a_second_run_adds_to_the_results_of_the_first(tmp_path):
    pytest.importorskip("xgboost")
    pyarrow, parquet = map(pytest.importorskip, ["pyarrow", "pyarrow.parquet"])
    X, y = make_table(n_rows=200, n_features=1)
    columns = {"x": X[:, 0], "target": y, "split": ["train", "test"] * 100}
    for name in "first", "second", "unused":
        table = pyarrow.table(columns, metadata={"task": "regression"})
        parquet.write_table(table, tmp_path / f"{name}.parquet")
    output = tmp_path / "quality.json"
    for name in "first", "second":
        options = "--sets", name, "--libraries", "xgboost", "--output", str(output)
        main(["quality", str(tmp_path), *options])
    sets = json.loads(output.read_text())["sets"]
    assert list(sets) == ["first", "second"]
    assert sets["first"]["losses"]["xgboost"] < y.std()
