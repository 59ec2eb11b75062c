"""Columns of text and of vectors."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.naive_bayes import MultinomialNB

from tables import (
    file_bytes,
    fit_features,
    make_estimator,
    make_qid,
    make_table,
    make_texts,
    make_vectors,
    read_set,
)
from tritonboost import load
from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.data.queries import RawQueries
from tritonboost.features import text
from tritonboost.features.embeddings import Discriminant
from tritonboost.features.fitting import FittedFeatures
from tritonboost.features.text import TokenCounts, tokenise
from tritonboost.objectives.task import define_task
from tritonboost.parameters import Parameters

MAKERS = {"text_features": make_texts, "embedding_features": make_vectors}


def make_frame(kind, task, seed=0):
    X, y = make_table("multiclass" if task == "regression" else task, 400, 1, seed=seed)
    return pd.DataFrame({"noise": X[::-1, 0], "column": MAKERS[kind](y, seed)}), y


def test_tokens():
    assert tokenise("Café  £5,\tcafé") == {"café", "£", "5", ",", "café £", "£ 5", "5 ,", ", café"}
    assert tokenise(None) == tokenise("") == set()


def test_text_without_spaces_adds_pieces_that_no_word_is_spelled_like():
    pieces = {"*很*", "*好*", "*用*", "*很好*", "*好用*", "*iphone*"}
    assert tokenise("iPhone很好用") == {"iphone很好用", *pieces}
    assert "*ガス*" in tokenise("ｶﾞｽ代") and "*खराब*" in tokenise("बहुत खराब है")
    assert tokenise("Очень хорошо") == {"очень", "хорошо", "очень хорошо"}


def make_unspaced(first, words):
    """Both words have the same characters, so only their order tells the class."""
    rng, filler = np.random.default_rng(0), [chr(first + each) for each in range(40)]
    y = rng.integers(0, 2, 300)
    texts = ["".join([*rng.choice(filler, 4), words[each], *rng.choice(filler, 4)]) for each in y]
    return pd.DataFrame({"review": texts}), y


@pytest.mark.parametrize(
    ("first", "words"),
    [(0x4E00, ["故事", "事故"]), (0x3042, ["たかい", "かたい"]), (0xE01, ["ดีมาก", "มากดี"])],
    ids=["Chinese", "Japanese", "Thai"],
)
def test_a_word_is_found_in_text_without_spaces(first, words):
    X, y = make_unspaced(first, words)
    estimator = make_estimator("binary", text_features=["review"]).fit(X[:200], y[:200])
    assert estimator.score(X[200:], y[200:]) > 0.97


def test_a_model_without_pieces_predicts_and_trains_on_as_before(monkeypatch):
    X, y = make_unspaced(0x4E00, ["。好。", "。差。"])
    X = pd.concat([X, make_unspaced(0x4E00, ["好", "差"])[0]])
    y, estimator = (
        np.tile(y, 2),
        make_estimator("binary", text_features=["review"], learning_rate=1),
    )
    with monkeypatch.context() as patch:
        patch.setattr(text, "find_pieces", lambda _: set())
        old = estimator.fit(X, y).model_
        expected = old.predict(X)
    np.testing.assert_array_equal(old.predict(X), expected)
    data = read_set(X, y, classify=True, text_features=["review"])
    ensemble = old._ensemble
    task = define_task(None, Parameters(), data.metadata)
    fitted = FittedFeatures(data, task, ensemble.features, Parameters(), NumPyBackend())
    [(_, inputs)] = fitted.training_inputs(ensemble.transformer)
    assert np.isnan(inputs[fitted.permutation.rows[0]]).any()  # the first row knew no earlier one
    assert estimator.fit(X, y, init_model=old).score(X, y) > np.mean((expected > 0.5) == y) + 0.1


def test_naive_bayes_equals_scikit_learns():
    rng = np.random.default_rng(0)
    found, y = (rng.random((60, 9)) < 0.3) * 1.0, rng.integers(0, 2, 60)
    fitted = TokenCounts((0,), tuple("abcdefghi"), np.zeros(2, int), np.zeros((2, 9), int))
    fitted = fitted.with_texts(csr_array(found), y)
    # Ours keeps room for one unseen token, and smooths the classes' shares too.
    theirs = MultinomialNB(alpha=0.5, class_prior=(np.bincount(y) + 0.5) / 61)
    padded = np.c_[found, np.zeros(60)]
    expected = np.diff(theirs.fit(padded, y).predict_log_proba(padded))[:, 0]
    np.testing.assert_allclose(fitted.score(csr_array(found))[:, 0], expected, atol=1e-6)


def test_bm25_by_hand():
    fitted = TokenCounts((0,), ("a", "b"), np.array([3, 1]), np.array([[3, 1], [0, 1]]))
    a, b, first, second = (
        np.log(2),
        np.log(1.2),
        1.5 * (0.25 + 0.75 * 8 / 6),
        1.5 * (0.25 + 0.75 * 2 / 6),
    )
    expected = [a * 7.5 / (3 + first) + b * 2.5 / (1 + first), b * 2.5 / (1 + second)]
    np.testing.assert_allclose(fitted.score(csr_array([[1.0, 1.0]]))[0, 1:], expected, rtol=1e-6)


def test_the_discriminant_follows_scikit_learns():
    y = np.arange(4000) % 2
    vectors = np.array(make_vectors(y)) @ np.random.default_rng(0).normal(size=(6, 6)).round(1)
    ours, theirs = Discriminant.fit(0, vectors, y, 2), LinearDiscriminantAnalysis().fit(vectors, y)
    expected = theirs.decision_function(vectors)
    np.testing.assert_allclose(
        np.diff(vectors @ ours.weights + ours.offsets)[:, 0],
        expected,
        atol=0.1 * np.abs(expected).max(),
    )


@pytest.mark.parametrize("task", ["binary", "ranking"])
@pytest.mark.parametrize("kind", MAKERS)
def test_no_training_value_depends_on_its_own_or_a_later_target(kind, task):
    frame, y = make_frame(kind, "binary")
    queries = RawQueries(make_qid(400, [8])) if task == "ranking" else None

    def outputs(y):
        data = read_set(frame, y, classify=task == "binary", queries=queries, **{kind: ["column"]})
        fitted = fit_features(data)
        _, scores = fitted.training_matrix(fitted.list_features()).tables
        return scores.values, fitted.permutation.rows

    before, rows = outputs(y)
    changed = y.copy()
    changed[rows[200:]] = 1 - y[rows[200:]]
    after, _ = outputs(changed)
    unaware = rows[: 208 if queries else 201]  # through the first changed row, or its whole query
    np.testing.assert_array_equal(after[unaware], before[unaware])
    assert (after[rows[300:]] != before[rows[300:]]).any()


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("kind", MAKERS)
def test_they_predict_and_survive_a_file_and_a_resumed_fit(kind, task, tmp_path):
    (frame, y), (test, y_test) = make_frame(kind, task), make_frame(kind, task, 1)
    parameters = {kind: ["column"], "n_estimators": 10}
    estimator = make_estimator(task, **parameters).fit(frame, y, eval_set=[(test, y_test)])
    assert estimator.score(test, y_test) > 0.65 and estimator.feature_importances_[1] > 0.5
    estimator.model_.save(tmp_path / "model.json")
    predicted = load(tmp_path / "model.json").predict(test)
    np.testing.assert_array_equal(predicted, estimator.model_.predict(pl.from_pandas(test)))
    np.testing.assert_array_equal(predicted[7:8], estimator.model_.predict(test[7:8]))
    assert len(estimator.predict(test[:0])) == 0
    if task != "regression":
        [scores] = estimator.evals_result_["validation_0"].values()
        assert scores[-1] == pytest.approx(log_loss(y_test, predicted), rel=1e-5)
    half = make_estimator(task, **parameters | {"n_estimators": 5})
    assert file_bytes(half.fit(frame, y, init_model=half.fit(frame, y).model_)) == file_bytes(
        estimator
    )


@pytest.mark.parametrize("kind", MAKERS)
def test_both_backends_agree(kind, on_triton):
    frame, y = make_frame(kind, "binary")
    fits = [
        make_estimator(
            "binary", device=device, n_estimators=1, max_depth=2, **{kind: ["column"]}
        ).fit(frame[:40], y[:40])
        for device in ("cpu", on_triton)
    ]
    assert file_bytes(fits[0]) == file_bytes(fits[1])
    np.testing.assert_array_equal(
        fits[0].model_.predict(frame, device=on_triton), fits[0].model_.predict(frame)
    )


@pytest.mark.parametrize("texts", [["", None, "", None], ["one", None, "", "🙂"]])
def test_missing_and_empty_texts_train(texts):
    frame = pd.DataFrame({"text": texts})
    estimator = make_estimator(text_features=["text"]).fit(frame, [0, 1, 2, 3])
    assert estimator.predict(frame)[1] == estimator.predict(frame)[2]


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        ([[1, 2], [1]], "vectors of one length"),
        ([[1, 2], None], "is missing, first in row 1"),
        ([[1, 2], [1, np.inf]], "NaN or infinite, first in row 1"),
        ([1.0, 2.0], "one vector in each row"),
        (["a", "b"], "vectors of one length"),
    ],
)
def test_bad_vectors_are_named(vectors, message):
    with pytest.raises(ValueError, match=f"The embedding 'e'.*{message}"):
        make_estimator(embedding_features=["e"]).fit(pd.DataFrame({"e": vectors}), [0, 1])


def test_vectors_must_keep_their_length():
    frame, y = make_frame("embedding_features", "binary")
    estimator = make_estimator("binary", embedding_features=[1]).fit(frame, y)
    with pytest.raises(ValueError, match="length 2, but had 6"):
        estimator.predict(frame.assign(column=[[1, 2]] * 400))


def test_an_embedding_serves_every_target():
    vectors = np.random.default_rng(0).normal(size=(800, 4))
    frame, y = pd.DataFrame({"v": list(vectors)}), vectors[:, :2]
    estimator = make_estimator(embedding_features=["v"], n_estimators=10).fit(frame[:600], y[:600])
    assert ((estimator.predict(frame[600:]) - y[600:]).std(axis=0) < 0.4).all()
