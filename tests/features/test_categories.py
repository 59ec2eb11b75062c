"""Categorical columns: their statistics, their combinations, and labels as users give them."""

import json
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import log_loss

from tables import (
    TASKS,
    file_bytes,
    histogram_room,
    make_categories,
    make_estimator,
    make_pairs,
    make_qid,
    make_table,
)
from tritonboost import load
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.backends.schedule import OnHost
from tritonboost.features.counting import KeyCounter
from tritonboost.grower import methods
from tritonboost.training import trainer

X, Y = make_categories()
X_TEST, Y_TEST = make_categories(seed=1)
GROWTH = {
    "symmetric": dict(grow_policy="symmetric"),
    "depthwise": {},
    "lossguide": dict(grow_policy="lossguide", max_leaves=6),
    "exact": dict(tree_method="exact"),
}
SINGLE = dict(max_ctr_complexity=1)


def saved_keys(estimator):
    return [each["key"] for each in json.loads(file_bytes(estimator))["sources"]]


@pytest.mark.parametrize("growth", GROWTH)
def test_combinations_find_what_single_columns_cannot(growth):
    rng = np.random.default_rng(0)
    codes, sides = rng.integers(0, 12, (3000, 3)), rng.permuted(np.tile([0, 1], (12, 6)), axis=1)
    y = sides[codes[:, 0], codes[:, 2]]
    scores = [
        make_estimator("binary", n_estimators=6, cat_features=[0, 1, 2], **GROWTH[growth], **more)
        .fit(codes[:2000], y[:2000])
        .score(codes[2000:], y[2000:])
        for more in (SINGLE, {})
    ]
    assert scores[0] < 0.8 and scores[1] > 0.97


@pytest.mark.parametrize("growth", GROWTH)
def test_keys_hold_numeric_splits_up_to_the_complexity(growth):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(0, 12, (4000, 2)), rng.normal(size=4000)]
    effects = rng.normal(size=(12, 12, 2)) + 2 * rng.normal(size=(12, 1, 2)) + [0, 3]
    y = effects[*X[:, :2].T.astype(int), (X[:, 2] > 0) * 1] + rng.normal(size=4000)

    def keys(**parameters):
        estimator = make_estimator(n_estimators=15, cat_features=[0, 1], **GROWTH[growth])
        saved = saved_keys(estimator.set_params(**parameters).fit(X, y))
        return [Counter(part[0] for part in key) for key in saved]

    assert any(key["at_least"] and key["category"] == 2 for key in keys())
    assert {key["category"] + bool(key["at_least"]) for key in keys(max_ctr_complexity=2)} == {1, 2}
    assert all(key.total() == 1 for key in keys(**SINGLE))


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_the_memory_limit_changes_speed_but_never_the_model(task, monkeypatch):
    X, y = make_categories(task, 800, (15, 7, 4, 6, 3, 9))
    packs, count = [], KeyCounter._count
    monkeypatch.setattr(
        KeyCounter,
        "_count",
        lambda self, keys, *rest: packs.append(keys) or count(self, keys, *rest),
    )

    def fit(limit):
        packs.clear()
        estimator = make_estimator(task, ctr_memory_limit=limit).fit(X, y)
        assert any(len(key) > 1 for key in saved_keys(estimator))
        return file_bytes(estimator), max(map(len, packs))

    with pytest.raises(ValueError, match="ctr_memory_limit is 1,000 bytes, but one") as caught:
        fit(1000)
    needed = int(str(caught.value).split("needs ")[1].split(".")[0].replace(",", ""))
    files, sizes = zip(*map(fit, [needed, 3 * needed, None]), strict=True)
    assert len(set(files)) == 1 and sizes[:2] == (1, 3) and sizes[2] > 10


@pytest.mark.parametrize("growth", ["symmetric", "depthwise", "lossguide"])
@pytest.mark.parametrize("task", TASKS)
def test_a_round_never_waits_for_the_host(task, growth, monkeypatch):
    """On a GPU that makes it one graph."""
    rounds, assemble = [], trainer.assemble
    monkeypatch.setattr(
        trainer,
        "assemble",
        lambda stages, on: rounds.append(list(stages)) or assemble(rounds[-1], on),
    )
    estimator = make_estimator(task, **GROWTH[growth]).fit(*make_categories(task, 800, (15, 7, 2)))
    assert any(len(key) > 1 for key in saved_keys(estimator))
    assert not any(isinstance(stage, OnHost) for stages in rounds for stage in stages)


