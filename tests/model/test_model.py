import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tables import TASKS, file_bytes, make_estimator, make_table
from tritonboost import load

FORMAT_1 = Path(__file__).parents[1] / "saved/format_1.json"
FORMAT_1_FEATURES = FORMAT_1.with_name("format_1_features.json")


def test_outputs_of_a_binary_model_agree():
    X, y = make_table("binary")
    model = make_estimator("binary").fit(X, y).model_
    raw = model.predict(X, output="raw")
    probability = np.stack([expit(-raw), expit(raw)], axis=1)
    np.testing.assert_allclose(model.predict(X), expit(raw))
    np.testing.assert_allclose(model.predict(X, output="probability"), probability)
    np.testing.assert_allclose(model.predict(X, output="log_probability"), np.log(probability))
    np.testing.assert_allclose(model.predict(X, output="exponent"), np.exp(raw))
    np.testing.assert_array_equal(model.predict(X, output="class"), raw > 0)
    assert model.predict(X, output="leaf", rounds=(1, 2)).shape == (300, 1)


def test_ranges_of_rounds_add_up_and_equal_shorter_fits():
    X, y = make_table("multiclass")
    model = make_estimator("multiclass").fit(X, y).model_
    head, tail = (model.predict(X, output="raw", rounds=each) for each in [(0, 2), (2, 5)])
    np.testing.assert_allclose(head + tail, model.predict(X, output="raw"), atol=1e-14)
    shorter = make_estimator("multiclass", n_estimators=2).fit(X, y).model_
    np.testing.assert_array_equal(head, shorter.predict(X, output="raw"))


@pytest.mark.parametrize(
    "options",
    [{"rounds": (0, 6)}, {"rounds": (2, 2)}, {"rounds": 3}, {"output": "p"}, {"output": "class"}],
    ids=str,
)
def test_a_bad_option_is_an_error_with_its_name(options):
    X, y = make_table()
    with pytest.raises(ValueError, match=next(iter(options))):
        make_estimator().fit(X, y).model_.predict(X, **options)


def test_a_model_without_trees_predicts_its_bias(tmp_path, on_triton):
    X, y = make_table()
    make_estimator(n_estimators=0, device=on_triton).fit(X, y).model_.save(tmp_path / "model.json")
    for device in "cpu", on_triton:
        predictions = load(tmp_path / "model.json").predict(X, device=device)
        np.testing.assert_allclose(predictions, y.mean(dtype=np.float64), rtol=1e-7)


@pytest.mark.parametrize("task", TASKS)
def test_saving_and_loading_lose_nothing(task, tmp_path):
    X, y = make_table(task, missing=0.2, levels=4)
    X[X == 1], X[X == -2] = np.inf, -np.inf
    frame = pd.DataFrame(X, columns=['"a"', "é\n", "=1+1", "</b>"])
    estimator = make_estimator(task).fit(
        frame, y if task == "regression" else np.array(["x", "NaN", "1"])[y]
    )
    estimator.model_.save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    output = "value" if task == "regression" else "class"
    np.testing.assert_array_equal(
        model.predict(frame.iloc[:, ::-1], output=output), estimator.predict(frame)
    )
    model.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").read_bytes() == file_bytes(estimator)
    assert b'"inf"' in file_bytes(estimator) and b"Infinity" not in file_bytes(estimator)


def test_format_1_still_opens():
    model = load(FORMAT_1)
    frame = pd.DataFrame({"width": [0.0, 2, np.nan, 2], "height": [1, 1, np.inf, np.nan]})
    assert (model.objective, model.n_rounds, model.feature_names) == (
        "logloss",
        2,
        ("width", "height"),
    )
    assert (model.best_iteration, model.best_score) == (1, 0.5)
    raw = [-0.48298802971839905, 0.0, 0.48298804461956024, 0.0]
    np.testing.assert_array_equal(model.predict(frame, output="raw"), raw)
    assert model.predict(frame, output="class").tolist() == ["no", "no", "yes", "no"]


def test_format_1_with_derived_columns_still_opens_whole(tmp_path):
    """Trained on synthetic rows. Its trees use every kind of key, source and column that we fit."""
    model = load(FORMAT_1_FEATURES)
    photos = [
        [0.05, 1.23],
        [-1.02, 0.31],
        [0.77, -0.14],
        [2.01, -1.56],
        [-0.43, 0.08],
        [0.26, 0.94],
    ]
    frame = pd.DataFrame(
        {
            "size": [0, 7, np.nan, 3, 9, 5],
            "plan": ["free", "paid", "paid", None, "trial", "free"],
            "city": ["Lyon", "Köln", None, "Oslo", "Rome", "Köln"],
            "shop": [0, 0, 2, 1, 9, 1],
            "note": ["late", "Very good!", "broken ! fine", None, "unheard of", "good late"],
            "photo": photos,
        }
    )
    raw = [
        -2.1755441911518574, 2.0947278700768948, 0.5897431368939579, -0.25291255535557866,
        -0.04280195012688637, -0.36654312908649445,
    ]  # fmt: skip
    np.testing.assert_array_equal(model.predict(frame, output="raw"), raw)
    assert model.predict(frame, output="class").tolist() == ["no", "yes", "yes", "no", "no", "no"]
    model.save(tmp_path / "model.json")
    expected = FORMAT_1_FEATURES.read_bytes().replace(b'"format_version":1', b'"format_version":2')
    assert (tmp_path / "model.json").read_bytes() == expected


def test_a_failed_save_keeps_the_old_file_and_leaves_no_other(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "model.json").write_text("old")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        load(FORMAT_1).save(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FORMAT_1.read_bytes()[:200], "cut short"),
        (b"", "cut short"),
        (b"\x80\x04pickle", "decode"),
        (b"[1]", "not a TritonBoost model"),
        (b'{"learner": {}}', "not a TritonBoost model"),
        (b'{"format": "tritonboost", "format_version": 1}', "'link' is missing"),
    ],
)
def test_an_unreadable_file_is_an_error_that_says_why(content, message, tmp_path):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(ValueError, match=rf"model\.json.*{message}"):
        load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["format_version"], 3, "version 3"),
        (["best_iteration"], 2, "best_iteration"),
        (["link"], "probit", "link 'probit'"),
        (["bias"], [], "cannot have 0 outputs"),
        (["bias", 0], float("nan"), "bias is not finite"),
        (["n_features"], 3, "feature_names"),
        (["classes"], ["a"], "classes"),
        (["trees", 0, "left", 0], 99, "out of range"),
        (["trees", 0, "left", 1], 1, "out of range"),
        (["trees", 0, "left", 0], 0, "do not form trees"),
        (["trees", 0, "left", 0], 1.5, "left is not a list of int32"),
        (["trees", 0, "feature", 0], 2, "feature's number"),
        (["trees", 0, "feature", 0], -1, "feature's number"),
        (["trees", 0, "threshold", 0], "high", "threshold"),
        (["trees", 0, "value"], [], "value has the wrong length"),
    ],
    ids=str,
)
def test_a_damaged_file_is_an_error_that_says_where(place, value, message, tmp_path):
    part = document = json.loads(FORMAT_1.read_bytes())
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "model.json")


def test_threads_change_no_prediction():
    X, y = make_table("multiclass", 40_000)
    model = make_estimator("multiclass").fit(X[:500], y[:500]).model_
    expected = model.predict(X, base_margin=X[:, :3])
    np.testing.assert_array_equal(model.predict(X, base_margin=X[:, :3], n_jobs=3), expected)
