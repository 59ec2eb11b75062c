"""Regression with weights: stop early, keep the best model, stage it, explain it and go on."""

import catboost as cb
import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
homes = pd.DataFrame(rng.integers(1, 9, (900, 4)), columns=["rooms", "floor", "age", "garden"])
price = 30 * homes.rooms + homes.floor * homes.garden - 4 * homes.age + rng.normal(0, 25, 900)
weight = rng.uniform(1, 4, 900)
learn = cb.Pool(homes[:600], price[:600], weight=weight[:600])
valid = cb.Pool(homes[600:], price[600:], weight=weight[600:])

plain = dict(bootstrap_type="No", random_strength=0, score_function="L2", allow_writing_files=False)
model = cb.CatBoostRegressor(
    200, 0.4, 3, l2_leaf_reg=5, custom_metric=["MAE", "R2"], thread_count=1, verbose=False, **plain
)
model.fit(learn, eval_set=valid, early_stopping_rounds=5)

longer = cb.CatBoostRegressor(iterations=4, learning_rate=0.1, depth=2, silent=True, **plain)
longer.fit(learn, init_model=model)
on_top = cb.CatBoostRegressor(iterations=4, learning_rate=0.1, depth=2, silent=True, **plain)
on_top.fit(homes[:600], price[:600], baseline=model.predict(learn))

shares = model.get_feature_importance(valid, type="ShapValues")

equal = {
    "predictions": model.predict(valid),
    "one row": model.predict(homes.iloc[0].tolist()),
    "reordered and wider": model.predict(homes.assign(id=1).iloc[:, ::-1]),
    "range": model.predict(valid, ntree_start=2, ntree_end=5),
    "stages": list(model.staged_predict(valid, ntree_start=1, ntree_end=8, eval_period=3)),
    "counts": [model.tree_count_, model.best_iteration_, longer.tree_count_],
    "curves": model.get_evals_result(),
    "best": model.get_best_score(),
    "later": model.eval_metrics(valid, ["RMSE", "MAPE"], eval_period=4),
    "score": model.score(homes, price),
    "importances": model.get_feature_importance(prettified=True).to_dict("list"),
    "importances on other rows": model.get_feature_importance(valid),
    "shap": [shares.shape, shares[:, -1], shares.sum(axis=1)],
    "bias": model.get_scale_and_bias(),
    "longer": longer.predict(homes),
    "on top": on_top.predict(cb.Pool(homes, baseline=model.predict(homes))),
    "names": model.feature_names_,
}
near = {"mean shares": np.abs(shares).mean(axis=0)}