def test_a_tree_reads_no_more_features_for_more_classes(monkeypatch):
    widths, plan = [], methods.plan_histograms
    monkeypatch.setattr(
        methods,
        "plan_histograms",
        lambda *given: widths.append(given[1].n_features) or plan(*given),
    )
    codes = np.random.default_rng(0).integers(0, [5, 900], (1200, 2))
    for n_classes in 3, 30:
        estimator = make_estimator("multiclass", n_estimators=1, cat_features=[0, 1], **SINGLE)
        estimator.fit(codes, np.arange(1200) % n_classes)
    assert widths == [4, 4]


@pytest.mark.parametrize("growth", GROWTH)
def test_each_class_learns_from_its_own_statistics_in_any_batches(growth, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(1500, 17)).round(), rng.integers(0, 90, 1500)]
    y = rng.integers(0, 7, 90)[X[:, -1].astype(int)]
    estimator = make_estimator("multiclass", n_estimators=2, cat_features=[17], **SINGLE)
    estimator.set_params(**GROWTH[growth]).fit(X[:1000], y[:1000])
    assert estimator.score(X[1000:], y[1000:]) == 1
    expected = file_bytes(estimator)
    monkeypatch.setattr(NumPyBackend, "batch_bytes", 1)
    assert file_bytes(estimator.fit(X[:1000], y[:1000])) == expected


def test_levels_in_batches_change_nothing():
    estimator = make_estimator(grow_policy="symmetric", max_depth=4)
    expected = file_bytes(estimator.fit(X, Y))
    with histogram_room(2, 2):
        assert file_bytes(estimator.fit(X, Y)) == expected


@pytest.mark.parametrize("growth", ["symmetric", "depthwise"])
@pytest.mark.parametrize("n_labels", [None, 50])
def test_a_column_of_noise_gains_nothing_and_costs_little(growth, n_labels):
    X, y = make_table("binary", 16_000, 2)
    rng = np.random.default_rng(0)
    noise = rng.integers(0, n_labels, len(y)) if n_labels else rng.permutation(len(y))

    def loss(X, **parameters):
        estimator = make_estimator("binary", n_estimators=30, **GROWTH[growth], **parameters)
        return log_loss(y[8000:], estimator.fit(X[:8000], y[:8000]).predict_proba(X[8000:]))

    assert loss(np.c_[X, noise], cat_features=[2]) == pytest.approx(loss(X), rel=0.01)


def test_a_column_of_query_ids_tells_a_ranker_nothing():
    X, y = make_table("ranking", 600, 1)
    qid = make_qid(600, [10])
    ranker = make_estimator("ranking", cat_features=[1], objective="squared_error")
    assert ranker.fit(np.c_[X, qid], y + qid % 5, qid=qid).feature_importances_[1] == 0


@pytest.mark.parametrize("growth", GROWTH)
@pytest.mark.parametrize("task", TASKS)
def test_scores_predictions_files_and_resumed_fits_agree(task, growth, tmp_path):
    (X, y), (X_test, y_test) = (make_categories(task, 300, seed=seed) for seed in (0, 1))
    whole = make_estimator(task, n_estimators=4, **GROWTH[growth]).fit(
        X, y, eval_set=[(X_test, y_test)]
    )
    whole.model_.save(tmp_path / "model.json")
    predicted = load(tmp_path / "model.json").predict(X_test)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(whole)).model_.predict(X_test), predicted
    )
    loss = (
        np.sqrt(np.mean((predicted - y_test) ** 2))
        if task == "regression"
        else log_loss(y_test, predicted)
    )
    [scores] = whole.evals_result_["validation_0"].values()
    assert scores[-1] == pytest.approx(loss, rel=1e-5)

    half = make_estimator(task, n_estimators=2, **GROWTH[growth])
    half.fit(X, y).model_.save(tmp_path / "half.json")
    half.fit(X, y, init_model=tmp_path / "half.json", eval_set=[(X_test, y_test)])
    assert file_bytes(half) == file_bytes(whole)
    assert list(half.evals_result_["validation_0"].values()) == [scores[2:]]


def test_continuing_on_other_rows_keeps_the_old_trees_as_they_were():
    first = make_estimator(grow_policy="symmetric").fit(X, Y)
    other = X_TEST.replace({"label 0": "new label"})
    longer = make_estimator(grow_policy="symmetric").fit(other, Y_TEST, init_model=first)
    np.testing.assert_array_equal(longer.model_.predict(other, rounds=(0, 5)), first.predict(other))
    assert longer.score(other, Y_TEST) > first.score(other, Y_TEST) + 0.1


