"""`evaluate` gives scikit-learn's scores, and `predict` copies ids and explains."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

from tables import make_categories, make_estimator, make_table, make_weights
from tritonboost.cli.main import main


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run_command(command, status=0):
        assert main([*shlex.split(command), "--model", "model.json"]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run_command


def prepare(task, change=lambda y: y, fit=None, **parameters):
    """Save a model, and a file of its rows. Returns the estimator, X, y and the weights."""
    X, y = make_categories(task, n_rows=90)
    y, weights = change(y), make_weights(90).astype(float) * (np.arange(90) % 9 > 0)
    estimator = make_estimator(task, **parameters).fit(X, y, **fit or {})
    estimator.model_.save("model.json")
    X.assign(y=y, w=weights, q=np.arange(90) % 7).to_csv("data.csv", index=False)
    return estimator, X, y, weights


def scores(printed):
    pairs = (line.split(": ") for line in printed.splitlines())
    return {name: float(score) for name, score in pairs}


@pytest.mark.parametrize(
    ("objective", "change"),
    [(None, lambda y: y), (None, lambda y: y.astype(float) + 1e9), ("gamma", np.exp)],
    ids=["plain", "far", "log link"],
)
def test_a_regression(objective, change, run):
    regressor, X, y, weights = prepare("regression", change, objective=objective)
    functions = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    expected = [each(y, regressor.predict(X), sample_weight=weights) for each in functions]
    found = scores(run("evaluate data.csv --target y --weight w"))
    assert found == pytest.approx(dict(zip(["rmse", "mae", "r2"], expected, strict=True)), 1e-5)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_classes(task, run):
    classifier, X, y, _ = prepare(task, lambda y: np.array(["ant", "bee", "cat"])[y])
    predicted, chances = classifier.predict(X), classifier.predict_proba(X)
    expected = [metrics.log_loss(y, chances), metrics.zero_one_loss(y, predicted)]
    assert list(scores(run("evaluate data.csv --target y")).values()) == pytest.approx(
        expected, 1e-5
    )
    if task == "binary":
        found = scores(run("evaluate data.csv --target y --eval-metric f1,auc --pos-label ANT"))
        f1 = metrics.f1_score(y, predicted, pos_label="ant")
        auc = metrics.roc_auc_score(y, chances[:, 1])
        assert found == pytest.approx({"f1": f1, "auc": auc}, 1e-5)


def test_a_ranker_needs_its_queries(run):
    qid = np.arange(90) % 7
    ranker, X, y, _ = prepare("ranking", fit={"qid": qid})
    found = scores(run("evaluate data.csv --target y --qid q"))
    assert found == pytest.approx({"ndcg@10": ranker.score(X, y, qid=qid)}, 1e-5)
    assert "--qid" in run("evaluate data.csv --target y", 2)


@pytest.mark.parametrize("levels", [[0.9], [0.9, 0.2]])
def test_quantiles_are_scored_at_their_levels(levels, run):
    regressor, X, y, _ = prepare("regression", objective="quantile", quantile_alpha=levels)
    command = "evaluate data.csv --target y"
    if len(levels) == 1:
        assert "--quantile-alpha" in run(f"{command} --eval-metric quantile", 2)
        command += " --eval-metric quantile --quantile-alpha 0.9"
    pairs = zip(regressor.predict(X).reshape(90, -1).T, levels, strict=True)
    expected = np.mean([metrics.mean_pinball_loss(y, own, alpha=level) for own, level in pairs])
    assert scores(run(command)) == pytest.approx({"quantile": expected}, 1e-5)


def test_what_cannot_be_scored_is_refused(run):
    prepare("binary")
    assert "line 4: '2' in column 'q' is not one of" in run("evaluate data.csv --target q", 1)
    assert "cannot score" in run("evaluate data.csv --target y --eval-metric mlogloss", 1)
    X, _ = make_table(n_features=2)
    make_estimator().fit(X, X).save_model("model.json")
    pd.DataFrame({"a": [1], "b": [2], "y": [3]}).to_csv("data.csv", index=False)
    assert "2 output(s)" in run("evaluate data.csv --target y", 1)


def test_ids_come_through_as_written_even_beside_features_without_names(run):
    X, y = make_table(n_rows=4, n_features=2)
    (regressor := make_estimator(min_child_weight=0).fit(X, y)).save_model("model.json")
    ids = ["007", "NA", "1.50", "a,b;c"]
    frame = pd.DataFrame({"a": X[:, 0], "Key": ids, "b": X[:, 1]})
    frame.to_csv("data.csv", index=False)
    printed = run("predict data.csv --id key")
    found = pd.read_csv(io.StringIO(printed), dtype={"Key": str}, keep_default_na=False)
    assert list(found) == ["Key", "prediction"]
    assert found.Key.tolist() == ids
    assert_allclose(found.prediction, regressor.predict(X))

    frame.assign(Key=2**60 + np.arange(4)).to_parquet("data.parquet")
    run("predict data.parquet --id Key --output-file out.parquet")
    assert_array_equal(pd.read_parquet("out.parquet").Key, 2**60 + np.arange(4))
    frame.rename(columns={"Key": "prediction"}).to_csv("data.csv", index=False)
    assert "two columns named" in run("predict data.csv --id prediction", 1)


@pytest.mark.parametrize(
    ("task", "last"),
    [("binary", ["shap_c2", "expected_value"]), ("multiclass", ["shap_7_c2", "expected_value_7"])],
)
def test_shap_values(task, last, run):
    classifier, X, *_ = prepare(task, lambda y: y + 5)
    found = pd.read_csv(io.StringIO(run("predict data.csv --output shap --id c0,q")))
    assert list(found)[-2:] == last
    assert_array_equal(found.c0, X.c0)
    assert_allclose(found.iloc[:, 2:], classifier.model_.shap_values(X).reshape(90, -1), 1e-12)


@pytest.mark.parametrize("command", ["fit", "evaluate"])
def test_a_second_target_is_refused(command, run):
    assert "--target takes one column" in run(f"{command} data.csv --target y --target w", 2)
