"""XGBoost's `DataIter` gives the matrix that XGBoost makes of it, and the whole table's model."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.sparse import csr_array

import tritonboost.xgboost as xgb
from tables import make_table, make_weights

X, Y = make_table("ranking", 300, missing=0.1)
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(shop=pd.Categorical(Y * 2 + (X[:, 1] > 0)))
PARTS = slice(0, 120), slice(120, 180), slice(180, 300)
PARAMETERS = {"max_depth": 3, "device": "cpu"}


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """Otherwise the samples would hold all of these few rows, and spare the later passes."""
    monkeypatch.setattr(
        "tritonboost.data.batches.widening.all_sampled_rows", lambda *_: np.arange(0)
    )


def iterate(batches, module=xgb):
    class Iterator(module.DataIter):
        def __init__(self):
            self.left = list(batches)
            super().__init__()

        def reset(self):
            self.left = list(batches)

        def next(self, input_data):
            if not self.left:
                return False
            input_data(**self.left.pop(0))
            return True

    return Iterator()


def cut(by_row, **others):
    return [{name: each[rows] for name, each in by_row.items()} | others for rows in PARTS]


@pytest.mark.parametrize(
    ("kind", "data", "per_batch", "options"),
    [
        ("QuantileDMatrix", np.round(X), {}, dict(missing=1)),
        ("ExtMemQuantileDMatrix", FRAME, {}, dict(enable_categorical=True)),
        ("DMatrix", np.abs(np.round(X)), dict(feature_types=list("qcqq")), {}),
        ("DMatrix", csr_array(X * (X > 0)), {}, {}),
    ],
    ids=["missing", "frame", "codes", "sparse"],
)
def test_an_iterator_gives_the_model_of_the_whole_table(kind, data, per_batch, options):
    by_row = dict(data=data, label=Y, weight=make_weights(300), base_margin=X[:, 1])
    streamed = getattr(xgb, kind)(iterate(cut(by_row, **per_batch)), **options)
    outcomes = []
    for matrix in xgb.DMatrix(**by_row, **per_batch, **options), streamed:
        booster = xgb.train(
            PARAMETERS, matrix, 3, evals=[(matrix, "all")], evals_result=(log := {})
        )
        predictions = booster.predict(matrix), booster.predict(matrix.slice([7, 3, 200, 3]))
        outcomes.append([booster.get_dump(), log, *predictions, matrix.num_nonmissing()])
    np.testing.assert_equal(*outcomes)


def test_an_iterator_is_cross_validated():
    matrices = xgb.DMatrix(X, Y), xgb.QuantileDMatrix(iterate(cut(dict(data=X, label=Y))))
    pd.testing.assert_frame_equal(*(xgb.cv(PARAMETERS, each, 2) for each in matrices))


def test_queries_end_with_their_batches_as_in_xgboost():
    batches = cut(dict(data=X, label=Y, qid=np.arange(300) // 50))
    theirs = xgboost.QuantileDMatrix(iterate(batches, xgboost), max_bin=16)
    ours = xgb.QuantileDMatrix(iterate(batches), max_bin=16, ref=None)
    for getter in "get_group", "get_label", "num_row", "num_col", "num_nonmissing":
        np.testing.assert_array_equal(getattr(ours, getter)(), getattr(theirs, getter)())
    whole = xgb.QuantileDMatrix(X, Y, group=theirs.get_group(), max_bin=16)
    parameters = PARAMETERS | {"objective": "rank:ndcg"}
    assert xgb.train(parameters, ours, 2).save_raw() == xgb.train(parameters, whole, 2).save_raw()


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ([], "gave no rows"),
        ([dict(data=X, label=Y), dict(data=X)], "Every batch must give label"),
        ([dict(data=X), dict(data=X[:, :2])], "In batch 1: X is an array of 2 columns"),
        ([dict(data=FRAME[["a", "b"]]), dict(data=FRAME[["b", "a"]])], "the same columns"),
    ],
)
def test_unlike_batches_are_refused(batches, message):
    with pytest.raises(ValueError, match=message):
        xgb.QuantileDMatrix(iterate(batches))


def test_an_iterator_that_does_not_start_anew_is_refused():
    iterator = iterate(cut(dict(data=X, label=Y)))
    iterator.reset = lambda: None
    with pytest.raises(ValueError, match="gave 0 batches, not 3"):
        xgb.train(PARAMETERS, xgb.QuantileDMatrix(iterator), 1)
