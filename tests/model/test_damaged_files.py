"""A damaged model file of any format is refused, or is safe to use."""

import json
import re

import numpy as np
import pytest

from peer_models import (
    categorical_problem,
    lightgbm,
    save_catboost_with_statistics,
    xgboost,
)
from replacing import replacing_ops
from tables import (
    make_estimator,
    make_texts,
    make_vectors,
)
from tritonboost import load


def save_small_model(format, path):
    X, y = categorical_problem("multiclass")
    if format == "xgboost":
        xgboost.XGBClassifier(n_estimators=1, max_depth=2, enable_categorical=True).fit(
            X, y
        ).save_model(path)
    elif format == "lightgbm":
        lightgbm.LGBMClassifier(n_estimators=1, num_leaves=4, verbose=-1).fit(
            X, y
        ).booster_.save_model(path)
    elif format == "catboost":
        _, X = save_catboost_with_statistics("multiclass", path, iterations=2, depth=3)
        document = json.loads(path.read_bytes())
        document["model_info"] = {"params": {"loss_function": {"type": "MultiClass"}}}
        path.write_text(json.dumps(document))
    else:
        X, y = X[:200].assign(text=make_texts(y[:200]), vector=make_vectors(y[:200])), y[:200]
        parameters = dict(
            text_features=["text"], embedding_features=["vector"], grow_policy="symmetric"
        )
        make_estimator("multiclass", n_estimators=3, **parameters).fit(X, y).model_.save(path)
    return X[:5]


ODD_VALUES = [
    -1,
    0,
    1,
    2,
    7,
    2**31 - 1,
    2**31,
    10**30,
    -(10**9),
    0.5,
    1e300,
    float("nan"),
    "",
    "9" * 12,
    None,
    True,
    [],
    {},
    [[0]],
]


def mutate_document(part, rng):
    """Replace or drop one value. Each level is as likely as any other, however long its lists."""
    key = rng.choice(list(part)).item() if isinstance(part, dict) else rng.integers(len(part))
    if isinstance(part[key], dict | list) and part[key] and rng.random() < 0.93:
        mutate_document(part[key], rng)
    elif rng.random() < 0.1:
        del part[key]
    else:
        part[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]


@pytest.mark.parametrize("format", ["tritonboost", "xgboost", "catboost", "lightgbm"])
def test_a_mutated_file_is_refused_or_safe_to_use(format, tmp_path):
    X, rng = save_small_model(format, path := tmp_path / "m.json"), np.random.default_rng(0)
    text, n_refused = path.read_text(), 0
    numbers = list(re.finditer(r"-?[\d.]+", text.partition("end of trees")[0]))
    for _ in range(400):
        if format == "lightgbm":
            start, stop = numbers[rng.integers(len(numbers))].span()
            path.write_text(
                text[:start] + str(ODD_VALUES[rng.integers(len(ODD_VALUES))]) + text[stop:]
            )
        else:
            mutate_document(document := json.loads(text), rng)
            path.write_text(json.dumps(document))
        try:
            model = load(path, format=format)
        except ValueError as error:
            assert str(error).startswith("Cannot read the model file")
            n_refused += 1
            continue
        # A file in which a column's name changed is sound, and asks for that name.
        rows = X.set_axis(list(model.feature_names or X), axis=1)
        # NumPy's evaluator checks every index that the compiled ones trust.
        with replacing_ops(), np.errstate(all="ignore"):
            raw, shares = model.predict(rows, output="raw"), model.shap_values(rows)
        assert len(raw) == len(X) and np.isfinite(raw).all() and np.isfinite(shares).all()
        np.testing.assert_allclose(shares.sum(axis=-1), raw, atol=1e-6 * np.abs(shares).max())
    assert 100 < n_refused < 400


@pytest.mark.parametrize(
    ("format", "pattern", "replacement", "message"),
    [
        ("xgboost", r'"left_children":\[1,3', '"left_children":[1,0', "reached twice"),
        ("xgboost", r'"num_class":"3"', '"num_class":"2000000000"', "number of outputs"),
        ("xgboost", r'"num_feature":"4"', '"num_feature":"2000000000"', "n_features"),
        ("xgboost", r'"categories":\[\d+', '"categories":[2000000000', "code is out of range"),
        ("lightgbm", r"left_child=-?\d+", "left_child=0", "reached twice"),
        ("lightgbm", r"is_linear=0", "is_linear=1", "linear trees"),
        ("lightgbm", r"end of trees", "", "cut short"),
        ("catboost", r'"split_index": \d+', '"split_index": 99999', "split_index is out of range"),
        ("catboost", r'"splits": \[', '"splits": [' + '{"split_index": 0},' * 60, "wrong length"),
    ],
)
def test_a_hostile_file_gets_a_clear_error(format, pattern, replacement, message, tmp_path):
    save_small_model(format, path := tmp_path / "m.json")
    path.write_text(re.sub(pattern, replacement, path.read_text()))
    with pytest.raises(ValueError, match=message):
        load(path, format=format)
