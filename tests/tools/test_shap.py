"""shap's explainers and plots, through `tritonboost.shap`."""

import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.tree import DecisionTreeRegressor

import tritonboost.shap as shap
import tritonboost.xgboost as xgb
from tables import TASKS, make_categories, make_estimator, make_table, make_texts, make_vectors
from tritonboost import Dataset


@pytest.fixture(scope="module")
def mixed():
    """A classifier of two classes, and some rows with a column of every kind."""
    X, y = make_categories("binary", n_rows=200)
    X["day"] = pd.Timestamp("2024-01-31") + pd.to_timedelta(np.arange(200) % 9, "D")
    X["words"], X["vector"] = make_texts(np.roll(y, 1)), make_vectors(np.roll(y, 2))
    X.loc[::7, ["c0", "day"]] = None
    declared = {"text_features": ["words"], "embedding_features": ["vector"]}
    return make_estimator("binary", **declared).fit(X, y), X[:30].astype({"c1": "category"})


def make_awkward(task):
    """Numbers with gaps, infinities, values that equal thresholds, and more digits than float32."""
    X, y = make_table(task, n_rows=80, missing=0.2, levels=6)
    X = pd.DataFrame(X, columns=list("abcd")).assign(id=2**40 + np.argsort(np.argsort(y)) // 30)
    X.loc[::5, "a"], X.loc[::6, "b"] = -np.inf, np.inf
    return X, y


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kind", [shap.TreeExplainer, shap.Explainer])
def test_the_values_are_ours_in_the_order_of_the_given_columns(task, kind):
    X, y = make_categories(task, n_rows=100)
    estimator = make_estimator(task).fit(X, y)
    ours = np.moveaxis(estimator.model_.shap_values(X), -1, 1)
    explainer, backwards = kind(estimator), X[X.columns[::-1]]
    assert_array_equal(explainer.expected_value, ours[0, -1])
    assert_array_equal(explainer.shap_values(X), ours[:, :-1])
    assert_array_equal(explainer.shap_values(backwards.iloc[3]), ours[3, -2::-1])
    explanation = pickle.loads(pickle.dumps(explainer))(backwards)
    assert_array_equal(explanation[:, "c1"].values, ours[:, 2])
    assert_array_equal(explanation.display_data[:, 1], X.c1)
    assert_array_equal(explanation.data[:, -1], X.number)
    assert_array_equal(explanation.base_values, ours[:, -1])


def test_other_forms_of_the_rows():
    X, y = make_table()
    explainer = shap.Explainer(make_estimator().fit(X, y).model_)
    for form in csr_array(X), Dataset(X, y):
        explanation = explainer(form)
        assert_array_equal(explanation.values, explainer.shap_values(X))
        assert_array_equal(explanation.data, X)


PLOTS = {
    "beeswarm": (lambda each, X: shap.plots.beeswarm(each, show=False), "c0"),
    "bar": (lambda each, X: shap.plots.bar(each, show=False), "c0"),
    "waterfall": (lambda each, X: shap.plots.waterfall(each[0], show=False), "missing = c0"),
    "scatter": (lambda each, X: shap.plots.scatter(each[:, "c0"], show=False), "label 3"),
    "summary_plot": (lambda each, X: shap.summary_plot(each.values, X, show=False), "day"),
}


@pytest.mark.filterwarnings("ignore:All-NaN:RuntimeWarning")  # texts and vectors have no colour
@pytest.mark.parametrize("name", PLOTS)
def test_plots(name, mixed):
    (draw, expected), (classifier, X) = PLOTS[name], mixed
    matplotlib.use("agg")
    try:
        draw(shap.Explainer(classifier)(X), X)
        texts = [each.get_text() for each in pyplot.gcf().findobj(matplotlib.text.Text)]
    finally:
        pyplot.close("all")
    assert expected in map(str.strip, texts)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("policy", ["depthwise", "symmetric"])
def test_interactions_are_shaps_own_and_add_up_to_our_values(task, policy):
    X, y = make_awkward(task)
    estimator = make_estimator(task, grow_policy=policy, max_depth=4, colsample_bylevel=0.5)
    explainer = shap.TreeExplainer(estimator.fit(X, y))
    interactions = explainer.shap_interaction_values(X := X[X.columns[::-1]])
    assert_allclose(interactions.sum(axis=2), explainer.shap_values(X), atol=1e-8)
    theirs = explainer._theirs.shap_interaction_values(explainer._read_numbers(X))
    assert_allclose(interactions, theirs[:, ::-1, ::-1], atol=1e-8)


def test_interactions_of_columns_of_every_kind(mixed):
    classifier, X = mixed
    explanation = shap.Explainer(classifier)(X, interactions=True)
    expected = classifier.model_.shap_interaction_values(X)[:, :-1, :-1]
    assert_array_equal(explanation.values, expected)


@pytest.mark.parametrize("task", TASKS)
def test_with_background_data_the_values_lead_from_its_mean_to_the_prediction(task):
    X, y = make_awkward(task)
    estimator = make_estimator(task, colsample_bylevel=0.5).fit(X, y)
    raw = estimator.predict(X, output_margin=True)
    for background in X[:20], shap.maskers.Independent(X[X.columns[::-1]][:20]):
        explanation = shap.Explainer(estimator, background)(X)
        assert_allclose(explanation.base_values[0], raw[:20].mean(axis=0))
        assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, raw, atol=1e-5)


def test_probabilities_and_losses_are_explained():
    X, y = make_table("binary", n_rows=50)
    labels = np.array(["no", "yes"])[y]
    classifier = make_estimator("binary").fit(X, labels)
    chances = classifier.predict_proba(X)
    for output, expected in (
        ("probability", chances[:, 1]),
        ("log_loss", -np.log(chances[range(50), y])),
    ):
        explanation = shap.TreeExplainer(classifier, X, model_output=output)(X, labels)
        assert_allclose(
            explanation.values.sum(axis=1) + explanation.base_values, expected, atol=1e-5
        )


def test_what_shap_cannot_compute_is_refused(mixed):
    classifier, X = mixed
    with pytest.raises(ValueError, match="only on numbers"):
        shap.Explainer(classifier, X)
    with pytest.raises(ValueError, match=r"missing \['c0'\]"):
        shap.Explainer(classifier)(X.drop(columns="c0"))


def test_other_models_go_to_shap():
    tree = DecisionTreeRegressor(max_depth=2).fit(*make_table())
    for kind in shap.TreeExplainer, shap.Explainer:
        assert type(kind(tree)) is shap.explainers.TreeExplainer


def test_the_xgboost_modules_models_are_explained_as_they_predict():
    X, y = make_table(missing=0.2)
    X = pd.DataFrame(np.nan_to_num(X, nan=-9), columns=list("abcd"))
    model = xgb.XGBRegressor(max_depth=2, eta=1, missing=-9, early_stopping_rounds=1)
    model.fit(X[::2], y[::2], eval_set=[(X[1::2], y[1::2])], verbose=False)
    booster, data = model.get_booster(), xgb.DMatrix(X, missing=-9)
    for owner, table in (model, X), (booster, data):
        explanation = shap.TreeExplainer(owner)(table)
        totals = explanation.values.sum(axis=1) + explanation.base_values
        assert_allclose(totals, owner.predict(table), atol=1e-5)
        assert explanation.feature_names == list("abcd")
