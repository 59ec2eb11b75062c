import re
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import catboost
import lightgbm
import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError

from tables import make_estimator, make_table
from tritonboost import Dataset, load, plot
from tritonboost.callback import EarlyStopping

ONE_SPLIT = dict(n_estimators=1, learning_rate=1, max_depth=1, reg_lambda=0, min_child_weight=0)
# The long ones share so many words that scores over all words cannot tell them apart.
TEXTS = ["a", "fox", "a b c d e f g h", "a b c d e f g h fox", None]


@pytest.fixture(autouse=True)
def off_screen():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def fit(task="regression", **parameters):
    return make_estimator(task, **{"learning_rate": 0.3} | parameters).fit(*make_table(task))


def boxes(ax):
    return [each for each in ax.texts if each.get_bbox_patch()]


def read_split(model):
    """The question of a tree of one split, and for each answer its label and leaf."""
    ax = plot.tree(model)
    *leaves, question = (each.get_text().replace("\n", " ") for each in boxes(ax))
    labels = [each.get_text() for each in ax.texts if each not in boxes(ax)]
    numbers = [int(re.match(r"leaf (\d+)", each)[1]) for each in leaves]
    return question, dict(zip(labels, numbers, strict=True))


def row_names(ax):
    return [each.get_text() for each in ax.get_yticklabels()]


@pytest.mark.parametrize("save_best", [False, True])
@pytest.mark.parametrize("n_earlier", [0, 2])
def test_curves_are_the_scores_and_mark_the_best_round(n_earlier, save_best):
    (X, y), valid = make_table(), make_table(seed=1)
    estimator = make_estimator(
        n_estimators=50, learning_rate=0.8, eval_metric=["mae", "rmse"],
        callbacks=[EarlyStopping(3, save_best=save_best)],
    ).fit(X, y, eval_set=[(X, y), valid], init_model=fit(n_estimators=n_earlier))  # fmt: skip
    _, curve, best = plot.learning_curves(estimator).lines
    rounds, scores = curve.get_data()
    assert list(scores) == estimator.evals_result_["validation_1"]["rmse"]
    assert rounds[0] == n_earlier
    assert rounds[np.argmin(scores)] == best.get_xdata()[0] == estimator.best_iteration_
    other = plot.learning_curves(estimator, metric="mae").lines[0]
    assert list(other.get_ydata()) == estimator.evals_result_["validation_0"]["mae"]


def test_bars_are_the_largest_importances_of_the_estimators_kind():
    estimator = fit(importance_type="total_gain")
    ax, order = (
        plot.importances(estimator, max_features=3),
        estimator.feature_importances_.argsort(),
    )
    assert row_names(ax) == [f"column {each}" for each in order[:0:-1]]
    np.testing.assert_allclose(
        [bar.get_width() for bar in ax.patches], estimator.feature_importances_[order[:0:-1]]
    )
    assert ax.yaxis_inverted() and "top 3 of 4" in ax.get_title()


def test_bars_count_the_splits_of_a_model_without_gains(tmp_path):
    theirs = catboost.CatBoostRegressor(3, verbose=0, thread_count=1, allow_writing_files=False)
    theirs.fit(*make_table()).save_model(str(tmp_path / "model.json"), format="json")
    ax = plot.importances(load(tmp_path / "model.json", format="catboost"))
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(1)
    assert "number of splits" in ax.get_xlabel()


@pytest.mark.parametrize("scale", [1e-4, 1e4, 3e5])
@pytest.mark.parametrize("n_columns", [1, 4])
def test_the_labels_around_a_swarm_stay_apart(n_columns, scale):
    X, y = make_table(missing=0.2)
    frame = pd.DataFrame(X[:, :n_columns]).add_prefix("a long name for a column, number ")
    ax = plot.shap_summary(make_estimator(learning_rate=0.3).fit(frame, y * scale), frame)
    ax.figure.draw_without_rendering()
    colours = ax.figure.axes[1].yaxis
    labels = [*ax.get_xticklabels(), *colours.get_ticklabels(), colours.label]
    extents = [each.get_window_extent() for each in labels]
    assert not any(first.overlaps(second) for first, second in combinations(extents, 2))


