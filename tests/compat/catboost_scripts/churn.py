"""Two classes with text labels: class weights, further metrics, a threshold and a file."""

import numpy as np
from catboost import CatBoostClassifier, Pool, metrics
from catboost.utils import get_confusion_matrix

# Trees as deep as there are flags have one leaf for each kind of row, whatever scores a split.
rng = np.random.default_rng(0)
flags = rng.integers(0, 2, (800, 2))
leaves = np.where(flags @ [2, -1.5] + rng.logistic(size=800) > 0.7, "quits", "pays")
learn = Pool(flags[:500], leaves[:500], feature_names=["late", "contract"])
valid = Pool(flags[500:], leaves[500:], feature_names=["late", "contract"])

model = CatBoostClassifier(
    iterations=6,
    depth=2,
    auto_class_weights="SqrtBalanced",
    eval_metric="Accuracy",
    custom_loss=[metrics.AUC(), metrics.Recall(), "F1"],
    bootstrap_type="No",
    random_strength=0,
    use_best_model=False,
    logging_level="Silent",
    allow_writing_files=False,
)
model.fit(learn, eval_set=[learn, (flags[500:], leaves[500:])])
model.save_model("churn.json", format="json")
loaded = CatBoostClassifier().load_model("churn.json", format="json")

equal = {
    kind: model.predict(valid, prediction_type=kind)
    for kind in ("Class", "Probability", "LogProbability", "RawFormulaVal", "Exponent")
} | {
    "rate": model.learning_rate_,
    "classes": model.classes_,
    "one row": [model.predict([1, 0]), model.predict_proba([1, 0])[1]],
    "stages": list(model.staged_predict_proba(valid, eval_period=4)),
    "curves": model.evals_result_,
    "best": model.best_iteration_,
    "score": model.score(valid),
    "loaded": loaded.predict_proba(valid),
    "confusion": get_confusion_matrix(model, valid),
    "importances": model.get_feature_importance(learn),
    "params": model.get_params()["depth"],
}
model.set_probability_threshold(0.4)
equal["bolder"] = model.predict(valid)
