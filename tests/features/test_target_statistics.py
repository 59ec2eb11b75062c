"""What a categorical column teaches: exact means, and nothing that a row could cheat with."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import f_oneway
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.metrics import root_mean_squared_error as rmse

from tables import fit_features, make_categories, make_estimator, make_qid, make_weights, read_set
from tritonboost.data.queries import RawQueries
from tritonboost.features.counting import sum_squares
from tritonboost.features.derived import Component
from tritonboost.features.targets import place_terms
from tritonboost_kernels.categorical.records import AT_LEAST, CATEGORY

PLAIN = dict(n_estimators=60, learning_rate=0.3, max_depth=4)


def frame(**columns):
    """Whole numbers become labels."""
    return pd.DataFrame(
        {
            name: each.astype(str) if each.dtype.kind == "i" else each
            for name, each in columns.items()
        }
    )


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression", "ranking"])
def test_ordered_statistics_count_earlier_units_in_training_and_all_rows_afterwards(task):
    X, y = make_categories(task, 300)
    qid = make_qid(300, [7, 1, 20], shuffled=True) if task == "ranking" else np.arange(300)
    weights = make_weights(300)
    queries = RawQueries(qid) if task == "ranking" else None
    data = read_set(X, y, weights, classify=task in ("binary", "multiclass"), queries=queries)
    fitted = fit_features(data, "squared_error" if task == "ranking" else None)
    key = Component(CATEGORY, 1), Component(CATEGORY, 2), Component(AT_LEAST, 0, 1, 0.25)
    features = fitted.list_features([key])
    training = fitted.training_matrix(features).levels
    later = fitted.evaluation_matrix(data.table, fitted.match(data), features).levels

    time = np.argsort(fitted.permutation.rows)
    assert (
        np.count_nonzero(np.diff(qid[fitted.permutation.rows])) == qid.max()
    )  # queries move whole
    label = (X.c0 + X.c1 + (X.number >= 0.25).astype(str)).to_numpy()
    same = label[:, None] == label
    earlier = same & (time[:, None] > time) & (qid[:, None] != qid)
    masses = np.bincount(qid, weights)
    strength, n_checked = masses @ masses / masses.sum(), 0
    for feature, *found in zip(features[1:], training, later, strict=True):
        for each, *levels in zip(feature, *found, strict=True):
            if getattr(getattr(each, "source", None), "key", None) != key:
                continue
            measure, output, cuts = each.source.scales[each.index]
            if measure == "count":
                n_units = np.array([len(set(qid[own])) for own in same])
                expected = n_units - 1, n_units
            else:
                hits = y == output if task == "multiclass" else y
                mean = np.average(hits, weights=weights)
                deviation = np.average((hits - mean) ** 2, weights=weights) ** 0.5
                prior = mean + deviation * (-1 if each.index < len(feature) else 1)
                expected = [
                    (seen @ (weights * hits) + prior * strength) / (seen @ weights + strength)
                    for seen in (earlier, same)
                ]
            for values, level in zip(expected, levels, strict=True):
                assert (np.searchsorted(cuts, values - 1e-5) <= level).all()
                assert (level <= np.searchsorted(cuts, values + 1e-5)).all()
                assert measure != "count" or (level == np.searchsorted(cuts, values, "right")).all()
            n_checked += 1
    assert n_checked == (7 if task == "multiclass" else 3)


def test_the_sums_of_squares_give_scipys_f_statistic():
    X, y = make_categories(n_rows=500, sizes=(9, 7, 2))
    data = read_set(X, y)
    fitted = fit_features(data)
    backend = fitted.counter.backend
    terms = place_terms([(y, np.float32(1))], 1, data.metadata, backend)
    [[(between, within)]] = fitted.counter.map_packs(
        lambda pack: sum_squares(pack, terms, backend),
        fitted.single_keys[:1],
        fitted.permutation,
        terms,
    )
    expected = f_oneway(*(y[X.c0 == label] for label in X.c0.unique())).statistic
    assert between / 8 / (within / 491) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("n_labels", "objective"),
    [(300, None), (300, "absolute_error"), (300, "tweedie"), (1000, None)],
)
def test_each_label_gets_its_own_price(n_labels, objective):
    rng = np.random.default_rng(0)
    prices, article = 30 + rng.lognormal(4, 0.8, n_labels), rng.integers(0, n_labels, 18_000)
    X, y = frame(article=article), prices[article] + rng.normal(0, 5, 18_000)
    estimator = make_estimator(objective=objective, **PLAIN).fit(X[:15_000], y[:15_000])
    assert rmse(y[15_000:], estimator.predict(X[15_000:])) < 5.6


@pytest.mark.parametrize("noise", [0, 5])
def test_each_pair_of_labels_gets_its_own_price(noise):
    rng = np.random.default_rng(0)
    prices, (article, shop) = (
        rng.lognormal(4, 0.8, (25, 16)),
        rng.integers(0, [25, 16], (9000, 2)).T,
    )
    X, y = frame(article=article, shop=shop), prices[article, shop] + rng.normal(0, noise, 9000)
    estimator = make_estimator(**PLAIN).fit(X[:8000], y[:8000])
    assert rmse(y[8000:], estimator.predict(X[8000:])) < noise + 0.6


def test_labels_are_learned_from_rows_that_all_repeat():
    rng = np.random.default_rng(0)
    prices, article = rng.lognormal(4, 0.8, 200), rng.integers(0, 200, 5000)
    X = frame(article=article, aisle=article // 10)
    assert make_estimator(**PLAIN).fit(X, prices[article]).score(X, prices[article]) > 0.999


def test_one_wild_target_leaves_the_other_labels_apart():
    rng = np.random.default_rng(0)
    prices, article = rng.lognormal(4, 0.8, 200), rng.integers(0, 200, 8000)
    X, y = frame(article=article), prices[article] + rng.normal(0, 5, 8000)
    y[0] = 1e9
    estimator = make_estimator(**PLAIN | dict(n_estimators=100)).fit(X, y)
    assert np.median(np.abs(estimator.predict(X) - prices[article])) < 1.5


@pytest.mark.parametrize("has_number", [True, False])
@pytest.mark.parametrize("copying", ["rare class", "rare class at random", "whole table"])
def test_copied_rows_do_not_read_their_own_targets(copying, has_number):
    rng = np.random.default_rng(0)
    X = frame(**{name: rng.integers(0, 80, 8000) for name in "abcd"})
    signal = rng.normal(size=8000) if has_number else rng.normal(size=80)[X.a.astype(int)]
    X, y = X.assign(number=signal) if has_number else X, rng.random(8000) < expit(1.5 * signal - 3)
    rare = np.flatnonzero(y[:4000])
    copies = {
        "rare class": np.repeat(rare, 10),
        "rare class at random": rng.choice(rare, 3000),
        "whole table": np.tile(np.arange(4000), 2),
    }[copying]
    estimator = make_estimator("binary", n_estimators=20, learning_rate=0.2)
    plain, copied = (
        roc_auc_score(y[4000:], estimator.fit(X.iloc[rows], y[rows]).predict_proba(X[4000:])[:, 1])
        for rows in (np.arange(4000), np.r_[:4000, copies])
    )
    assert copied > plain - 0.02 > 0.75


@pytest.mark.parametrize("kind", ["numbers", "text", "vectors", "queries", "repeated events"])
def test_copies_are_one_unit_and_repeated_events_are_not(kind):
    rng = np.random.default_rng(0)
    X, y = frame(shop=rng.integers(0, 9, 200)), rng.normal(size=200)
    declaring, queries, rows = {}, None, np.r_[:200, :40]
    if kind in ("numbers", "queries"):
        X["number"] = np.r_[0.0, np.nan, rng.normal(size=198)]
    elif kind == "text":
        X["note"], declaring = [f"note {each}" for each in range(200)], {"text_features": ["note"]}
    elif kind == "vectors":
        X["photo"], declaring = list(rng.normal(size=(200, 3))), {"embedding_features": ["photo"]}
    X = X.iloc[rows].reset_index(drop=True)
    if kind == "numbers":
        X.loc[200:201, "number"] = -0.0, -np.nan
    elif kind == "queries":
        queries = RawQueries(np.arange(240) // 10)
    data = read_set(X, y[rows], queries=queries, **declaring)
    units = fit_features(data, "squared_error").units
    np.testing.assert_array_equal(units.of_rows, rows // 10 if queries else rows)


def test_events_with_equal_features_and_outcomes_stay_apart():
    rng = np.random.default_rng(0)
    user = rng.integers(0, 300, 1200)
    X = frame(user=user, age=rng.normal(size=300)[user])
    data = read_set(X, rng.random(1200) < 0.3, classify=True)
    assert fit_features(data).units.size == 1200


@pytest.mark.parametrize(
    ("sizes", "interacts"), [((15, 8), False), ((150, 3), False), ((200,), False), ((20, 20), True)]
)
def test_a_table_of_counts_fits_as_well_as_its_rows(sizes, interacts):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, sizes, (16_000, len(sizes))).T
    X = frame(**{f"c{index}": each for index, each in enumerate(codes)})
    signal = sum(rng.normal(size=size)[each] for size, each in zip(sizes, codes, strict=True))
    y = rng.random(16_000) < expit(
        1.5 * rng.normal(size=sizes)[*codes] if interacts else signal - 1
    )
    counts = X.assign(y=y)[:8000].value_counts().reset_index()
    of_rows, of_counts = (
        log_loss(y[8000:], make_estimator("binary", **PLAIN).fit(*given).predict_proba(X[8000:]))
        for given in ((X[:8000], y[:8000]), (counts[list(X)], counts.y, counts["count"]))
    )
    assert of_counts < 1.03 * of_rows


@pytest.mark.parametrize("names", [["job"], ["job", "town"]])
def test_a_table_of_means_fits_as_well_as_its_rows(names):
    rng = np.random.default_rng(0)
    job, town = rng.integers(0, [60, 5], (12_000, 2)).T
    X = frame(job=job, town=town)[names]
    y = rng.normal(size=60)[job] + np.cos(town) + rng.normal(size=12_000)
    means = X.assign(y=y)[:6000].groupby(names).y.agg(["mean", "size"]).reset_index()
    of_rows, of_means = (
        rmse(y[6000:], make_estimator(**PLAIN).fit(*given).predict(X[6000:]))
        for given in ((X[:6000], y[:6000]), (means[names], means["mean"], means["size"]))
    )
    assert of_means < 1.01 * of_rows


def test_weights_do_not_make_ids_reliable():
    rng = np.random.default_rng(0)
    X = frame(id=np.arange(3000), group=rng.integers(0, 4, 3000))
    y = (X.group == "1") + rng.normal(size=3000)
    estimator = make_estimator(**PLAIN).fit(X, y, rng.integers(100, 900, 3000))
    assert estimator.feature_importances_[0] == 0


@pytest.mark.parametrize("objective", ["poisson", "gamma", "squared_error", "logloss", "softmax"])
def test_base_margin_is_taken_out_of_the_statistics(objective):
    """The offsets differ by region far more than the effects do."""
    rng = np.random.default_rng(0)
    region, effects = rng.integers(0, 120, 12_000), rng.normal(0, 0.5, 120)
    offset = rng.normal(0, 1, 120)[region] + rng.uniform(-0.5, 0.5, 12_000)
    X, raw = frame(region=region), offset + effects[region]
    y = {
        "poisson": lambda: rng.poisson(np.exp(raw)),
        "gamma": lambda: rng.gamma(2, np.exp(raw) / 2),
        "squared_error": lambda: rng.normal(raw),
    }.get(objective, lambda: rng.random(12_000) < expit(raw))()
    task = "binary" if objective in ("logloss", "softmax") else "regression"
    margin = np.c_[0 * offset, offset] if objective == "softmax" else offset
    estimator = make_estimator(task, objective=objective, **PLAIN).fit(X, y, base_margin=margin)
    found = estimator.predict(X, base_margin=0 * margin, output_margin=True)
    found = np.diff(found)[:, 0] if objective == "softmax" else found
    assert rmse(effects[region], found) < (0.28 if task == "binary" else 0.15)


def test_rates_with_exposures_as_weights_give_the_labels_rates():
    rng = np.random.default_rng(0)
    region, effects = rng.integers(0, 120, 12_000), rng.normal(0, 0.5, 120)
    years = rng.lognormal(0, 1, 12_000)
    X, claims = frame(region=region), rng.poisson(years * np.exp(effects[region]))
    estimator = make_estimator(objective="poisson", **PLAIN).fit(X, claims / years, years)
    assert rmse(effects[region], estimator.predict(X, output_margin=True)) < 0.12


def test_events_teach_an_id_whose_attributes_are_columns_too():
    rng = np.random.default_rng(0)
    product, effects = rng.integers(0, 300, 4000), rng.normal(size=300)
    X = frame(product=product, brand=product % 20)
    y = rng.random(4000) < expit(4 * effects[product])
    estimator = make_estimator("binary", n_estimators=20).fit(X[:2000], y[:2000])
    assert roc_auc_score(y[2000:], estimator.predict_proba(X[2000:])[:, 1]) > 0.9


@pytest.mark.parametrize("heavy", [[2], [1000] * 15], ids=["one of 2", "a few of 1000"])
def test_a_few_heavy_rows_do_not_spoil_the_statistics(heavy):
    rng = np.random.default_rng(0)
    label, effects = rng.integers(0, 600, 4500), rng.normal(size=600)
    X, y = frame(label=label), effects[label] + rng.normal(size=4500)
    plain, weighted = (
        np.corrcoef(y[1500:], make_estimator().fit(X[:1500], y[:1500], w).predict(X[1500:]))[0, 1]
        for w in (None, np.r_[heavy, np.ones(1500 - len(heavy))])
    )
    assert weighted > 0.7 * plain > 0.3


def test_ids_stay_useless_however_often_the_table_is_repeated():
    rng = np.random.default_rng(0)
    X = frame(id=np.arange(400), other=rng.integers(0, 500, 400), group=rng.integers(0, 5, 400))
    y, rows = 2 * X.group.astype(int) + rng.normal(size=400), np.tile(np.arange(400), 10)
    assert make_estimator().fit(X.iloc[rows], y.iloc[rows]).feature_importances_[0] == 0


def test_a_target_on_a_larger_scale_does_not_hide_the_combinations_of_another():
    X, y = make_categories(n_rows=1500, sizes=(15, 12, 2))
    both = np.c_[y, 1000 * np.random.default_rng(0).normal(size=1500)]
    estimator = make_estimator(n_estimators=20)
    alone = rmse(y[1000:], estimator.fit(X[:1000], y[:1000]).predict(X[1000:]))
    assert (
        rmse(y[1000:], estimator.fit(X[:1000], both[:1000]).predict(X[1000:])[:, 0]) < 1.1 * alone
    )