def test_every_form_of_the_labels_gives_one_model_and_one_prediction():
    codes = pd.DataFrame({"a": np.arange(600) % 11 * 10**17, "b": np.arange(600) // 50})
    text = codes.astype(str)
    backwards = {
        name: pd.CategoricalDtype([*sorted(set(text[name]))[::-1], "unused"]) for name in text
    }
    reference = make_estimator(cat_features=["a", 1], **SINGLE).fit(codes, Y)
    for frame in (
        text, text.astype(object), text.astype(backwards), codes.astype("category"),
        pl.from_pandas(text), pl.from_pandas(text).cast(pl.Categorical), pa.table(text),
        pa.table(text.astype("category")),
    ):  # fmt: skip
        assert file_bytes(make_estimator(**SINGLE).fit(frame, Y)) == file_bytes(reference)
        np.testing.assert_array_equal(reference.predict(frame), reference.predict(codes))
    for array in (
        codes.to_numpy(),
        text.to_numpy(object),
        text.to_numpy(str),
        codes.astype({"b": float}),
    ):
        np.testing.assert_array_equal(reference.predict(array), reference.predict(codes))


def test_a_prediction_does_not_depend_on_the_batch():
    estimator, frame = make_estimator(grow_policy="symmetric").fit(X, Y), X_TEST[:20]
    alone = [
        estimator.predict(frame[row : row + 1].astype({"c0": "category"})) for row in range(20)
    ]
    np.testing.assert_array_equal(np.concatenate(alone), estimator.predict(frame))
    assert estimator.predict(frame[:0]).shape == (0,)


@pytest.mark.parametrize("one_hot_max_size", [2, 10])
def test_missing_is_a_category_and_an_unseen_label_gets_the_prior(one_hot_max_size):
    labels = np.resize(np.array(["a", "b", "c", None, "nan"], object), 1000)
    y = np.resize([0, 1, 2, 4, 3], 1000)
    estimator = make_estimator(n_estimators=30, one_hot_max_size=one_hot_max_size)
    estimator.fit(pd.DataFrame({"c": labels}), y)
    asked = pd.DataFrame({"c": ["a", "nan", None, np.nan, pd.NA, "unseen", "other"]}, dtype=object)
    predicted = estimator.predict(asked)
    np.testing.assert_allclose(predicted[:5], [0, 3, 4, 4, 4], atol=0.1)
    assert predicted[5] == predicted[6] and 0 <= predicted[5] <= 4
    kinds = {each["kind"] for each in json.loads(file_bytes(estimator))["derived"]}
    assert kinds == {"flag" if one_hot_max_size == 10 else "encoded"}


def test_labels_of_rows_without_weight_leave_no_trace():
    kept = (X.c0 != "label 1").to_numpy()
    fits = make_estimator().fit(X, Y, kept), make_estimator().fit(X[kept], Y[kept], kept[kept])
    assert file_bytes(fits[0]) == file_bytes(fits[1])


def test_the_model_keeps_only_what_its_trees_use():
    document = json.loads(
        file_bytes(make_estimator(n_estimators=1, max_depth=1).fit(X[["c0", "c1"]], Y))
    )
    assert len(document["derived"]) == len(document["sources"]) == 1
    assert len(document["categories"]) == len(document["sources"][0]["key"])


def test_importances_are_of_the_users_columns():
    estimator = make_estimator(n_estimators=20).fit(X.assign(constant="same"), Y)
    counts = estimator.model_.feature_importances("count")
    n_splits = sum(
        np.count_nonzero(tree["left"]) for tree in json.loads(file_bytes(estimator))["trees"]
    )
    assert counts.sum() == pytest.approx(n_splits) and (counts > 0).tolist() == [1, 1, 1, 1, 0]


@pytest.mark.parametrize("growth", GROWTH)
def test_a_monotone_constraint_holds_with_combinations(growth):
    estimator = make_estimator(
        n_estimators=15, max_depth=4, monotone_constraints={"number": 1}, **GROWTH[growth]
    )
    estimator.fit(X, Y)
    curves = [estimator.predict(X_TEST[:80].assign(number=each)) for each in np.linspace(-2, 2, 25)]
    assert np.diff(curves, axis=0).min() >= 0 and np.ptp(curves, axis=0).max() > 0.5
    assert any(len(key) > 1 for key in saved_keys(estimator))


@pytest.mark.parametrize("growth", ["symmetric", "depthwise"])
def test_combinations_respect_interaction_constraints(growth):
    groups = [["number", "c0"], ["c1", "c2"]]
    estimator = make_estimator(
        n_estimators=10, interaction_constraints=groups, **GROWTH[growth]
    ).fit(X, Y)
    shifts = [
        estimator.predict(X_TEST.assign(c0="label 1", c1=each))
        - estimator.predict(X_TEST.assign(c0="label 2", c1=each))
        for each in ("label 0", "label 3")
    ]
    np.testing.assert_allclose(*shifts, atol=1e-12)
    assert np.abs(shifts).max() > 0.1


@pytest.mark.parametrize("growth", GROWTH)
@pytest.mark.parametrize("n_rows", [1, 3])
def test_tiny_tables_without_numbers_train(n_rows, growth):
    frame = X[["c0", "c1"]][:n_rows]
    estimator = make_estimator(one_hot_max_size=0, **GROWTH[growth]).fit(frame, Y[:n_rows])
    assert Y[:n_rows].min() <= estimator.predict(frame).mean() <= Y[:n_rows].max()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (dict(cat_features=["absent"]), "cat_features names the column 'absent'"),
        (dict(cat_features="c0"), "cat_features needs a list"),
        (dict(cat_features=[True, False]), "names the column True"),
        (dict(cat_features=["c0"], text_features=[1]), "both category and text"),
        (dict(monotone_constraints={"c0": 1}), "cannot order column 'c0'"),
        (dict(max_ctr_complexity=0), "max_ctr_complexity must be"),
    ],
)
def test_bad_declarations_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        make_estimator(**parameters).fit(X, Y)


