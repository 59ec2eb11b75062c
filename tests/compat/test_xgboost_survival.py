"""Survival through `tritonboost.xgboost`, XGBoost's files and the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

import tritonboost.xgboost as xgb
from tables import file_bytes, make_estimator, make_table, make_weights, targets_for
from tritonboost import load
from tritonboost.cli.main import main
from xgboost_oracle import xgboost

X, SIGNAL = make_table(levels=12)
Y = targets_for("cox", SIGNAL)
LOWER, UPPER = np.where(np.arange(300) % 9 == 1, -np.inf, abs(Y)), np.where(Y > 0, Y, np.inf)
NOISE = {"aft_loss_distribution": "logistic", "aft_loss_distribution_scale": 1.5}
COX = {"objective": "survival:cox", "eval_metric": "cox-nloglik"}
AFT = {"objective": "survival:aft", "eval_metric": "aft-nloglik"}


def make_matrix(library, params, **options):
    if params["objective"] == "survival:cox":
        return library.DMatrix(X, Y, **options)
    matrix = library.DMatrix(X, label_lower_bound=LOWER, **options)
    matrix.set_float_info("label_upper_bound", UPPER)
    return matrix


@pytest.mark.parametrize("params", [COX, AFT, AFT | NOISE], ids=["cox", "aft", "logistic"])
def test_a_script_gives_xgboosts_results_and_either_library_goes_on_from_the_others(
    params, tmp_path
):
    found, shared = {}, {"max_depth": 2, "nthread": 1, "eta": 0.1}
    for library in xgb, xgboost:
        data, log = make_matrix(library, params, weight=make_weights(300)), {}
        booster = library.train(
            shared | params, data, 3, evals=[(data.slice(range(99)), "part")], evals_result=log,
            verbose_eval=False,
        )  # fmt: skip
        booster.save_model(tmp_path / f"{library.__name__}.json")
        found[library] = [booster.predict(data), *log["part"].values()]
    for library, other in (xgb, xgboost), (xgboost, xgb):
        data, path = make_matrix(library, params), tmp_path / f"{other.__name__}.json"
        found[library].append(library.train(shared, data, 2, xgb_model=path).predict(data))
    for ours, theirs in zip(found[xgb], found[xgboost], strict=True):
        assert_allclose(ours, theirs, rtol=1e-5)


def test_bounds_are_kept_cross_validated_and_checked():
    data = make_matrix(xgb, AFT)
    assert_array_equal(data.slice([4, 3]).get_float_info("label_upper_bound"), UPPER[[4, 3]])
    for metric in "concordance", "interval-regression-accuracy":
        params = AFT | {"eval_metric": metric, "base_score": 99, "max_depth": 2}
        whole, stopped = (
            xgb.cv(params, data, 6, folds=KFold(2), early_stopping_rounds=patience)
            for patience in (None, 2)
        )
        scores = whole[f"test-{metric}-mean"]
        assert stopped[f"test-{metric}-mean"].iloc[-1] == scores.max() > scores.min()
    with pytest.raises(ValueError, match="needs a DMatrix with label_lower_bound and label_upper"):
        xgb.train(AFT, xgb.DMatrix(X, Y, label_lower_bound=LOWER))
    with pytest.raises(ValueError, match=r"label_upper_bound has the shape \(9,\)"):
        xgb.DMatrix(X, label_upper_bound=UPPER[:9])
    with pytest.raises(ValueError, match="label_lower_bound is NaN, first in row 0"):
        xgb.DMatrix(X, label_lower_bound=LOWER * np.nan)


@pytest.mark.parametrize("params", [{"objective": "cox"}, {"objective": "aft"} | NOISE])
def test_an_export_keeps_the_loss(params, tmp_path):
    estimator, path = make_estimator(**params).fit(X, Y), tmp_path / "model.json"
    load(io.BytesIO(file_bytes(estimator))).save(path, format="xgboost")
    theirs = xgboost.Booster(model_file=path)
    assert_allclose(theirs.predict(xgboost.DMatrix(X)), estimator.predict(X), rtol=1e-5)
    theirs.save_model(path)
    described = json.loads(path.read_text())["learner"]["objective"]
    assert described["name"] == f"survival:{params['objective']}"
    assert described.get("aft_loss_param", {}) == {
        name: str(params[name]) for name in list(params)[1:]
    }

    load(path, format="xgboost").save(path)
    (imported := make_estimator()).load_model(path)
    assert imported.model_._ensemble.aft_noise == estimator.model_._ensemble.aft_noise
    assert imported.score(X, Y) == pytest.approx(estimator.score(X, Y))


@pytest.mark.parametrize("noise", [["weibull", 1], ["normal", 0], ["normal", "1"], ["normal"], 3])
def test_a_file_with_damaged_noise_is_refused(noise):
    document = json.loads(file_bytes(make_estimator(objective="aft").fit(X, Y)))
    with pytest.raises(ValueError, match="Cannot read"):
        load(io.BytesIO(json.dumps(document | {"aft_noise": noise}).encode()))


def test_the_command_line_scores_a_model_under_its_own_noise(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(X, columns=list("abcd")).assign(days=Y).to_csv("rows.csv", index=False)
    common = ["rows.csv", "--target", "days", "--model", "model.json", "--device", "cpu"]
    flags = "--objective aft --aft-loss-distribution extreme --aft-loss-distribution-scale 0.5"
    assert (
        main(["fit", *common, *flags.split(), "--n-estimators", "9", "--learning-rate", "0.3"]) == 0
    )
    trained = capsys.readouterr().out.splitlines()[-1]
    assert main(["evaluate", *common]) == 0
    loss, concordance = capsys.readouterr().out.splitlines()
    assert f"training {loss}" == trained and float(concordance.removeprefix("concordance:")) > 0.7
