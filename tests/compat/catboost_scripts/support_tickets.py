"""Three classes from categories and text, with CatBoost's defaults and a saved model."""

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, Pool

rng = np.random.default_rng(0)
team = rng.integers(0, 3, 700)
words = np.array([["refund", "invoice"], ["crash", "error"], ["password", "login"]])
noisy = np.where(rng.random(700) < 0.3, rng.integers(0, 3, 700), team)
tickets = pd.DataFrame(
    {
        "text": [f"please help with {rng.choice(words[each])} today" for each in noisy],
        "product": [f"p{3 * each + rng.integers(5)}" for each in team],
        "region": rng.integers(0, 5, 700),
        "hour": rng.uniform(0, 24, 700),
    }
)
y = np.array(["billing", "engineering", "accounts"])[team]
columns = dict(cat_features=["product", "region"], text_features=["text"])
learn, valid = Pool(tickets[:450], y[:450], **columns), Pool(tickets[450:], y[450:], **columns)

model = CatBoostClassifier(
    iterations=25, depth=3, custom_metric=["AUC", "F1"], thread_count=1, allow_writing_files=False
)
model.fit(learn, eval_set=valid, verbose=10)
model.save_model("tickets.cbm")
loaded = CatBoostClassifier().load_model("tickets.cbm")
assert (loaded.predict_proba(valid) == model.predict_proba(tickets[450:])).all()

equal = {
    "shapes": [
        model.predict(valid).shape,
        model.predict_proba(valid).shape,
        model.get_feature_importance(valid, type="ShapValues").shape[:2],
    ],
    "classes": loaded.classes_,
    "rate": model.get_all_params()["learning_rate"],
    "columns": [model.get_cat_feature_indices(), learn.get_text_feature_indices()],
    "total": model.feature_importances_.sum(),
    "sets": {name: sorted(own) for name, own in model.best_score_.items()},
}
near = {"loss": model.best_score_["validation"]["MultiClass"]}