def test_a_swarm_without_numbers_has_no_colour_bar_and_a_blank_name_is_replaced():
    X = pd.DataFrame({" ": list("pq") * 20})
    ax = plot.shap_summary(make_estimator(**ONE_SPLIT).fit(X, [0, 1] * 20), X)
    assert ax.figure.axes == [ax] and row_names(ax) == ["column 0"]


@pytest.mark.parametrize("form", ["sparse", "Dataset", "view of batches"])
def test_every_form_of_a_table_gets_the_same_dots(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2100, 6)) * (rng.random((2100, 6)) < 0.08)
    y = np.c_[X @ [1, 4, 0, 2, 8, 3], X[:, 0]]
    estimator = make_estimator().fit(X, y)
    given = {
        "sparse": lambda: csr_array(X),
        "Dataset": lambda: Dataset(X, device="cpu"),
        "view of batches": lambda: Dataset.from_batches(
            lambda: [(X[:7], None), (X, None)], device="cpu"
        ).subset(slice(7, None)),
    }[form]()
    found, expected = (plot.shap_summary(estimator, each, max_features=3) for each in (given, X))
    assert row_names(found) == row_names(expected) and found.get_title() == expected.get_title()
    (dots,), (wanted,) = found.collections, expected.collections
    np.testing.assert_array_equal(dots.get_offsets(), wanted.get_offsets())
    np.testing.assert_array_equal(dots.get_array(), wanted.get_array())


def test_dots_are_the_shap_values_of_one_output_and_missing_values_are_grey():
    model, (X, _) = fit("multiclass").model_, make_table(n_rows=4000, missing=0.2)
    ax, values = plot.shap_summary(model, X, output_index=2), model.shap_values(X)[:, 2, :-1]
    order = np.argsort(-np.abs(values).mean(axis=0), kind="stable")
    assert row_names(ax) == [f"column {each}" for each in order]
    assert ax.get_title() == "SHAP, class “2”, 2,000 of 4,000 rows"
    (dots,) = ax.collections
    places, heights = dots.get_offsets().T.reshape(2, 4, -1)
    np.testing.assert_array_equal(places, values[::2, order].T)
    assert (np.abs(heights - np.arange(4)[:, None]) < 0.5).all()
    ranks, shown = dots.get_array().reshape(4, -1), X[::2, order].T
    np.testing.assert_array_equal(np.ma.getmaskarray(ranks), np.isnan(shown))
    assert ranks[0, np.nanargmin(shown[0])] == 0 and ranks[0, np.nanargmax(shown[0])] == 1


@pytest.mark.parametrize(
    ("values", "y", "parameters", "question", "answers"),
    [
        ([1, 2.5, None], "aba", {}, "x < 2.5", ["yes, missing", "no", "yes, missing"]),
        ([1, 2.5, None], "abb", {}, "x < 2.5", ["yes", "no, missing", "no, missing"]),
        ([1, None], "ab", {}, "x < 2.00001", ["yes", "no, missing"]),
        (["p", "q", None], "aba", {"one_hot_max_size": 3}, "x = “q”", ["no, missing", "yes"]),
        (["p", "q", None], "aab", {"one_hot_max_size": 3}, "x is missing", ["no", "no", "yes"]),
        (TEXTS, "ababa", {"text_features": [0]}, "x has “fox”", ["no", "yes", "no", "yes", "no"]),
    ],
)
def test_a_row_reaches_the_leaf_of_its_answer(values, y, parameters, question, answers):
    X = pd.DataFrame({"x": values * 40})
    estimator = make_estimator("binary", **ONE_SPLIT, **parameters).fit(X, list(y) * 40)
    asked, leaves = read_split(estimator)
    assert asked == question
    for answer, leaf in zip(answers, estimator.apply(X).ravel(), strict=False):
        assert [own for label, own in leaves.items() if label.startswith(answer)] == [leaf]


