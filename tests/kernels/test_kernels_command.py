"""`python -m tritonboost_kernels`, the tutorial, and the variants among the examples."""

import json
import runpy
from pathlib import Path

import pytest

from tritonboost_kernels.__main__ import main
from tritonboost_kernels.benchmark import list_sizes
from tritonboost_kernels.registry import all_functions, all_ops
from tritonboost_kernels.testing import check_op
from tritonboost_kernels.variants import load_variants

EXAMPLES = Path(__file__).parents[2] / "examples"
SCAN = """
import tritonboost_kernels as tk
from tritonboost_kernels import histogram  # which is no variant

def segmented_scan(values, offsets):
    running = tk.segmented_scan(values.cpu().numpy(), offsets.cpu().numpy())
    running[7:] += {error}
    return values.new_tensor(running)
"""


@pytest.fixture
def variants(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, error in ("right.py", 0), ("wrong.py", 1):
        Path(name).write_text(SCAN.format(error=error))
    return ["--variant", "wrong.py", "right.py"]


def test_list_names_everything(capsys):
    assert main(["list"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines() if line[0] == " "]
    assert [line[0] for line in lines if len(line) > 2] == [*all_functions(), *all_ops()]


def test_check_reports_each_variant_and_the_first_difference(variants, capsys):
    assert main(["check", *variants, "--output", "report.json"]) == 1
    report = json.loads(Path("report.json").read_text())
    wrong, right = report["checks"]
    assert "segmented_scan: the kernel gives result[7] = " in wrong["failure"]
    assert wrong["failure"] in capsys.readouterr().out
    assert (right["of"], right["failure"]) == ("right.py", None)
    assert "triton" in report["machine"]["versions"]


def test_bench_times_only_what_is_right(variants):
    options = "--rows 1000 --skew 0.5 --nodes 4 --output times.json --plot times.png"
    assert main(["bench", *variants, *options.split()]) == 1
    points = json.loads(Path("times.json").read_text())["points"]
    assert [(each["axis"], each["size"]["skew"]) for each in points] == [("rows", 0), ("skew", 0.5)]
    for point in points:
        assert (list(point["variants_us"]), list(point["failures"])) == (["right.py"], ["wrong.py"])
        assert point["torch_us"]["median"] > 0 and point["n_bytes"] == 16_000
    assert Path("times.png").read_bytes().startswith(b"\x89PNG")


def test_a_sweep_varies_one_thing_at_the_middle_number_of_rows():
    sizes = list_sizes(all_functions()["predict"], {"rows": [10, 20, 30], "features": [5]}, 99)
    expected = [(10, 28, 64), (20, 28, 64), (30, 28, 64), (20, 5, 64)]
    assert [size[:3] for _, size in sizes] == expected


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check histogramme", "Nothing is named 'histogramme'"),
        ("check --variant absent.py", "absent.py is no Python file"),
        ("check --variant empty.py", "defines no function"),
        ("check predict --variant right.py", "right.py has no variant of predict"),
        ("bench --skew 2", "must be from 0 to 1"),
        ("bench --output absent/times.json", "is in none that exists"),
    ],
)
def test_a_wrong_command_is_refused_before_any_work(command, message, variants, capsys):
    Path("empty.py").touch()
    with pytest.raises(SystemExit):
        main(command.split())
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "file", sorted(EXAMPLES.glob("histograms/*.py")), ids=lambda each: each.stem
)
def test_the_portable_histograms_are_right(file):
    check_op("histogram", load_variants(file)["histogram"])


def test_the_tutorial_checks_times_and_trains(capsys):
    runpy.run_path(str(EXAMPLES / "kernel_tutorial.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "1 passed and 0 failed" in printed and "to the same predictions" in printed
