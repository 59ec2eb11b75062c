"""XGBoost's and CatBoost's names for the losses."""

from typing import Any

_SPELLINGS = {
    "squared_error": ["reg:squarederror", "RMSE", "MultiRMSE"],
    "absolute_error": ["reg:absoluteerror", "MAE"],
    "huber": ["reg:pseudohubererror", "Huber"],
    "quantile": ["reg:quantileerror", "Quantile"],
    "poisson": ["count:poisson", "Poisson"],
    "gamma": ["reg:gamma"],
    "tweedie": ["reg:tweedie", "Tweedie"],
    "logloss": ["reg:logistic", "binary:logistic", "Logloss", "CrossEntropy"],
    "softmax": ["multi:softprob", "multi:softmax", "MultiClass"],
    "query_rmse": ["QueryRMSE"],
    "query_softmax": ["QuerySoftMax"],
    "pair_logit": ["rank:pairwise", "PairLogit"],
    "lambdamart": ["rank:ndcg", "LambdaMart"],
    "yetirank": ["YetiRank"],
}
OUR_NAMES = {other: ours for ours, others in _SPELLINGS.items() for other in others}


def translate_objective(objective: Any, classify: bool = False) -> Any:
    """Our name for the loss. A function, and a name that is not theirs, stay as they are."""
    if classify and objective == "binary:logistic":
        return None  # XGBoost's default, which like ours becomes softmax for more classes
    return OUR_NAMES.get(objective, objective) if isinstance(objective, str) else objective
