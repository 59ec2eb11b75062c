"""Learning to rank: from grades in groups, and from pairs alone."""

import numpy as np
from catboost import CatBoost, CatBoostRanker, Pool

rng = np.random.default_rng(0)
X, query = rng.integers(0, 6, (800, 3)), np.arange(800) // 8
grade = np.digitize(X[:, 0] + 0.3 * X[:, 1] * X[:, 2] + rng.normal(size=800), [5, 7, 9])
importance = rng.uniform(1, 3, 100)[query]
everything = Pool(X, grade, group_id=query, group_weight=importance)
learn, valid = everything.slice(list(range(560))), everything.slice(list(range(560, 800)))

common = dict(iterations=8, depth=2, learning_rate=0.3, verbose=0, allow_writing_files=False)
plain = common | dict(bootstrap_type="No", random_strength=0, use_best_model=False)
by_error = CatBoostRanker(
    loss_function="QueryRMSE", score_function="L2", eval_metric="NDCG:top=5", **plain
).fit(learn, eval_set=valid)

# With one flag there is only one tree to grow.
flag, steps = (X[:, :1] > 2).astype(int), dict(leaf_estimation_method="Newton", depth=1)
by_softmax = CatBoost(plain | steps | {"loss_function": "QuerySoftMax:beta=2"})
by_softmax.fit(flag, grade, group_id=query)
pairs = [(a, a + 1) for a in range(799) if query[a] == query[a + 1] and grade[a] > grade[a + 1]]
by_pairs = CatBoostRanker(loss_function="PairLogit", **plain | steps)
by_pairs.fit(Pool(flag, group_id=query, pairs=pairs))
default = CatBoostRanker(**common).fit(X[:560], grade[:560], query[:560], eval_set=valid)

equal = {
    "by error": by_error.predict(valid),
    "curves": by_error.evals_result_,
    "score": by_error.score(X, grade, query, top=3),
    "later": by_error.eval_metrics(valid, ["MAP:top=3", "MRR", "NDCG:type=Exp"], eval_period=7),
    "by softmax": by_softmax.predict(flag),
    "by pairs": by_pairs.predict(flag),
    "their losses": [by_softmax.best_score_, by_pairs.best_score_],
    "sets": {name: list(own) for name, own in default.evals_result_.items()},
}
near = {
    "lost ndcg": 1 - default.score(valid),
    "importances": by_error.get_feature_importance(learn),
}