def test_a_statistic_is_asked_about_in_the_users_units():
    labels = np.repeat(np.arange(40), 200)
    y = np.where(np.random.default_rng(0).random(8000) < labels / 40, "won", "lost")
    X = pd.DataFrame({"shop": labels.astype(str)})
    estimator = make_estimator("binary", **ONE_SPLIT).fit(X, y)
    question, leaves = read_split(estimator)
    limit = float(re.fullmatch(r"rate of “won” < ([\d.]+) by shop", question)[1])
    rates = pd.Series(y == "won").groupby(labels).transform("mean")
    is_clear = (rates - limit).abs() > 0.005  # of the prior
    is_yes = estimator.apply(X).ravel() == leaves["yes"]
    np.testing.assert_array_equal(is_yes[is_clear], (rates < limit)[is_clear])


@pytest.mark.parametrize("least", [2, 3, 5])
def test_a_count_is_asked_about_in_rows(least):
    sizes = np.resize([1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 4, 5, 6], 660)
    counts = np.repeat(sizes, sizes)
    shops = np.repeat(np.arange(len(sizes)), sizes).astype(str)
    X = pd.DataFrame({"shop": shops, "noise": np.random.default_rng(0).random(len(shops))})
    # With so few rows to a label the statistics are ordered, and the count beats them.
    estimator = make_estimator(**ONE_SPLIT).fit(X, 1.0 * (counts > least))
    question, leaves = read_split(estimator)
    limit = int(re.fullmatch(r"count of rows < (\d+) by shop", question)[1])
    assert limit == least  # of other rows, in training
    np.testing.assert_array_equal(estimator.apply(X).ravel() == leaves["yes"], counts < limit)


@pytest.mark.parametrize(
    ("parameters", "given", "amount"),
    [
        ({}, {}, "mean of y"),
        ({"objective": "huber"}, {}, "mean rank of y"),
        ({}, {"base_margin": np.ones(300)}, "mean residual"),
        ({"objective": "poisson"}, {"base_margin": np.ones(300)}, "y over expected"),
    ],
)
def test_a_mean_is_named_for_what_it_averages(parameters, given, amount):
    X, y = pd.DataFrame({"shop": ["a", "b", "c"] * 100}), np.resize([1.0, 2, 9], 300)
    question, _ = read_split(make_estimator(**ONE_SPLIT, **parameters).fit(X, y, **given))
    assert re.fullmatch(rf"{amount} < [\d.]+ by shop", question)


def test_every_derived_column_is_named_for_the_users():
    model = load(Path(__file__).parents[1] / "saved/format_1_features.json")
    ax = pyplot.subplots(figsize=(20, 10))[1]
    for index in range(model.n_rounds):
        assert plot.tree(model, index, ax=ax) is ax
    drawn = "|".join(each.get_text().replace("\n", " ") for each in boxes(ax))
    for phrase in [
        "by city & shop", "by city & (plan = “free”)", "by city & (size < 9)", "note has “! late”",
        "note: BM25 for “no”", "photo: discriminant for “yes”", "photo: neighbours' vote for “yes”",
    ]:  # fmt: skip
        assert phrase in drawn


def test_an_imported_set_of_categories_is_listed(tmp_path):
    X = pd.DataFrame({"x": pd.Categorical(list("abcdef") * 100)})
    theirs = lightgbm.LGBMRegressor(n_estimators=1, num_leaves=2, verbose=-1, n_jobs=1)
    theirs.fit(X, 1.0 * X.x.isin(["b", "e"])).booster_.save_model(tmp_path / "model.txt")
    model = load(tmp_path / "model.txt", format="lightgbm")
    question, leaves = read_split(model)
    assert question == "x is among “b”, “e”"
    is_yes = model.predict(X, output="leaf").ravel() == leaves["yes"]
    np.testing.assert_array_equal(is_yes, X.x.isin(["b", "e"]))


