"""Estimators that release 1 pickled still open, mean the same, and train on.

Those pickles name our internal classes by module, so a class that moves or is renamed must stay
reachable under its old name. Release 1 fitted each to `make_problem(name)`, and `results.json` has
what it then computed for `make_problem(name, N_NEW_ROWS, seed=1)`.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from tables import file_bytes, make_categories, make_qid, make_table, make_texts, make_vectors
from tritonboost import load
from tritonboost.callback import Checkpoint, EarlyStopping

SAVED = Path(__file__).parents[1] / "saved" / "release_1_pickles"
RESULTS = json.loads((SAVED / "results.json").read_text())
N_NEW_ROWS = 16
# Every class of ours that a pickled estimator of release 1 can name, by module.
CLASSES = {
    "callback": "Checkpoint EarlyStopping TrainingCallback",
    "data.columns": "Columns",
    "estimators": "TritonBoostClassifier TritonBoostRegressor",
    "features.derived": "CountTable Features Flag Nonzero Output Part Recipe Statistic Subset Word",
    "features.embeddings": "Discriminant Neighbours",
    "features.text": "TokenCounts",
    "model.ensemble": "Ensemble",
    "model.model": "Model",
    "model.trees": "Trees",
    "ranker": "TritonBoostRanker",
}


def make_problem(name, n_rows=300, seed=0):
    """The arguments of `fit` for the pickle of this name."""
    if name in ("categories", "catboost"):
        X, y = make_categories("regression", n_rows, (5, 12, 2), seed)
    elif name in ("text", "embeddings"):
        X, y = make_categories("multiclass", n_rows, seed=seed)
        # Some rows show another class, so that no single column is enough.
        shown = np.where(np.arange(n_rows) % 4, y, np.roll(y, 1))
        column = (make_texts if name == "text" else make_vectors)(shown, seed)
        X, y = X[["number"]].assign(column=column), np.array(["b", "c", "a"])[y]
    elif name == "lightgbm":
        X, y = make_table(n_rows=n_rows, levels=8, missing=0.1, seed=seed)
        X[:, 1] = 2 * X[:, 1] + 4  # codes from 0 to 7
        y = y + 3 * (X[:, 0] == 0) + 2 * (X[:, 1] % 3 == 1)
    elif name == "ranker":
        X, y = make_table("ranking", n_rows, missing=0.1, seed=seed)
        return {"X": X, "y": y, "qid": make_qid(n_rows, [7, 20])}
    else:
        X, y = make_table("binary", n_rows, seed=seed)
        return {"X": X, "y": y, "eval_set": [make_table("binary", 40, seed=2)]}
    return {"X": X, "y": y}


def unpickle(name):
    return pickle.loads((SAVED / f"{name}.pickle").read_bytes())


def new_rows(name):
    return make_problem(name, N_NEW_ROWS, seed=1)["X"]


def assert_same_results(model, name, rounds=None):
    X, expected = new_rows(name), RESULTS[name]
    # Embeddings pass through linear algebra, whose last bits depend on the machine.
    tolerance = 1e-6 if name == "embeddings" else 0
    raw = model.predict(X, output="raw", rounds=rounds)
    np.testing.assert_allclose(raw, expected["raw"], rtol=0, atol=tolerance)
    explained = model.shap_values(X[:4], rounds=rounds)
    np.testing.assert_allclose(explained, expected["shap"], rtol=0, atol=tolerance + 1e-12)


def test_the_pickles_hold_every_class_between_them():
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    for name in RESULTS:
        with (SAVED / f"{name}.pickle").open("rb") as file:
            Recorder(file).load()
    assert {each for each in named if each.startswith("tritonboost")} == {
        f"tritonboost.{module}.{name}" for module, own in CLASSES.items() for name in own.split()
    }


@pytest.mark.parametrize("name", RESULTS)
def test_it_predicts_and_explains_the_same(name):
    estimator = unpickle(name)
    assert_same_results(estimator.model_, name)
    assert estimator.predict(new_rows(name)).tolist() == pytest.approx(RESULTS[name]["predictions"])
    np.testing.assert_allclose(estimator.feature_importances_, RESULTS[name]["importances"])


@pytest.mark.parametrize("name", RESULTS)
def test_it_can_be_saved_and_pickled_again(name, tmp_path):
    estimator = unpickle(name)
    estimator.model_.save(tmp_path / "model.json")
    assert_same_results(load(tmp_path / "model.json"), name)
    again = pickle.loads(pickle.dumps(estimator))
    assert_same_results(again.model_, name)
    assert file_bytes(again) == file_bytes(estimator)


@pytest.mark.parametrize("name", RESULTS)
def test_it_trains_on_as_its_model_file_does(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for the checkpoint
    estimator, from_file, problem = unpickle(name), unpickle(name), make_problem(name)
    earlier = estimator.model_
    earlier.save("model.json")
    for each, start in (estimator, estimator), (from_file, "model.json"):
        # At another rate, or this would be resuming a fit that has already stopped early.
        each.set_params(n_estimators=2, learning_rate=0.1).fit(**problem, init_model=start)
    assert estimator.model_.n_rounds == earlier.n_rounds + 2
    assert file_bytes(estimator) == file_bytes(from_file)
    n_used = earlier.n_rounds if earlier.best_iteration is None else earlier.best_iteration + 1
    assert_same_results(estimator.model_, name, rounds=(0, n_used))


def test_callbacks_and_scores_come_back_and_the_checkpoint_still_writes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    estimator = unpickle("callbacks")
    assert estimator.callbacks[:2] == [
        EarlyStopping(2, "logloss", min_delta=0.01),
        Checkpoint("checkpoint.json", every=2),
    ]
    scores = estimator.evals_result_["validation_0"]["logloss"]
    assert len(scores) == estimator.model_.n_rounds == estimator.best_iteration_ + 3
    assert estimator.best_score == scores[estimator.best_iteration_]
    estimator.fit(**make_problem("callbacks"))
    assert Path("checkpoint.json").read_bytes() == file_bytes(estimator)
