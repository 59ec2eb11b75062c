"""The commands do what the estimators do, and fail in one line without leaving a file."""

import csv
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost

import tritonboost
from tritonboost import TritonBoostClassifier, TritonBoostRanker, TritonBoostRegressor, load
from tritonboost.cli.arguments import build_parser
from tritonboost.cli.class_flags import class_parameters
from tritonboost.cli.main import main

MANUAL = (Path(__file__).parents[2] / "docs/command-line.md").read_text(encoding="utf-8")
SMALL = {"n_estimators": 3, "learning_rate": 0.5, "max_depth": 2, "device": "cpu"}
FIT = "fit --model model.json --n-estimators 3 --learning-rate 0.5 --max-depth 2 --device cpu"
FEATURES = ["area", "rooms", "city"]
PRICE = f"{FIT} homes.csv --target price --ignore sold"


@pytest.fixture(autouse=True)
def homes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "area": random.uniform(30, 200, 80).round(1),
            "rooms": random.integers(0, 4, 80),
            "city": random.choice(["Lyon", "New York", "Zürich"], 80),
        }
    )
    frame["price"] = frame.area * 2 + 100 * (frame.city == "Lyon")
    frame["sold"] = np.where(frame.price < 250, "yes", "no")
    frame.to_csv("homes.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    def succeed(command):
        status, printed = main(shlex.split(command)), capsys.readouterr()
        assert (status, printed.err) == (0, "")
        return printed.out

    return succeed


def parse(text):
    return pd.read_csv(io.StringIO(text))


def assert_saved_model_is(estimator):
    estimator.model_.save("expected.json")
    assert Path("model.json").read_bytes() == Path("expected.json").read_bytes()


def test_regression_is_the_estimators(run, homes):
    printed = run(PRICE)
    estimator = TritonBoostRegressor(**SMALL).fit(homes[FEATURES], homes.price)
    assert_saved_model_is(estimator)
    predictions = estimator.predict(homes[FEATURES])
    assert "Categorical: city\n" in printed
    score = float(printed.split("training rmse:")[1])
    assert score == pytest.approx(np.sqrt(np.mean((predictions - homes.price) ** 2)), rel=1e-4)

    printed = run("predict homes.csv --model model.json")
    np.testing.assert_allclose(parse(printed).prediction, predictions, rtol=1e-12)
    assert run("predict homes.csv --model model.json --output-file out.csv") == ""
    assert Path("out.csv").read_text() == printed


def test_classification_is_the_estimators(run, homes):
    assert "Classes: 'no', 'yes'\n" in run(f"{FIT} homes.csv --target sold --ignore price")
    estimator = TritonBoostClassifier(**SMALL).fit(homes[FEATURES], homes.sold)
    assert_saved_model_is(estimator)
    classes = parse(run("predict homes.csv --model model.json"))
    assert classes.prediction.tolist() == estimator.predict(homes[FEATURES]).tolist()
    shares = parse(run("predict homes.csv --model model.json --output probability"))
    assert shares.columns.tolist() == ["probability_no", "probability_yes"]
    np.testing.assert_allclose(shares, estimator.predict_proba(homes[FEATURES]), rtol=1e-12)


def test_ranking_is_the_estimators(run, homes):
    printed = run(f"{FIT} homes.csv --target rooms --qid city --ignore sold --valid homes.csv")
    X = homes[["area", "price"]]
    assert_saved_model_is(TritonBoostRanker(**SMALL).fit(X, homes.rooms, qid=homes.city))
    assert "validation ndcg" in printed


def test_flags_reach_the_estimator(run, homes):
    flags = "--weight rooms --objective quantile --quantile-alpha 0.1,0.9 --subsample 0.8"
    run(f"""{PRICE} {flags} --random-state 7 --monotone-constraints '{{"area": 1}}'""")
    estimator = TritonBoostRegressor(
        **SMALL, objective="quantile", quantile_alpha=[0.1, 0.9], subsample=0.8, random_state=7,
        monotone_constraints={"area": 1},
    )  # fmt: skip
    assert_saved_model_is(estimator.fit(homes[["area", "city"]], homes.price, homes.rooms))
    assert run("predict homes.csv --model model.json").startswith("prediction_0,prediction_1\n")


@pytest.mark.parametrize(("y", "name"), [([0, 1], "1"), (["ok", "fraud"], "Fraud")], ids=str)
def test_flags_name_classes_of_any_type(y, name):
    flags = f"""{PRICE} --pos-label {name} --class-weight '{{"{name}": 20}}'"""
    arguments = build_parser().parse_args(shlex.split(flags))
    found = class_parameters(arguments, "classification", np.array(y))
    assert found == {"pos_label": y[1], "class_weight": {y[1]: 20}}


@pytest.mark.parametrize(
    ("flags", "closing"),
    [
        ("--preset best", "out-of-fold score"),
        ("--early-stopping-rounds 2 --validation-fraction 0.2", "validation rmse"),
    ],
)
def test_a_fit_may_hold_out_rows_of_its_own(flags, closing, run):
    assert run(f"{PRICE} --ignore city {flags}").splitlines()[-1].startswith(closing)


def test_the_closing_score_is_the_best_rounds(run, homes):
    homes.assign(price=-homes.price).to_csv("valid.csv", index=False)
    printed = run(f"{PRICE} --valid valid.csv --n-estimators 20 --early-stopping-rounds 2")
    model = load("model.json")
    assert model.best_iteration + 1 < model.n_rounds < 20
    assert printed.endswith(f"validation rmse: {model.best_score:.6g}\n")


@pytest.mark.parametrize(
    ("labels", "flags", "objective"),
    [
        ([0, 1], "", "logloss"),
        ([0.5, 1.5], "", "squared_error"),
        ([0, 1, 2], "", "squared_error"),
        ([0, 1, 2], "--task classification", "softmax"),
        ([0, 1, 2], "--objective softmax", "softmax"),
        ([0, 1], "--task regression", "squared_error"),
        (["a", "b", "c"], "", "softmax"),
    ],
    ids=str,
)
def test_the_task_follows_from_the_target_unless_given(labels, flags, objective, run, homes):
    homes.assign(y=np.resize(labels, len(homes))).to_csv("data.csv", index=False)
    run(f"{FIT} data.csv --target y {flags}")
    assert load("model.json").objective == objective


@pytest.mark.parametrize("label", ["=1+1", "+A1", "-A1", "@SUM(A1)", "=A1;=A2"])
def test_a_label_never_becomes_a_formula(label, run, homes):
    homes.assign(sold=homes.sold.replace("yes", label)).to_csv("data.csv", index=False)
    run(f"{FIT} data.csv --target sold")
    printed = run("predict data.csv --model model.json")
    assert {row[0] for row in csv.reader(io.StringIO(printed))} == {"prediction", "no", f"'{label}"}
    assert f";{label.partition(';')[2]}\n" not in printed  # bare, it would be a cell of its own


def test_a_converted_model_predicts_the_same(run, homes):
    run(f"{PRICE},city")
    expected = parse(run("predict homes.csv --model model.json")).prediction
    run("convert model.json exported.json --to xgboost")
    theirs = xgboost.Booster(model_file="exported.json").inplace_predict(homes[["area", "rooms"]])
    np.testing.assert_allclose(theirs, expected, rtol=1e-5)
    run("convert exported.json imported.json --from xgboost")
    ours = parse(run("predict homes.csv --model imported.json")).prediction
    np.testing.assert_allclose(ours, expected, rtol=1e-5)


def test_info_describes_a_model_or_the_machine(run):
    run(PRICE)
    lines = run("info model.json").splitlines()
    assert lines[:2] == ["objective: squared_error", "rounds: 3"]
    assert [line.split()[1:] for line in lines[-3:-1]] == [["number", "area"], ["category", "city"]]
    assert f"numpy: {np.__version__}\n" in run("info")


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("", 2, "COMMAND"),
        (f"{FIT} homes.csv", 2, "Give --target"),
        (f"{PRICE} --n_estimators=3", 2, "nearest flag is --n-estimators"),
        (f"{PRICE} --early-stopping-rounds 2", 2, "needs --valid"),
        (f"{PRICE} --weight price", 2, "different columns"),
        (f"{PRICE} --qid city --task regression", 2, "--qid is for ranking"),
        (f"{PRICE} --task ranking", 1, "--qid"),
        (f"{PRICE} --subsample 2", 1, "subsample must be"),
        (f"{PRICE} --cat-features sold", 1, "'sold' is given to two flags"),
        (f"{PRICE} --valid absent.csv", 1, "absent.csv: No such file"),
        (f"{PRICE} --model absent/model.json", 1, "there is no folder"),
        (f"{PRICE} --model homes.csv", 1, "is an input"),
        (f"{PRICE} --model .", 1, "it is a folder"),
        (f"{FIT} homes.csv --target prize", 1, "no column 'prize'. The header has 'price'"),
        (f"{FIT} homes.csv --target price --task classification", 1, "is no class"),
        ("predict homes.csv --model homes.csv --output-file out.csv", 1, "is not JSON"),
        ("predict homes.csv --model model.json --output class --output-file out.csv", 1, "classes"),
        ("predict homes.csv --model model.json --output-file out.xlsx", 1, ".csv, .tsv or"),
        (f"{PRICE} --model model.onnx", 1, "format that .onnx stands for"),
        (f"{PRICE} --pos-label 1", 2, "are for classification"),
        (f"{FIT} homes.csv --target sold --pos-label maybe", 1, "the classes are 'no', 'yes'"),
        (f"{FIT} homes.csv --target sold --class-weight yes=2", 2, "balanced, or JSON"),
        ("convert model.json out.json", 2, "Give --from"),
        ("convert model.json out.json --to catboost", 1, "column 'city'"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(command, status, cause, run, capsys):
    run(PRICE)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(shlex.split(command)) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("tritonboost: error: ") and cause in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_interrupted_fit_leaves_no_model(monkeypatch, capsys):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("tritonboost.base_estimator.train", interrupt)
    assert main(shlex.split(PRICE)) == 130
    assert capsys.readouterr().err == "tritonboost: interrupted\n"
    assert not Path("model.json").exists()


def test_without_the_reader_info_works_and_fit_names_the_extra(run, monkeypatch, capsys):
    run(PRICE)
    for name in [name for name in sys.modules if name.startswith("tritonboost.cli.")]:
        if name != "tritonboost.cli.arguments":
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "rounds: 3" in run("info model.json")
    assert main(shlex.split(PRICE)) == 1
    assert "tritonboost[cli]" in capsys.readouterr().err


def test_the_module_runs_as_a_program():
    command = [sys.executable, "-m", "tritonboost", "--version"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=100, check=True)
    assert result.stdout == f"tritonboost {tritonboost.__version__}\n"


def test_the_manuals_commands_run(run, homes):
    homes = homes.drop(columns="sold")
    for name in ("homes.csv", "valid.csv", "new.csv"):
        homes.to_csv(name, index=False)
    Path("queries.txt").write_text("".join(f"{n % 3} qid:{n // 9} 1:{n % 3}\n" for n in range(90)))
    for command in re.findall(r"(?m)^tritonboost (.*)", MANUAL):
        run(command.replace("fit", FIT, 1) if command.startswith("fit") else command)
    assert np.corrcoef(pd.read_csv("prices.csv").prediction, homes.price)[0, 1] > 0.8
    assert Path("ranker.onnx").stat().st_size > 0


def test_the_manual_names_every_flag(capsys):
    for command in ("fit", "predict", "evaluate", "convert", "info"):
        with pytest.raises(SystemExit):
            build_parser().parse_args([command, "--help"])
    flags = set(re.findall(r"--[a-z][a-z-]+", capsys.readouterr().out))
    parameters = {"--" + name.replace("_", "-") for name in TritonBoostRegressor().get_params()}
    assert flags - parameters - set(re.findall(r"--[a-z][a-z-]+", MANUAL)) == set()


@pytest.mark.parametrize(
    ("column", "form", "status", "message"),
    [
        ("price", "{}+ years", 0, "the target 'price' is text, so it has 30 classes"),
        ("area", "<{} years", 0, "column 'area' is categorical"),
        ("price", "{}-Jan-2020", 1, "is a date"),
    ],
)
def test_bounds_and_dated_targets_are_no_silent_labels(
    column, form, status, message, homes, capsys
):
    homes[column] = [form.format(row % 30 + 1) for row in range(len(homes))]
    homes.to_csv("homes.csv", index=False)
    assert main(shlex.split(PRICE)) == status and message in capsys.readouterr().err


def test_an_index_that_was_saved_twice_is_no_feature(homes, run):
    homes.rename_axis("Unnamed: 0").to_csv("homes.csv")
    run(PRICE)
    assert load("model.json").feature_names == tuple(FEATURES)
