"""Other libraries' names, which the estimators translate before any other code sees them."""