@pytest.mark.parametrize("size", [None, (8, 5)])
def test_a_deep_tree_is_cut_at_the_stated_depth_and_stays_legible(size):
    X, y = make_table(n_rows=2000)
    frame = pd.DataFrame(X, columns=[f"{'W' * 60}{each}" for each in range(4)])
    estimator = make_estimator(n_estimators=1, learning_rate=1, max_depth=9).fit(frame, y)
    ax = plot.tree(estimator, ax=size and pyplot.subplots(figsize=size)[1])
    ax.figure.draw_without_rendering()
    cut = int(re.fullmatch(r"Tree 0, cut at depth (\d) of 9", ax.get_title())[1])
    assert cut == 4 if size is None else cut < 4
    n_hidden = [re.match(r"(\d+) leaves|leaf", each.get_text()) for each in boxes(ax)]
    assert sum(int(each[1] or 1) for each in n_hidden if each) == len(
        set(estimator.apply(frame).flat)
    )
    assert min(each.get_fontsize() for each in boxes(ax)) >= 6.5
    extents = [each.get_window_extent() for each in ax.texts]
    assert not any(first.overlaps(second) for first, second in combinations(extents, 2))
    assert all(ax.figure.bbox.contains(*corner) for each in extents for corner in each.corners())


def test_the_users_text_stays_text():
    def metric(y, predictions):
        return 0.0

    names, (X, y) = ["$a_$", "_b", r"$\c$", "d\te"], make_table("binary")
    metric.__name__, frame, y = "_$^$", pd.DataFrame(X, columns=names), np.where(y, "_$_$", "$$")
    estimator = make_estimator("binary", learning_rate=0.3, eval_metric=metric)
    estimator.fit(frame, y, eval_set=[(frame, y)])
    figure, (curves, bars, diagram, swarm) = pyplot.subplots(4, figsize=(12, 20))
    assert plot.learning_curves(estimator, ax=curves).get_ylabel() == "_$^$"
    for ax in plot.importances(estimator, ax=bars), plot.shap_summary(estimator, frame, ax=swarm):
        assert sorted(row_names(ax)) == sorted([*names[:3], "d e"])
    assert plot.tree(estimator, ax=diagram).get_title() == "Tree 0, class “_$_$”"
    assert any(each.get_text().startswith("$a_$ <") for each in diagram.texts)
    figure.draw_without_rendering()  # as formulas, all of them would raise
    assert pyplot.get_fignums() == [figure.number]


def test_a_model_without_splits_is_drawn():
    X = np.ones((5, 1))
    estimator = make_estimator(learning_rate=0.3).fit(X, np.ones(5))
    assert [each.get_text() for each in plot.tree(estimator).texts] == ["leaf 0: +0\ncover 5"]
    assert plot.importances(estimator).patches[0].get_width() == 0
    assert not plot.shap_summary(estimator, X).collections[0].get_offsets()[:, 0].any()


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda: plot.learning_curves(fit()), ValueError, "eval_set"),
        (lambda: plot.importances(make_estimator()), NotFittedError, "not fitted"),
        (lambda: plot.importances("model.json"), TypeError, "model must be"),
        (lambda: plot.importances(fit(), max_features=0), ValueError, "max_features"),
        (lambda: plot.tree(fit(), 5), ValueError, r"index must be an int in the range \[0, 4\]"),
        (lambda: plot.tree(fit(n_estimators=0)), ValueError, "no trees"),
        (lambda: plot.shap_summary(fit(), np.ones((0, 4))), ValueError, "no rows"),
        (lambda: plot.shap_summary(fit(), [[0] * 4], output_index=1), ValueError, "output_index"),
    ],
)
def test_a_bad_argument_is_named_and_leaves_no_figure(draw, error, message):
    with pytest.raises(error, match=message):
        draw()
    assert pyplot.get_fignums() == []


def test_matplotlib_is_needed_only_to_draw(monkeypatch):
    code = "import sys, tritonboost.plot; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"tritonboost\[plot\]"):
        plot.tree(fit())
