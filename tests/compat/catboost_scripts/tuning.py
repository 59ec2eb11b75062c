"""Cross-validation, a search, and a loss, a metric and a callback of the script's own."""

import catboost as cb
import numpy as np
from sklearn.model_selection import KFold, cross_val_score

rng = np.random.default_rng(0)
X = rng.integers(0, 5, (450, 3))
y = X[:, 0] * X[:, 1] - 2 * X[:, 2] + rng.normal(0, 3, 450)
pool = cb.Pool(X, y)
plain = dict(bootstrap_type="No", random_strength=0, score_function="L2", thread_count=1)
plain |= dict(logging_level="Silent", allow_writing_files=False)
params = plain | dict(loss_function="RMSE", iterations=6, depth=2, boost_from_average=False)


class SquaredError:
    def calc_ders_range(self, approxes, targets, weights):
        return [(target - approx, -1.0) for approx, target in zip(approxes, targets, strict=True)]


class WorstError:
    def is_max_optimal(self):
        return False

    def evaluate(self, approxes, target, weight):
        return max(abs(a - b) for a, b in zip(approxes[0], target, strict=True)), 1

    def get_final_error(self, error, weight):
        return error


class StopAtThree:
    def after_iteration(self, info):
        return len(info.metrics["learn"]["WorstError"]) < 3 and info.iteration < 9


flag = X[:, :1] > 1  # so that there is only one tree to grow
own = cb.CatBoostRegressor(
    9,
    0.5,
    1,
    loss_function=SquaredError(),
    eval_metric=WorstError(),
    bootstrap_type="No",
    allow_writing_files=False,
    verbose=0,
).fit(flag, y, callbacks=[StopAtThree()])
searched = cb.CatBoostRegressor(**params)
found = searched.grid_search(
    {"learning_rate": [0.01, 0.5], "l2_leaf_reg": [1, 900]}, pool, cv=KFold(3), verbose=False
)
stopping = params | dict(iterations=60, learning_rate=0.9, custom_metric="MAE")

equal = {
    "folds": cb.cv(pool, params, fold_count=3, shuffle=False).to_dict("list"),
    "stopped": cb.cv(pool, stopping, folds=KFold(3), early_stopping_rounds=2).to_dict("list"),
    "inverted": dict(cb.cv(pool, params, type="Inverted", shuffle=False, as_pandas=False)),
    "in time": cb.cv(pool, params, nfold=2, type="TimeSeries", shuffle=False).to_dict("list"),
    "own": [own.tree_count_, own.best_score_, own.predict(flag)],
    "found": [found["params"], sorted(found["cv_results"]), searched.predict(X)],
    "trained": cb.train(pool, params, iterations=3).predict(X),
    "scikit-learn": cross_val_score(cb.CatBoostRegressor(**params), X, y, cv=2),
}