def test_a_column_may_not_change_its_kind():
    estimator = make_estimator(**SINGLE).fit(X, Y)
    with pytest.raises(TypeError, match="Column 'number'"):
        estimator.predict(X.assign(number="text"))
    with pytest.raises(TypeError, match="Column 'c0' holds a datetime64"):
        estimator.predict(X.assign(c0=pd.Timestamp(0)))
    with pytest.raises(ValueError, match="'number' is no category in init_model"):
        make_estimator(cat_features=["number"]).fit(X, Y, init_model=estimator)


@pytest.mark.parametrize("growth", ["symmetric", "depthwise"])
@pytest.mark.parametrize("case", ["rare", "common", "counts"])
def test_labels_are_told_apart_by_a_lopsided_target(case, growth):
    rng = np.random.default_rng(0)
    rates, labels = rng.permutation(np.linspace(0.002, 0.05, 8)), np.arange(40_000) % 8
    y = rng.poisson(rates[labels]) if case == "counts" else rng.random(40_000) < rates[labels]
    options = {"objective": "poisson"} if case == "counts" else {}
    estimator = make_estimator(
        "regression" if options else "binary", cat_features=[0], **options, **GROWTH[growth]
    ).fit(labels[:, None], ~y if case == "common" else y)
    raw = estimator.predict(np.arange(8)[:, None], output_margin=True)
    assert np.corrcoef(-raw if case == "common" else raw, rates)[0, 1] > 0.9


@pytest.mark.parametrize("given", ["pairs and qid", "pairs", "one query"])
def test_a_ranker_learns_from_labels_without_y_or_queries(given):
    labels, qid = np.random.default_rng(0).integers(0, 6, 1200), np.arange(1200) // 10
    relevance = np.array([3, 0, 5, 1, 4, 2])[labels]
    pairs = make_pairs(qid, relevance)[0]
    arguments = {
        "pairs and qid": dict(pairs=pairs, qid=qid),
        "pairs": dict(pairs=pairs),
        "one query": dict(y=relevance, qid=0 * qid),
    }[given]
    objective = "query_rmse" if given == "one query" else None
    ranker = make_estimator("ranking", cat_features=[0], objective=objective)
    scores = ranker.fit(labels[:, None], **arguments).predict(labels[:, None])
    assert (scores[pairs[:, 0]] > scores[pairs[:, 1]]).mean() > 0.95


def test_categories_that_arrow_holds_for_pandas_are_the_same():
    arrow = pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype)
    assert file_bytes(make_estimator().fit(arrow, Y)) == file_bytes(make_estimator().fit(X, Y))


def test_a_number_that_names_one_column_and_places_another_is_refused():
    frame = pd.DataFrame({1: [0, 1, 2], 2: [3, 4, 5]})
    with pytest.raises(ValueError, match="1 is the name of one column and the position of"):
        make_estimator(cat_features=[1]).fit(frame, [0, 1, 2])
    by_name, by_number = (make_estimator(cat_features=[each]) for each in ("2", 2))
    assert file_bytes(by_name.fit(frame, [0, 1, 2])) == file_bytes(by_number.fit(frame, [0, 1, 2]))
