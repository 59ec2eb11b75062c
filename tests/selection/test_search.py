"""`SearchCV` against scikit-learn's searches and against fits made one by one."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import loguniform
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring, make_scorer, max_error, r2_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tritonboost as tb
from tables import file_bytes, make_categories, make_estimator, make_qid, make_table, make_weights
from tritonboost.callback import EarlyStopping
from tritonboost.selection import search as search_module
from tritonboost.selection import trials
from tritonboost.selection.folds import split_rows

GRID = {"max_depth": [1, 3], "reg_lambda": [0.5, 30]}


def score_twice(model, X, y):
    return {"a": X[:, 0].sum(), "b": model.score(X, y)}


@pytest.fixture
def fitted(monkeypatch):
    """All estimators that searches train, in order."""
    seen, train = [], trials.train_planned
    monkeypatch.setattr(
        trials, "train_planned", lambda *given: seen.extend(given[0]) or train(*given)
    )
    return seen


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("regression", {}),
        ("regression", dict(cv=GroupKFold(3), return_train_score=True)),
        ("regression", dict(cv=TimeSeriesSplit(3), scoring=make_scorer(max_error))),
        ("binary", dict(scoring=["roc_auc", "neg_log_loss"], refit="neg_log_loss")),
        ("multiclass", dict(scoring=score_twice, refit="b")),
    ],
)  # fmt: skip
def test_the_results_are_those_of_scikit_learn(task, options):
    X, y = make_table(task, levels=4)  # every fold has all values, and so the same cuts
    groups = np.arange(300) // 20 if isinstance(options.get("cv"), GroupKFold) else None
    ours = tb.SearchCV(make_estimator(task), GRID, **options).fit(X, y, groups)
    theirs = GridSearchCV(make_estimator(task), GRID, **options).fit(X, y, groups=groups)
    assert ours.cv_results_.keys() - theirs.cv_results_.keys() == {"mean_n_estimators"}
    for name, expected in theirs.cv_results_.items():
        if not name.endswith("_time"):
            np.testing.assert_array_equal(ours.cv_results_[name], expected, name)
    assert (ours.best_params_, ours.best_score_) == (theirs.best_params_, theirs.best_score_)
    assert file_bytes(ours.best_estimator_) == file_bytes(theirs.best_estimator_)
    assert ours.score(X, y) == theirs.score(X, y) and is_classifier(ours) == (task != "regression")
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("task", ["regression", "multiclass"])
@pytest.mark.parametrize("at_once", [512, 5])
def test_out_of_fold_predictions_are_the_best_candidates(task, at_once, monkeypatch):
    monkeypatch.setattr(search_module, "_FITS_AT_ONCE", at_once)
    X, y = make_table(task, levels=4)
    search = tb.SearchCV(make_estimator(task), {"max_depth": [3, 1]}).fit(X, y)
    method = "predict" if task == "regression" else "predict_proba"
    expected = cross_val_predict(make_estimator(task), X, y, method=method)
    np.testing.assert_array_equal(search.out_of_fold_, expected)


def test_rows_that_no_fold_tests_and_classes_that_one_lacks():
    X, y = make_table("multiclass")
    y = np.array(["b", "c", "d", "e"])[y]
    y[-1] = "a"
    found = tb.SearchCV(make_estimator("multiclass"), cv=TimeSeriesSplit(2)).fit(X, y).out_of_fold_
    assert np.isnan(found[:100]).all() and not found[100:, 0].any()
    np.testing.assert_allclose(found[100:].sum(axis=1), 1)


def test_no_fold_sees_its_test_targets(fitted):
    X, y = make_categories(n_rows=300, sizes=(30, 7, 2))
    search = tb.SearchCV(
        tb.TritonBoostRegressor(n_estimators=4, objective="huber", device="cpu"), cv=3
    )
    for changed in y, np.r_[1000 * y[:100], y[100:]]:
        search.fit(X, changed)
    assert file_bytes(fitted[0]) == file_bytes(fitted[4]) and file_bytes(fitted[1]) != file_bytes(
        fitted[5]
    )


def test_a_search_over_the_rate_keeps_the_kind_of_tree(fitted):
    X, y = make_table("binary")
    estimator = tb.TritonBoostClassifier(device="cpu", n_estimators=3)
    search = tb.SearchCV(estimator, [{"learning_rate": [0.1, 0.5]}, {"max_depth": [2]}, {}], cv=2)
    search.fit(X, y)
    plain = clone(estimator).fit(X, y).params_
    for each in fitted:
        assert (each.params_["grow_policy"], each.params_["min_child_weight"]) == ("symmetric", 0)
    assert fitted[4].params_["learning_rate"] == plain["learning_rate"]
    assert file_bytes(clone(search.best_estimator_).fit(X, y)) == file_bytes(search.best_estimator_)
    search.set_params(param_grid={"max_depth": [2, 20]}).fit(X, y)
    assert {each.params_["grow_policy"] for each in fitted[-5:]} == {"depthwise"}


@pytest.mark.parametrize(
    "rule",
    [
        dict(early_stopping_rounds=2),
        dict(callbacks=[EarlyStopping(2)]),
        dict(early_stopping_rounds=2, validation_fraction=0.3),
    ],
)
def test_each_fold_stops_early_and_the_refit_takes_their_mean(rule, fitted):
    X, y = make_table()
    estimator = make_estimator(n_estimators=200, learning_rate=0.8, **rule)
    search, data = tb.SearchCV(estimator, cv=3).fit(X, y), tb.Dataset(X, y, device="cpu")
    for own, (train, test) in zip(fitted, KFold(3).split(X), strict=False):
        watched = None if "validation_fraction" in rule else data.subset(test)
        assert file_bytes(own) == file_bytes(
            clone(estimator).fit(data.subset(train), eval_set=watched)
        )
    mean = np.mean([each.best_iteration_ + 1 for each in fitted[:3]])
    assert search.best_estimator_.model_.n_rounds == round(mean) < 100


def test_weights_count_in_fits_and_scores(fitted):
    (X, y), weights = make_table(), make_weights(300)
    for scoring in None, "r2":
        search = tb.SearchCV(make_estimator(), cv=3, scoring=scoring).fit(
            X, y, sample_weight=weights
        )
        expected = r2_score(y[:100], fitted[0].predict(X[:100]), sample_weight=weights[:100])
        assert search.cv_results_["split0_test_score"] == [expected]
    assert file_bytes(search.best_estimator_) == file_bytes(make_estimator().fit(X, y, weights))


@pytest.mark.parametrize("cv", [3, KFold(3), ShuffleSplit(3, random_state=0), GroupKFold(3)])
def test_a_rankers_folds_hold_whole_queries(cv):
    (X, y), qid = make_table("ranking"), make_qid(300, [3, 7], shuffled=True)
    data = tb.Dataset(X, y, qid=qid, device="cpu")
    for train, test in split_rows(data, cv, None, classify=False):
        assert not set(qid[train]) & set(qid[test]) and len(train) + len(test) == 300
        assert 10 < len(test) < 150
    own = tb.SearchCV(make_estimator("ranking"), cv=cv).fit(X, y, qid=qid)
    named = tb.SearchCV(make_estimator("ranking"), cv=cv, scoring="ndcg@10").fit(data)
    assert own.best_score_ == named.best_score_ > 0.8
    assert own.score(X, y, qid=qid) == named.score(X, y, qid=qid) == named.score(data)


def test_distributions_pipelines_and_pickles():
    X, y = make_table()
    search = tb.SearchCV(make_estimator(), {"learning_rate": loguniform(0.01, 1)}, cv=2)
    with pytest.raises(ValueError, match="learning_rate is a distribution"):
        search.fit(X, y)
    pipeline = make_pipeline(StandardScaler(), search.set_params(n_iter=4)).fit(X, y)
    assert len(set(search.cv_results_["param_learning_rate"])) == 4
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(pipeline)).predict(X), pipeline.predict(X)
    )
    nested = cross_val_score(pipeline, X, y, cv=2)
    assert nested[0] == clone(pipeline).fit(X[150:], y[150:]).score(X[:150], y[:150])


def test_errors_come_before_any_fit_and_change_nothing(fitted):
    X, y = make_table()
    search = tb.SearchCV(make_estimator(), cv=2).fit(X, y)
    results, n_fitted = search.cv_results_, len(fitted)
    with pytest.raises(ValueError, match="subsample must be"):
        search.set_params(param_grid={"subsample": [0.5, 5]}).fit(X, y)
    with pytest.raises(TypeError, match="make SearchCV the last step"):
        tb.SearchCV(make_pipeline(make_estimator())).fit(X, y)
    with pytest.raises(ValueError, match="Did you mean groups"):
        search.fit(X, y, group=[300])
    assert search.cv_results_ is results and len(fitted) == n_fitted


def test_every_kind_of_scorer_gets_the_weights_and_margins():
    (X, y), weights = make_table(), make_weights(300)
    more = dict(sample_weight=weights, base_margin=10 * X[::-1, 0])

    def plain(model, X, y, sample_weight):
        return r2_score(y, model.predict(X), sample_weight=sample_weight)

    def with_margin(model, X, y, sample_weight, base_margin):
        return r2_score(
            y, model.predict(X[:], base_margin=base_margin), sample_weight=sample_weight
        )

    scores, y = set(), y + more["base_margin"]
    for scoring in "r2", None, plain, with_margin, check_scoring(make_estimator()):
        search = tb.SearchCV(make_estimator(), cv=2, scoring=scoring).fit(X, y, **more)
        scores.add((search.best_score_, search.score(X, y, **more)))
    assert len(scores) == 1 and min(*scores) > 0.9


def test_it_takes_part_in_metadata_routing():
    (X, y), groups = make_table(), np.arange(300) // 10
    pipeline = make_pipeline(StandardScaler(), tb.SearchCV(make_estimator(), cv=GroupKFold(2)))
    expected = clone(pipeline).fit(X, y, searchcv__groups=groups).score(X, y)
    with config_context(enable_metadata_routing=True):
        assert pipeline.fit(X, y, groups=groups).score(X, y) == expected


def test_a_splitter_sees_the_table(fitted):
    class BySign(KFold):
        def split(self, X, y, groups=None):
            yield np.flatnonzero(X[:, 0] > 0), np.flatnonzero(X[:, 0] <= 0)

    X, y = make_table()
    found = tb.SearchCV(make_estimator(), cv=BySign()).fit(X, y).out_of_fold_
    np.testing.assert_array_equal(np.isnan(found), X[:, 0] > 0)


@pytest.mark.parametrize("convert", [pa.array, lambda y: y.astype(object), list])
def test_labels_in_any_container(convert):
    X, y = make_table("binary")
    estimator = make_estimator("binary", random_state=np.random.RandomState(0), subsample=0.5)
    search = tb.SearchCV(estimator, cv=2)
    assert search.fit(X, convert(y)).best_score_ == search.fit(X, y).best_score_
    assert search.best_estimator_.score(X, convert(y)) == search.score(X, y)


def test_early_stopping_passes_over_a_class_that_training_lacks():
    X, y = make_table("binary")
    y[-5:] = 2
    estimator = make_estimator("multiclass", early_stopping_rounds=2)
    search = tb.SearchCV(estimator, cv=TimeSeriesSplit(2)).fit(X, y)
    assert search.classes_.tolist() == [0, 1, 2] and search.best_score_ > 0.6


def test_the_plot_ranks_the_candidates():
    from matplotlib.figure import Figure

    search = tb.SearchCV(make_estimator(), GRID, cv=2).fit(*make_table())
    ax = tb.plot.search_results(search, max_candidates=3, ax=Figure().subplots())
    assert ax.get_yticklabels()[0].get_text() == "max_depth=3, reg_lambda=0.5"
    assert list(ax.lines[-1].get_xdata()) == sorted(search.cv_results_["mean_test_score"])[:0:-1]


def test_one_bar_counts_all_fits(monkeypatch):
    from tqdm import tqdm

    bars = []
    monkeypatch.setattr(
        search_module, "open_bar", lambda total, *_: bars.append(tqdm(total=total)) or bars[0]
    )
    estimator = make_estimator(n_estimators=50, learning_rate=1, early_stopping_rounds=1)
    tb.SearchCV(estimator, GRID, cv=2).fit(*make_table())
    assert bars[0].n == bars[0].total == 8
