"""A parameter of another library gets its real counterpart as a hint, or none."""

import inspect
import json
import re

import numpy as np
import pytest

from peer_models import catboost, lightgbm, xgboost
from tritonboost import TritonBoostRanker, TritonBoostRegressor
from tritonboost.compat.counterparts import COUNTERPARTS, WITHOUT_COUNTERPART


def hint_for(name):
    """None if the name is accepted."""
    try:
        TritonBoostRegressor(**{name: 1})
    except ValueError as error:
        found = re.fullmatch(r"Unknown parameter '\w+' \((.*)\)\.", str(error))
        return found and found[1]


def xgboost_names():
    names = set(xgboost.XGBClassifier().get_params())

    def note(record):
        names.update(name for name, value in record.items() if isinstance(value, str))

    data = xgboost.DMatrix(np.eye(2), [0, 1])
    for params in dict(booster="dart", objective="rank:ndcg"), dict(booster="gblinear"):
        json.loads(xgboost.train(params, data, 0).save_config(), object_hook=note)
    return names


def test_every_name_of_the_three_libraries_is_known():
    aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    names = {*xgboost_names(), *aliases, *(each for own in aliases.values() for each in own)}
    for kind in catboost.CatBoostClassifier, catboost.CatBoostRanker:
        names |= set(inspect.signature(kind).parameters)
    hints = {name: hint_for(name) for name in names}
    assert len(hints) > 400
    known = re.compile("use |TritonBoost has no counterpart")
    others = {name: hint for name, hint in hints.items() if hint and not known.match(hint)}
    # That word, an alias of LightGBM's `machines`, is kept for the package `distributed`.
    assert others == {"workers": "no parameter has a name like it"}


def test_every_counterpart_exists():
    ours = {*TritonBoostRanker().get_params(), "model_"}
    ours |= {*inspect.signature(TritonBoostRanker.fit).parameters, *dir(TritonBoostRanker)}
    ours |= set(inspect.signature(TritonBoostRanker.predict).parameters)
    named = (re.match(r"(?:\w+'s |the method )?(\w+)", each)[1] for each in COUNTERPARTS.values())
    assert set(named) - ours == set()
    assert not WITHOUT_COUNTERPART & COUNTERPARTS.keys()


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("is_unbalance", "use class_weight='balanced'"),
        ("min_sum_hessian_in_leaf", "use min_child_weight"),
        ("max_cat_to_onehot", "use one_hot_max_size"),
        ("random_strength", "TritonBoost has no counterpart"),
        ("subsample_for_bin", "TritonBoost has no counterpart"),
        ("learning_rat", "the nearest name is 'learning_rate'"),
        ("iteration", "the nearest name is 'iterations', for which use n_estimators"),
        ("random_slope", "no parameter has a name like it"),
    ],
)
def test_a_hint(name, hint):
    assert hint_for(name) == hint
