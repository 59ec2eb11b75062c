"""XGBoost's Python package, translated onto our estimators, `Dataset` and `Model`.

`tritonboost.xgboost` is its public door. Defaults and meanings are those of XGBoost 3.2.
"""
