"""CatBoost's Python package, translated onto our estimators, `Dataset` and `Model`.

`tritonboost.catboost` is its public door. Names and meanings are those of CatBoost 1.2.
"""
