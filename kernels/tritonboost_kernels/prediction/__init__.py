"""From a fitted model to predictions and SHAP values."""
